package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A plan is a resource as one pass has read it, and what the planner made of that.
type plan struct {
	*planner.Resource
	result *planner.Result
}

// planDirty plans the marked resources, but for those that it postpones. It returns their plans,
// and those of any others that have to move with them.
func (t *term) planDirty(ctx context.Context) ([]plan, error) {
	t.shared.Postponed = t.mayPostpone()
	var changed []*planner.Resource
	for name := range t.dirty {
		if t.shared.Postponed[name] {
			continue
		}
		r, err := t.readResource(ctx, name)
		if err != nil {
			return nil, err
		}
		changed = append(changed, r)
	}

	var plans []plan
	for _, result := range planner.PlanAll(&t.shared, changed, t.results) {
		if err := t.obscured(result); err != nil {
			result = result.Stop(&t.shared, err)
		}
		t.keep(result.Resource, result)
		plans = append(plans, plan{Resource: result.Resource, result: result})
	}
	t.countLoads(plans)
	t.dirty = map[string]bool{}
	maps.Copy(t.dirty, t.shared.Postponed)
	return plans, nil
}

// mayPostpone returns the large resources among the marked ones, if they are to wait for the
// next pass while this one sees to the views and fail-overs of the small ones.
//
// None waits twice running. Nor does any wait where resources share a limit, since what is
// left of that is only known once all are planned, or while the records of holders are to be
// corrected, which one pass must do for all.
func (t *term) mayPostpone() map[string]bool {
	_, limitsReplicas := t.shared.Settings.ReplicaLimit()
	limitsWeight := len(t.shared.Settings.Capacities.Keys) > 0
	sharesLimit := limitsReplicas || limitsWeight || len(t.shared.Settings.Throttles) > 0 || len(t.constraints) > 0
	if len(t.shared.Postponed) > 0 || sharesLimit || t.holdersOutdated {
		return nil
	}
	large := maps.Clone(t.dirty)
	maps.DeleteFunc(large, func(name string, _ bool) bool { return !t.isLarge(name) })
	if len(large) == len(t.dirty) {
		return nil
	}
	return large
}

// isLarge goes by what can be known of a resource without planning it.
func (t *term) isLarge(resource string) bool {
	stored, _ := t.snap.ExternalViews().Get(resource)
	partitions := stored.Len()
	if ideal, err := t.snap.IdealStates().Get(resource); err == nil {
		stated, _ := strconv.Atoi(ideal.Field(field.Partitions))
		partitions = max(partitions, stated, ideal.View().Len())
	}
	return partitions >= rules.LargeResource
}

// readResource reads one resource's inputs. The error is one that interrupts the pass; any that
// is about the resource is its Problem.
func (t *term) readResource(ctx context.Context, name string) (*planner.Resource, error) {
	r, problem := t.reader.Resource(t.snap, &t.shared, t.queues, name)
	r.Problem = problem
	if unreadable := t.unreadable[name]; len(unreadable) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(unreadable)))
		r.Problem = unreadable[first]
	}
	if r.Problem != nil || r.Model == nil || r.Settings.Untouchable() != nil {
		return r, nil
	}
	r.HoldersOutdated = t.holdersOutdated
	var err error
	r.Pasts, err = t.pasts(ctx, r)
	return r, err
}

// obscured returns an error if a planned resource may have replicas on an instance of
// which nothing can be read. The external view tells where they last were.
func (t *term) obscured(result *planner.Result) error {
	if result.Stopped {
		return nil
	}
	for instance, err := range t.opaque {
		view, _ := t.snap.ExternalViews().Get(result.Resource.Name)
		involved := view == nil || rules.Reduced(view.Field) != nil || result.DependsOn(instance)
		for _, replicas := range view.All() {
			involved = involved || replicas.State(instance) != ""
		}
		if involved {
			return fmt.Errorf("instance %s may hold any of its replicas: %w", instance, err)
		}
	}
	return nil
}

// writesFor returns the writes that bring a resource's views up to date, store its assignment
// and delete its finished transitions.
func (t *term) writesFor(ctx context.Context, p plan) []write {
	about := subject{resource: p.Name}
	writes := t.publish(p)
	if !p.Settings.PartOfJava() {
		for _, m := range p.result.Purge {
			writes = append(writes, t.discard(about, layout.Messages(m.Instance).Child(m.ID)))
		}
		writes = t.persistAssignment(writes, p.Resource, p.result)
	}
	if len(writes) == 0 && t.waiting[p.Name] == nil {
		t.noteOutcome(ctx, about, nil) // Whatever failed is no longer needed.
	}
	return writes
}

// keep replaces a resource's last result. One with nothing left to run is forgotten.
func (t *term) keep(r *planner.Resource, result *planner.Result) {
	t.board.report(subject{resource: r.Name}, result.Err)
	delete(t.results, r.Name)
	delete(t.busy, r.Name)
	delete(t.wakes, r.Name)
	if r.Model != nil || result.Err != nil {
		t.results[r.Name] = result
	} else {
		t.reader.Forget(r.Name)
	}
	if r.Ideal == nil {
		delete(t.holders, r.Name)
	}
	if result.Busy() {
		t.busy[r.Name] = r
	}
	if !result.Wake.IsZero() {
		t.wakes[r.Name] = result.Wake
	}
}
