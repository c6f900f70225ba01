package admin

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

// plan runs the planner as a newly elected controller would.
func (r *resource) plan() *planner.Result {
	if !r.Joint() {
		r.Pasts = inputs.PastsIn(r.snap, r.cluster, r.Resource)
		return planner.Plan(r.cluster, r.Resource, nil)
	}
	if r.jointPlans == nil {
		r.jointPlans = r.planJointly()
	}
	return r.jointPlans[r.Name]
}

// planJointly plans all the resources whose plans rest on one another.
func (s *survey) planJointly() map[string]*planner.Result {
	var joint []*planner.Resource
	for _, name := range inputs.ResourceNames(s.snap) {
		input := s.input(name)
		if !input.Joint() {
			continue
		}
		if input.Model != nil {
			input.Pasts = inputs.PastsIn(s.snap, s.cluster, input)
		}
		joint = append(joint, input)
	}
	return planner.PlanAll(s.cluster, joint, nil)
}

// plannedGoal reports false unless the leader plans by our rules, and can plan this
// resource. With no leader, a record of holders shows that the last one did.
func (r *resource) plannedGoal() (*goal, bool) {
	_, err := r.snap.Leader()
	if inputs.ForeignLeader(r.snap) || r.Settings.NeedsJava() != nil || (err != nil && r.Holders.Len() == 0) {
		return nil, false
	}
	result := r.plan()
	if result.Stopped {
		return nil, false
	}

	g := newGoal()
	g.changesAt = result.Wake
	for replica, state := range result.Targets() {
		g.set(replica.Partition, replica.Instance, state)
	}
	for _, send := range result.Wanted() {
		if send.Kind == planner.WarmUpRequest {
			g.warming[send.Replica] = true
		}
	}
	for partition, states := range g.states {
		if r.stranded(partition, states) {
			g.flaws[partition] = "has no instance to move to"
		}
	}
	for _, found := range result.Shortages() {
		shortage := shortageOf(r.Name, found)
		g.shortages = append(g.shortages, shortage)
		g.flaws[shortage.Partition] = shortage.reason()
	}
	for _, partition := range result.Unplaced() {
		g.flaws[partition] = "has no placement in the ideal state, so its replicas stay where they are"
	}
	for _, waiting := range result.Awaiting() {
		g.awaiting = append(g.awaiting, awaitingOf(r.Name, waiting))
		g.flaws[waiting.Partition] = "waits for an instance that holds its data: " + abridged(waiting.Holders)
	}
	return g, true
}

// stranded reports whether a partition is kept on an instance that it should leave, and
// is to serve on none that it may stay on. The controller can do nothing about that. But
// an operator who waits for a move would stop the instance next, and the partition would
// go with it.
func (r *resource) stranded(partition string, states map[string]string) bool {
	leaving := false
	for id, state := range states {
		if r.mayStay(partition, id) && r.serving.Serves(partition, state) {
			return false
		}
		if r.mustLeave(partition, id) {
			leaving = true
		}
	}
	return leaving
}

func (r *resource) mayStay(partition, id string) bool {
	if r.Settings.Mode == helix.FullAuto && !r.followsList(partition) {
		return r.cluster.Instances[id].Usable(r.Resource)
	}
	return !r.mustLeave(partition, id) && !rules.Hidden(r.liveConfig(id))
}

// mustLeave reports whether the operator wants a live instance rid of a partition.
func (r *resource) mustLeave(partition, id string) bool {
	config := r.liveConfig(id)
	switch {
	case config == nil || !r.Settings.Enabled:
		return false
	case r.Settings.Mode == helix.Customized:
		return !rules.Assignable(config) || r.Ideal.View().Replicas(partition).State(id) == ""
	case r.followsList(partition):
		return !slices.Contains(r.preference(partition), id)
	default:
		return r.placesReplicas() && !r.Settings.Keeps(config)
	}
}
