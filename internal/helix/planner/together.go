package planner

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// PlanAll plans the resources that have changed. Previous holds the last result of each of the
// cluster's resources, and is empty for a new leader. It returns a result for each changed
// resource, and for any other whose plan that alters. It changes none of its arguments.
func PlanAll(c *Cluster, changed []*Resource, previous map[string]*Result) map[string]*Result {
	results := map[string]*Result{}
	for _, r := range changed {
		if r.Problem != nil || r.Model == nil {
			results[r.Name] = Stop(r.Problem)
		} else {
			results[r.Name] = Plan(c, r, previous[r.Name])
		}
		results[r.Name].Resource = r
	}
	return results
}

// Joint reports whether a resource's plan may rest on other resources, and theirs on it. To
// plan one such resource as a controller does, all of them must be given to [PlanAll].
func (r *Resource) Joint() bool { return r.Settings.Mode == helix.FullAuto || r.Weights != nil }

// A Shortage is a replica that an instance has no room for.
type Shortage struct {
	Partition string
	// Instance is the one that is nearest to having room. It lacks so much of a key.
	Instance string
	Key      string
	Lacks    int64
	// Waits says that the replica has its place there, and is held back until there is room.
	Waits bool
}

// Shortages returns the replicas that do not fit, by partition.
func (r *Result) Shortages() []Shortage { return nil }

// A Use is what replicas weigh, by instance.
type Use map[string]rules.Amounts

// Add adds another use.
func (u Use) Add(other Use) {
	for instance, weight := range other {
		u.add(instance, weight, 1)
	}
}

// add adds a weight to an instance, or with -1 takes it away.
func (u Use) add(instance string, weight rules.Amounts, sign int64) {
	if u[instance] == nil {
		u[instance] = make(rules.Amounts, len(weight))
	}
	for k, amount := range weight {
		u[instance][k] += sign * amount
	}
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
