package planner

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// assignCustomized takes the targets from the ideal state's map.
func (p *planning) assignCustomized(part *partition) {
	for _, r := range part.replicas {
		if p.disabled(part, r) {
			p.keepIdle(r)
		}
	}
	placement := p.resource.Ideal.View().Replicas(part.name)
	for instance, wanted := range placement.All() {
		r := p.replica(part, instance)
		if r == nil || !rules.Obeys(r.Config, r.stored || r.pending != nil) {
			continue
		}
		// As in Helix 2.0, asking for one of these is a way out of ERROR.
		leavesError := wanted == p.model.Initial() || wanted == helix.Dropped
		switch {
		case p.disabled(part, r) || !p.resource.Settings.Enabled:
			r.target = p.model.Initial()
		case r.state == helix.Error && !leavesError:
			r.target = helix.Error
		default:
			r.target = wanted
		}
	}
	for _, r := range part.replicas {
		replaced := r.stored && r.target == helix.Dropped && placement.State(r.Name) == ""
		if replaced && p.storage(r) == rules.Local && p.awaitsSuccessors(part, placement) {
			p.keepAsSource(part, r)
		}
	}
}

// awaitsSuccessors reports whether a placement asks for replicas that serve, and none does
// yet or one is still on its way. Those can get local data only from the replicas that
// they replace, so the order is carried out as a move.
func (p *planning) awaitsSuccessors(part *partition, placement helix.Replicas) bool {
	asked, working := 0, 0
	for instance, wanted := range placement.All() {
		if !p.serving.Serves(part.name, wanted) {
			continue
		}
		asked++
		r := p.replica(part, instance)
		switch {
		case r == nil:
		case p.works(part, r):
			working++
		case r.target == wanted && p.nextState(r) != "":
			return true
		}
	}
	return asked > 0 && working == 0
}

// keepAsSource leaves a replaced replica in its state, until a successor needs its place there.
func (p *planning) keepAsSource(part *partition, r *replica) {
	p.keepIdle(r)
	if !p.works(part, r) || !p.resource.Settings.Enabled {
		return
	}
	r.target = r.state
	for _, successor := range part.replicas {
		entersNext := successor != r && p.nextState(successor) == r.state
		if entersNext && p.model.Bound(r.state) > 0 {
			r.target = p.model.Next(r.state, p.model.Initial())
		}
	}
}
