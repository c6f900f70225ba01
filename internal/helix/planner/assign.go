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
	p.assignPlaced(part, p.placeOfList(part, p.expand(p.resource.Ideal.Preference(part.name))))
}

// placeOfList returns the place that an operator's preference list gives a partition, and
// takes the partition's counts from it.
func (p *planning) placeOfList(part *partition, list []string) place {
	part.count = min(len(list), p.model.Places())
	part.minimum = min(p.resource.Settings.MinActive(part.count), part.count)
	isLive := func(instance string) bool { return p.cluster.Instances[instance].Live() }
	return place{list: list, wanted: part.count, short: !slices.ContainsFunc(list, isLive)}
}

// Expand returns the instances that a preference list stands for.
func (c *Cluster) Expand(list []string) []string {
	if !rules.OnEveryInstance(list) {
		return list
	}
	return c.everyone()
}

// expand is [Cluster.Expand] for a plan, which may then depend on every instance.
func (p *planning) expand(list []string) []string {
	if !rules.OnEveryInstance(list) {
		return list
	}
	if p.result.everyone == nil {
		p.result.everyone = p.cluster.everyone()
	}
	return p.result.everyone
}

func (c *Cluster) everyone() []string {
	names := []string{}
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
