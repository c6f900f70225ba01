package planner

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// This file has the two rules that keep data: a replica serves only if it has the
// partition's data or can get it, and is dropped only if enough others serve.

// An Awaiting is a partition that does not serve, since none of its holders can.
type Awaiting struct {
	Partition string
	// Holders is sorted.
	Holders []string
	// Fallback is the instance with the best other copy that could serve, or "".
	Fallback string
	// NeedsAll says that the cluster was restored, and any of Holders may have the latest copy.
	NeedsAll bool
}

// guarded reports whether a replica needs the partition's data before it may serve. A
// member that declares nothing does where it shares the partition with one that keeps
// local data, or it would leave that one's copy stale by coming up empty. Under a
// CUSTOMIZED placement, as Pinot's servers are, it never does.
func (p *planning) guarded(part *partition, r *replica) bool {
	if !part.tracked() || part.forced {
		return false
	}
	switch p.storage(r) {
	case rules.Local:
		return true
	case rules.Rebuildable:
		return false
	default:
		return part.recorded && !part.ordered
	}
}

// hasData reports whether a replica is to be loaded from its own disk.
func (part *partition) hasData(r *replica) bool {
	return !part.unconfirmed() && (part.reportsData(r) || part.asksAgain(r))
}

// reportsData reports whether the record and a replica's instance agree that it has the data.
func (part *partition) reportsData(r *replica) bool {
	mark := part.Marks[r.Name]
	return mark == holders.First || (mark == holders.Current && r.stored)
}

// asksAgain reports whether to load a current copy that its instance no longer reports,
// because its handler found nothing. It may only have lacked its disk for a while. Java's
// members cannot decline a load, and would come up empty.
func (part *partition) asksAgain(r *replica) bool {
	return part.lastResort && part.Marks[r.Name] == holders.Current && !r.stored && r.Storage != rules.Undeclared
}

// unclaimed reports whether a partition has no data, and no first copy that may have some.
func (part *partition) unclaimed() bool { return part.New() && !part.Has(holders.First) }

// needsCopy reports whether a replica has to get the partition's data from another.
func (p *planning) needsCopy(part *partition, r *replica) bool {
	return p.guarded(part, r) && !part.hasData(r) && !part.unclaimed()
}

// mayServe reports whether a replica may be loaded, or stay so.
func (p *planning) mayServe(part *partition, r *replica) bool {
	if part.Marks[r.Name] == holders.Void {
		return !p.guarded(part, r)
	}
	return part.hasSource || !p.needsCopy(part, r)
}

// holdBack stops the half-loaded replicas that have nothing to load from. In some models
// even the way back to the initial state leads through one that serves.
func (p *planning) holdBack(part *partition) {
	if part.hasSource {
		return
	}
	for _, r := range part.replicas {
		if !p.mayServe(part, r) && !p.inSync(part, r) && p.isLoaded(part, p.nextState(r)) {
			r.target = r.state
		}
	}
}

// keepUntilReplaced spares the replicas that have no place, for as long as too few others
// serve. Even a stale copy is worth more than none to an operator who must accept a loss.
func (p *planning) keepUntilReplaced(part *partition) {
	staying := 0
	for _, r := range part.replicas {
		if p.servesClients(part, r) && p.serving.Serves(part.name, r.target) {
			staying++
		}
	}
	if staying < max(part.minimum, 1) {
		p.keepAll(part)
	}
}

// keepAll drops no replica.
func (p *planning) keepAll(part *partition) {
	for _, r := range part.replicas {
		if r.stored && r.target == helix.Dropped {
			p.keepIdle(r)
		}
	}
}

// noteAwaiting reports a partition that has data, and no replica that serves or will.
func (p *planning) noteAwaiting(part *partition) {
	if !part.hasEntry || part.unclaimed() || !p.resource.Settings.Enabled {
		return
	}
	served := slices.ContainsFunc(part.replicas, func(r *replica) bool {
		// These loads have no data that we know of, and their handlers may say so.
		inVain := part.asksAgain(r) || (part.forced && p.storage(r) == rules.Local)
		return p.works(part, r) || (p.serving.Serves(part.name, r.target) && !inVain)
	})
	if served || p.onlyFailed(part) || (part.ordered && p.bestAsked(part) == "") {
		return
	}
	awaited := p.absentWitnesses(part)
	needsAll := len(awaited) > 0
	if !needsAll {
		awaited = part.With(holders.Current, holders.First)
	}
	part.awaiting = &Awaiting{
		Partition: part.name,
		Holders:   awaited,
		Fallback:  p.bestCopyLeft(part),
		NeedsAll:  needsAll,
	}
	part.noteProblem(fmt.Errorf("partition %q waits for an instance that holds its data: %q", part.name, awaited))
}

// onlyFailed reports a new partition whose first loads have failed. It holds no other
// replica back, and needs a reset, not a holder.
func (p *planning) onlyFailed(part *partition) bool {
	heldBack := func(r *replica) bool { return r.target != helix.Dropped && r.state != helix.Error }
	lost := func(instance string) bool { return !p.cluster.Instances[instance].Live() }
	firstIsLost := slices.ContainsFunc(part.With(holders.First), lost)
	return part.New() && !firstIsLost && !slices.ContainsFunc(part.replicas, heldBack)
}

// bestCopyLeft returns the instance to go on from if the current copies are given up, or
// "" if there is none. It is the one that was current last, of those that could serve now.
func (p *planning) bestCopyLeft(part *partition) string {
	var left []string
	for _, r := range part.replicas {
		usable := r.stored && !r.beingDropped() && rules.Candidate(r.Config, p.resource.Name, part.name, r.state)
		if usable && (part.unconfirmed() || part.Marks[r.Name] != holders.Current) {
			left = append(left, r.Name)
		}
	}
	if part.unconfirmed() {
		if best := p.bestRestored(part, left); best != "" {
			return best
		}
	}
	for _, instance := range part.Former {
		if slices.Contains(left, instance) {
			return instance
		}
	}
	if len(left) == 0 {
		return ""
	}
	return slices.Min(left)
}
