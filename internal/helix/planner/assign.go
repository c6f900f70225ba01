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

// assignSemiAuto deals the states down the ideal state's preference list.
func (p *planning) assignSemiAuto(part *partition) {
	list := p.resource.Ideal.Preference(part.name)
	if rules.OnEveryInstance(list) {
		p.dependOnEveryInstance()
		list = p.cluster.LiveAssignable()
	}
	part.count = min(len(list), p.model.Places())
	part.minimum = min(p.resource.Settings.MinActive(part.count), part.count)
	isLive := func(instance string) bool { return p.cluster.Instances[instance].Live() }
	p.assignPlaced(part, place{list: list, wanted: part.count, short: !slices.ContainsFunc(list, isLive)})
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
		if !rules.Candidate(r.Config, p.resource.Name, part.name, r.state) || !p.mayServe(part, r) {
			p.keepIdle(r)
			continue
		}
		if !r.mayLead() {
			p.keepIdle(r) // It keeps its data even if the model has no state to follow in.
		}
		candidates = append(candidates, r)
	}
	p.putStandInsFirst(part, candidates)
	for r, state := range rules.Deal(p.model, candidates, (*replica).mayLead) {
		r.target = state
	}
}
