package planner

import (
	"slices"

	"github.com/strand/strand/internal/helix/rules"
)

// A Use is what replicas weigh, by instance. As in Helix, a replica in any state counts.
type Use map[string]rules.Amounts

// Add adds another use.
func (u Use) Add(other Use) {
	for instance, weight := range other {
		u.add(instance, weight, 1)
	}
}

// add adds a weight to an instance, or with -1 takes it away. An instance that is left with
// nothing is deleted.
func (u Use) add(instance string, weight rules.Amounts, sign int64) {
	sum := u[instance]
	if len(sum) < len(weight) {
		sum = append(sum, make(rules.Amounts, len(weight)-len(sum))...)
		u[instance] = sum
	}
	for k, amount := range weight {
		sum[k] += sign * amount
	}
	if sign < 0 && !weighs(sum) {
		delete(u, instance)
	}
}

func weighs(weight rules.Amounts) bool {
	return slices.ContainsFunc(weight, func(amount int64) bool { return amount != 0 })
}

// HeldUse weighs the replicas of a resource that exist, or that a queued transition will make.
func HeldUse(r *Resource) Use {
	use := Use{}
	if r.Weights == nil {
		return use
	}
	for instance, states := range r.States {
		for partition := range states.All() {
			use.add(instance, r.Weights.Of(partition), 1)
		}
	}
	for m := range r.Pending.All() {
		if m.Kind == Transition && r.makes(m.Replica, m.Hop) {
			use.add(m.Instance, r.Weights.Of(m.Partition), 1)
		}
	}
	return use
}

// weigh finds a partition's weight. That of a deleted one may have gone with it, while its
// replicas are still there.
func (p *planning) weigh(part *partition) {
	if p.resource.Weights != nil {
		part.weight = p.resource.Weights.Of(part.name)
	}
	if !part.deleted || !p.previous.weighedBy(p.cluster) {
		return
	}
	if last, planned := p.previous.partitions.Get(part.name); planned {
		part.weight = last.weight
	}
}

// weighedBy reports whether a result's weights are of the cluster's present keys.
func (r *Result) weighedBy(c *Cluster) bool {
	return len(r.keys) > 0 && slices.Equal(r.keys, c.Settings.Capacities.Keys)
}

// takesRoom reports whether a replica exists, or a queued transition will make it.
func (r *replica) takesRoom() bool { return r.stored || (r.pending != nil && !r.beingDropped()) }

// present returns the instances on which a partition takes up room.
func (part *partition) present() []string {
	names := make([]string, 0, len(part.replicas))
	for _, r := range part.replicas {
		if r.takesRoom() {
			names = append(names, r.Name)
		}
	}
	return names
}

// compileUse sums the weights by instance.
func (p *planning) compileUse() {
	result := p.result
	result.keys = p.cluster.Settings.Capacities.Keys
	if len(result.keys) == 0 {
		return
	}
	result.held, result.making = Use{}, Use{}
	result.held.Add(p.base.held)
	result.making.Add(p.base.making)
	for _, part := range p.partitions {
		if part.replaces != nil {
			result.tallyUse(part.replaces, -1)
		}
		result.tallyUse(part, 1)
	}
}

// tallyUse adds a partition to the uses, or with -1 takes it out.
func (r *Result) tallyUse(part *partition, sign int64) {
	if !weighs(part.weight) {
		return
	}
	for _, replica := range part.replicas {
		if replica.takesRoom() {
			r.held.add(replica.Name, part.weight, sign)
		}
	}
	for _, s := range part.wanted {
		if s.makes {
			r.making.add(s.Instance, part.weight, sign)
		}
	}
}

// Capacity returns an instance's capacity, in which one that is not known is [rules.Unset]. It is
// nil for an instance with no config. A mirror that states none is taken to be like its twin,
// whose capacity it inherits when the swap is completed.
func (c *Cluster) Capacity(instance string) rules.Amounts {
	capacity := c.ownCapacity(instance)
	for _, swap := range c.Swaps {
		if swap.Mirror != instance || capacity == nil {
			continue
		}
		for k, inherited := range c.ownCapacity(swap.Old) {
			if capacity[k] == rules.Unset {
				capacity[k] = inherited
			}
		}
	}
	return capacity
}

func (c *Cluster) ownCapacity(instance string) rules.Amounts {
	i := c.Instances[instance]
	if i == nil || i.Config == nil || len(c.Settings.Capacities.Keys) == 0 {
		return nil
	}
	capacity, _ := c.Settings.Capacities.Of(i.Config) // The keys that it lacks are Unset.
	return capacity
}
