package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/holders"
)

// seed makes an entry for a partition that has none. If it has data, that was stored
// under a controller that kept no record, and the current states are all there is to go by.
func (p *planning) seed(part *partition) {
	if slices.ContainsFunc(part.replicas, func(r *replica) bool { return p.inSync(part, r) }) {
		return // Those are current.
	}
	// An instance that has returned reports the initial state, whatever it had before.
	var returned []string
	for _, r := range part.replicas {
		if r.stored && !r.beingDropped() {
			returned = append(returned, r.Name)
		}
	}
	lost, lastLeader := p.lostCopies(part)

	current := slices.Concat(returned, lost)
	switch {
	case len(returned) >= max(p.resource.Settings.Replicas(len(p.cluster.Names)), 1):
		current = returned // A full set is back, so the lost ones had been replaced.
	case lastLeader != "":
		current = []string{lastLeader} // Any other may have been away while it went on.
	}
	for _, instance := range slices.Concat(returned, lost) {
		if slices.Contains(current, instance) {
			part.Marks[instance] = holders.Current
		} else {
			part.Former = append(part.Former, instance)
		}
	}
}

// lostCopies returns the lost instances that had a partition loaded, and of those that
// led it, the one that was promoted last. That is "" if none did.
func (p *planning) lostCopies(part *partition) (lost []string, lastLeader string) {
	held := p.resource.LastHeld
	for _, instance := range slices.Sorted(maps.Keys(held)) {
		state := held[instance].State(part.name)
		if !p.isLoaded(part, state) {
			continue
		}
		lost = append(lost, instance)
		led := p.model.Leaders() > 0 && state == p.model.Top().Name
		if led && (lastLeader == "" || held[instance].Since(part.name).After(held[lastLeader].Since(part.name))) {
			lastLeader = instance
		}
	}
	return lost, lastLeader
}
