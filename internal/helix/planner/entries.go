package planner

import (
	"github.com/strand/strand/helix"
)

// Shown returns a partition's entry in [ExternalView], or nil if it has none. That holds
// unless the result is stopped, or some instance is unknown.
func (r *Result) Shown(partition string) map[string]string {
	entry, _ := r.Holders.Get(partition)
	return r.byInstance(partition, func(replica *replica) (string, bool) {
		if isHidden(entry.Marks[replica.Name], replica.state) {
			return r.premises.conditions.model.Initial(), replica.stored
		}
		return replica.state, replica.stored
	})
}

// Heading returns a partition's entry in the target view, or nil if it has none.
func (r *Result) Heading(partition string) map[string]string {
	return r.byInstance(partition, func(replica *replica) (string, bool) {
		return replica.target, replica.target != helix.Dropped
	})
}

// byInstance collects a state of each of a partition's replicas that has one. It returns nil for none.
func (r *Result) byInstance(partition string, stateOf func(*replica) (string, bool)) map[string]string {
	part, planned := r.partitions.Get(partition)
	if !planned {
		return nil
	}
	states := make(map[string]string, len(part.replicas))
	for _, replica := range part.replicas {
		if state, has := stateOf(replica); has {
			states[replica.Name] = state
		}
	}
	if len(states) == 0 {
		return nil
	}
	return states
}
