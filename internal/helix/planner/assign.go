package planner

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

const anyLiveInstance = "ANY_LIVEINSTANCE"

// disabled reports whether a replica is to be held in its initial state.
func (p *planning) disabled(part *partition, r *replica) bool {
	return r.Config != nil &&
		(r.Config.Operation() == instanceconfig.Disable || r.Config.PartitionDisabled(p.resource.Name, part.name))
}

// rest sends a replica to its initial state, unless it is in ERROR.
func (p *planning) rest(r *replica) {
	r.target = p.model.Initial()
	if r.state == helix.Error {
		r.target = helix.Error
	}
}

func (p *planning) assignCustomized(part *partition) {
	ideal := p.resource.Ideal
	for _, r := range part.replicas {
		if p.disabled(part, r) {
			p.rest(r)
		}
	}
	for instance, state := range ideal.View().Replicas(part.name).All() {
		switch r := p.replica(part, instance); {
		case r == nil || r.Config == nil || !r.Config.Assignable():
		case p.disabled(part, r) || !ideal.Enabled():
			r.target = p.model.Initial()
		case r.state == helix.Error && state != p.model.Initial() && state != helix.Dropped:
			r.target = helix.Error
		default:
			r.target = state
		}
	}
}

func (p *planning) assignSemiAuto(part *partition) {
	if !part.listed {
		return
	}
	list := p.resource.Ideal.Preference(part.name)
	if len(list) == 1 && list[0] == anyLiveInstance {
		p.mentioned = nil
		list = slices.DeleteFunc(slices.Clone(p.cluster.Names), func(name string) bool {
			i := p.cluster.Instances[name]
			return !i.managed() || !i.Config.Assignable()
		})
	}
	p.assignList(part, list)
}

// assignList hands out the model's states down a preference list.
func (p *planning) assignList(part *partition, list []string) {
	if !p.resource.Ideal.Enabled() {
		for _, r := range part.replicas {
			p.rest(r)
		}
		return
	}
	candidates := make([]*replica, 0, len(list))
	for _, instance := range list {
		switch r := p.replica(part, instance); {
		case r == nil || r.Config == nil || slices.Contains(candidates, r):
		case p.disabled(part, r) || r.state == helix.Error:
			p.rest(r)
		default:
			candidates = append(candidates, r)
		}
	}
	for rank, state := range p.model.states {
		places := int(state.Count)
		if state.Count < 0 {
			places = len(candidates)
		}
		for ; places > 0 && len(candidates) > 0; places-- {
			next := 0
			if rank == 0 && places < len(candidates) && !p.model.nearTop(candidates[0].state) {
				// The first choice has a long way to go, so another stands in.
				next = slices.Index(candidates, slices.MinFunc(candidates, p.byState))
			}
			candidates[next].target = state.Name
			candidates = slices.Delete(candidates, next, next+1)
		}
	}
}

// byState orders replicas by the state that they are in, or are rising to.
func (p *planning) byState(a, b *replica) int { return p.standing(a) - p.standing(b) }

// risingToTop is the standing between the top state's and the next one's.
const risingToTop = 1

func (p *planning) standing(r *replica) int {
	standing := 2 * p.model.rank(r.state)
	if r.pending != nil && r.pending.To == p.model.Top().Name {
		return min(standing, risingToTop)
	}
	return standing
}
