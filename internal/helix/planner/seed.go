package planner

import (
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// This file finds a partition's current copies where the record cannot say, because it ran
// under a controller that kept none. The current states are then all there is to go by.

// seed makes an entry for a partition that has none.
func (p *planning) seed(part *partition) {
	if p.anyInSync(part) {
		return // Those are current.
	}
	if latest := p.latestCopies(part); len(latest) > 0 && p.hasUnlistedCopy(part) {
		part.goOnFromAll(latest) // It has been added again after a restore.
		return
	}
	known := p.knownCopies(part)
	leader := p.lastLeader(part)
	lostLoaded := func(instance string) bool {
		return p.isLoaded(part, p.resource.Pasts[instance].LastHeld.State(part.name))
	}
	anyLostLoaded := slices.ContainsFunc(known, lostLoaded)
	for _, instance := range known {
		// Where the last leader is known, any other may have been away while it went on.
		// A copy that was idle when it was lost is behind those that were loaded.
		idleWhenLost := !p.cluster.Instances[instance].Live() && !lostLoaded(instance)
		behind := p.leftBehind(part, instance) || (idleWhenLost && anyLostLoaded)
		switch {
		case instance == leader || (leader == "" && !behind):
			part.Marks[instance] = holders.Current
		case behind || !p.cluster.Instances[instance].Live():
			part.Former = append(part.Former, instance)
		default:
			part.Former = slices.Insert(part.Former, 0, instance)
		}
	}
}

// correct amends an entry that was stored before another kind of controller led. A replica
// that has no mark and serves is current anyway, so this is for a partition that is down.
func (p *planning) correct(part *partition) {
	if len(p.knownCopies(part)) == 0 {
		return
	}
	for _, instance := range part.With(holders.Current) {
		if r := p.replica(part, instance); r != nil && !r.stored && r.Storage != rules.Undeclared {
			part.makeStale(instance) // That controller has dropped it.
		}
	}
	if p.anyInSync(part) {
		return
	}
	if leader := p.lastLeader(part); leader != "" {
		part.Entry = part.GoOnFrom(leader)
	} else if part.New() {
		part.Former = nil
		p.seed(part)
	}
}

// reporting returns the live instances that report a replica, and are not dropping it.
func (part *partition) reporting() []string {
	var names []string
	for _, r := range part.replicas {
		if r.stored && !r.beingDropped() {
			names = append(names, r.Name)
		}
	}
	return names
}

func (p *planning) anyInSync(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool { return p.inSync(part, r) })
}

// knownCopies returns the instances that report a partition, or did when they were lost, sorted.
func (p *planning) knownCopies(part *partition) []string {
	known := part.reporting()
	for instance, past := range p.resource.Pasts {
		if past.LastHeld.State(part.name) != "" {
			known = append(known, instance)
		}
	}
	slices.Sort(known)
	return known
}

// lastLeader returns the instance that was promoted last, or "" if that is not known.
func (p *planning) lastLeader(part *partition) string {
	var last string
	var latest time.Time
	for _, instance := range p.knownCopies(part) {
		promoted, led := p.resource.Pasts[instance].Promoted[part.name]
		if led && (last == "" || promoted.After(latest)) {
			last = instance
			latest = promoted
		}
	}
	if last == "" || p.leftBehind(part, last) {
		return ""
	}
	return last
}

// leftBehind reports whether a partition seems to have gone on after an instance was lost.
// It is the evidence that is left where the others do not say that they have led, as Java's
// participants and older ones of Strand's do not.
func (p *planning) leftBehind(part *partition, instance string) bool {
	if p.replica(part, instance) != nil {
		return false // It is live.
	}
	lost := p.cluster.Instances[instance]
	others := part.reporting()
	for _, other := range others {
		if _, saysSo := p.resource.Pasts[other].Promoted[part.name]; saysSo {
			return false
		}
	}
	movedSince := func(other string) bool { return p.resource.States[other].Since(part.name).After(lost.OfflineSince) }
	replaced := len(others) >= max(p.resource.Settings.Replicas(p.model, len(p.cluster.Names)), 1)
	return replaced || slices.ContainsFunc(others, movedSince)
}
