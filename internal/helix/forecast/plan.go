package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/planner"
)

// plan plans the resources that have changed since the last plans, as a controller does. The
// joint ones go to the planner in one call, which may plan others of them too.
func (w *world) plan(
	ctx context.Context,
	changed []*resource,
	last map[string]*planner.Result,
) (map[string]*planner.Result, error) {
	var joint []*planner.Resource
	var apart []*resource
	for _, r := range changed {
		if r.Joint() {
			joint = append(joint, r.input())
		} else {
			apart = append(apart, r)
		}
	}
	results := make([]*planner.Result, len(apart))
	err := sideBySide(ctx, len(apart), func(i int) {
		results[i] = planner.Plan(w.cluster, apart[i].input(), last[apart[i].Name])
	})
	if err != nil {
		return nil, err
	}

	lastJoint := maps.Clone(last)
	maps.DeleteFunc(lastJoint, func(name string, _ *planner.Result) bool { return !w.resources[name].Joint() })
	plans := map[string]*planner.Result{}
	maps.Copy(plans, planner.PlanAll(w.cluster, joint, lastJoint))
	for i, r := range apart {
		plans[r.Name] = results[i]
	}
	return plans, ctx.Err()
}

// planAfresh plans at least some resources, as a new leader does.
func (w *world) planAfresh(ctx context.Context, resources []*resource) (map[string]*planner.Result, error) {
	return w.plan(ctx, w.withJoint(resources), nil)
}

// withJoint returns some resources and, if one is joint, all others that are. Those that
// cannot be planned are among them, since their replicas take up room.
func (w *world) withJoint(resources []*resource) []*resource {
	apart := slices.DeleteFunc(slices.Clone(resources), (*resource).Joint)
	if len(apart) == len(resources) {
		return resources
	}
	joint := slices.DeleteFunc(w.sorted(), func(r *resource) bool { return !r.Joint() })
	return append(apart, joint...)
}
