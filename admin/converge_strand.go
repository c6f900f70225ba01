package admin

import (
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// plannedGoal runs the planner as a newly elected controller would. It reports false
// unless the leader plans by the same rules, and can plan this resource.
func (r *resource) plannedGoal() (*goal, bool) {
	leader, err := r.snap.Leader()
	if err != nil || leader.Field(field.Placement) != rules.Placement {
		return nil, false
	}
	r.LastHeld = map[string]map[string]bool{}
	for _, id := range planner.Awaited(r.cluster, r.Resource) {
		r.LastHeld[id] = inputs.LastHeld(r.snap, id, r.Name)
	}
	result := planner.Plan(r.cluster, r.Resource, nil)
	if result.Stopped {
		return nil, false
	}

	g := newGoal()
	g.changesAt = result.Wake
	for replica, state := range result.Targets() {
		g.set(replica.Partition, replica.Instance, state)
	}
	for _, send := range result.Wanted {
		if send.Kind == planner.WarmUpRequest {
			g.warming[send.Replica] = true
		}
	}
	if r.placesReplicas() {
		for partition, states := range g.states {
			if r.stranded(partition, states) {
				g.flaws[partition] = "has no instance to move to"
			}
		}
	}
	return g, true
}

// stranded reports whether a FULL_AUTO partition is kept on an instance that it should
// leave, and is to serve on none that it may stay on. The controller can do nothing about
// that. But an operator who waits for an evacuation would stop the instance next, and
// the partition would go with it.
func (r *resource) stranded(partition string, states map[string]string) bool {
	leaving := false
	for id, state := range states {
		instance := r.cluster.Instances[id]
		if instance.Usable(r.Resource) && r.serving.Serves(partition, state) {
			return false
		}
		if instance.Config != nil && !r.Settings.Keeps(instance.Config) {
			leaving = true
		}
	}
	return leaving
}
