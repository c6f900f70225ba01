package planner

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// keepIdle keeps a replica, in its initial state. One in ERROR stays so, since only
// an operator's reset says that its fault is mended.
func (p *planning) keepIdle(r *replica) {
	r.target = p.model.Initial()
	if r.state == helix.Error {
		r.target = helix.Error
	}
}

// assignCustomized takes the targets from the ideal state's map.
func (p *planning) assignCustomized(part *partition) {
	for _, r := range part.replicas {
		if p.disabled(part, r) {
			p.keepIdle(r)
		}
	}
	for instance, wanted := range p.resource.Ideal.View().Replicas(part.name).All() {
		r := p.replica(part, instance)
		if r == nil || !rules.Assignable(r.Config) {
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
}

// assignSemiAuto deals the states down the ideal state's preference list.
func (p *planning) assignSemiAuto(part *partition) {
	if !part.listed {
		return
	}
	list := p.resource.Ideal.Preference(part.name)
	if rules.OnEveryInstance(list) {
		p.dependOnEveryInstance()
		list = p.cluster.LiveAssignable()
	}
	p.assignList(part, list)
}

// LiveAssignable returns what a preference list of every instance stands for.
func (c *Cluster) LiveAssignable() []string {
	var names []string
	for _, name := range c.Names {
		if i := c.Instances[name]; i.Live() && rules.Assignable(i.Config) {
			names = append(names, name)
		}
	}
	return names
}

// assignList deals the model's states down a preference list, to the replicas that
// can take one.
func (p *planning) assignList(part *partition, list []string) {
	if !p.resource.Settings.Enabled {
		for _, r := range part.replicas {
			p.keepIdle(r)
		}
		return
	}
	candidates := make([]*replica, 0, len(list))
	for _, instance := range list {
		r := p.replica(part, instance)
		if r == nil || r.Config == nil || slices.Contains(candidates, r) {
			continue
		}
		if !rules.Candidate(r.Config, p.resource.Name, part.name, r.state) {
			p.keepIdle(r)
			continue
		}
		if !r.mayLead() {
			p.keepIdle(r) // It keeps its data even if the model has no state to follow in.
		}
		candidates = append(candidates, r)
	}
	p.putStandInsFirst(candidates)
	for r, state := range rules.Deal(p.model, candidates, (*replica).mayLead) {
		r.target = state
	}
}

// putStandInsFirst reorders the candidates so that a partition is not left without
// a leader while its first choice loads. Where that choice is more than one
// transition from the top state, the most advanced replica takes its place, until
// a later plan finds the first choice near enough.
func (p *planning) putStandInsFirst(candidates []*replica) {
	if p.model.Leaders() >= len(candidates) {
		return // All of them get the top state.
	}
	for place := range p.model.Leaders() {
		rest := candidates[place:]
		chosen := slices.IndexFunc(rest, (*replica).mayLead)
		if chosen < 0 {
			return
		}
		if !p.nearTop(rest[chosen].state) {
			for i, r := range rest {
				if r.mayLead() && p.byProgress(r, rest[chosen]) < 0 {
					chosen = i
				}
			}
		}
		leader := rest[chosen]
		copy(rest[1:], rest[:chosen])
		rest[0] = leader
	}
}

// nearTop reports whether state is the top state or one transition from it.
func (p *planning) nearTop(state string) bool {
	top := p.model.Top().Name
	return state == top || p.model.Next(state, top) == top
}

// byProgress orders replicas with the most advanced first.
func (p *planning) byProgress(a, b *replica) int { return p.distance(a) - p.distance(b) }

// beingPromoted is the distance of a replica on its way into the top state.
const beingPromoted = 1

// distance is twice the rank of a replica's state, which leaves room for
// beingPromoted between the top state's 0 and the next state's 2.
func (p *planning) distance(r *replica) int {
	distance := 2 * p.model.Rank(r.state)
	if r.pending != nil && r.pending.To == p.model.Top().Name {
		return min(distance, beingPromoted)
	}
	return distance
}
