package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/holders"
)

// This file finds a partition's current copies where the record cannot say, because it ran
// under a controller that kept none. The current states are then all there is to go by.

// seed makes an entry for a partition that has none.
func (p *planning) seed(part *partition) {
	if p.anyInSync(part) {
		return // Those are current.
	}
	var returned []string
	for _, r := range part.replicas {
		if r.stored && !r.beingDropped() {
			returned = append(returned, r.Name)
		}
	}
	all := slices.Concat(returned, p.lostCopies(part))
	// Only Strand's participants say on their return that they led.
	leaderIsBack := slices.ContainsFunc(returned, func(instance string) bool {
		_, led := p.resource.Led[Replica{Instance: instance, Partition: part.name}]
		return led
	})
	fullSetIsBack := len(returned) >= max(p.resource.Settings.Replicas(len(p.cluster.Names)), 1)

	current := all
	if fullSetIsBack && !leaderIsBack {
		current = returned // The lost ones had been replaced.
	} else if leader := p.lastLeader(part); leader != "" {
		current = []string{leader} // Any other may have been away while it went on.
	}
	for _, instance := range all {
		if slices.Contains(current, instance) {
			part.Marks[instance] = holders.Current
		} else {
			part.Former = append(part.Former, instance)
		}
	}
}

// correct amends an entry that was stored before another kind of controller led. A replica
// that has no mark and serves is current anyway, so this is for a partition that is down.
func (p *planning) correct(part *partition) {
	leader := p.lastLeader(part)
	if leader == "" || p.anyInSync(part) {
		return
	}
	part.Entry = part.GoOnFrom(leader)
}

func (p *planning) anyInSync(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool { return p.inSync(part, r) })
}

// lostCopies returns the lost instances that had a partition loaded, sorted.
func (p *planning) lostCopies(part *partition) []string {
	var lost []string
	for instance, held := range p.resource.LastHeld {
		if p.isLoaded(part, held.State(part.name)) {
			lost = append(lost, instance)
		}
	}
	slices.Sort(lost)
	return lost
}

// lastLeader returns the one that was promoted last, of the instances that led a partition
// when a session of theirs ended. It is "" if there are none.
func (p *planning) lastLeader(part *partition) string {
	if p.model.Leaders() == 0 {
		return ""
	}
	promoted := map[string]time.Time{}
	for instance, held := range p.resource.LastHeld {
		if held.State(part.name) == p.model.Top().Name {
			promoted[instance] = held.Since(part.name)
		}
	}
	for _, r := range part.replicas {
		if at, led := p.resource.Led[Replica{Instance: r.Name, Partition: part.name}]; led {
			promoted[r.Name] = at
		}
	}
	if len(promoted) == 0 {
		return ""
	}
	byPromotion := func(a, b string) int { return promoted[a].Compare(promoted[b]) }
	return slices.MaxFunc(slices.Sorted(maps.Keys(promoted)), byPromotion)
}
