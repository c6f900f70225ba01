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

// planDirty plans the marked resources, but for those that it postpones.
func (t *term) planDirty(ctx context.Context) ([]plan, error) {
	t.postponed = t.mayPostpone()
	var plans []plan
	for name := range t.dirty {
		if t.postponed[name] {
			continue
		}
		r, result, err := t.plan(ctx, name)
		if err != nil {
			return nil, err
		}
		t.keep(r, result)
		t.countLoad(r, result)
		plans = append(plans, plan{Resource: r, result: result})
	}
	t.dirty = map[string]bool{}
	maps.Copy(t.dirty, t.postponed)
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
	sharesLimit := limitsReplicas || len(t.shared.Settings.Throttles) > 0 || len(t.constraints) > 0
	if len(t.postponed) > 0 || sharesLimit || t.holdersOutdated {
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

// plan reads one resource's inputs, and only then plans it. The error is one that
// interrupts the pass; any that is about the resource is in the result.
func (t *term) plan(ctx context.Context, name string) (*planner.Resource, *planner.Result, error) {
	r, problem := t.reader.Resource(t.snap, &t.shared, t.queues, name)
	if err := r.Settings.Untouchable(); err != nil {
		return r, planner.Stop(err), nil
	}
	if unreadable := t.unreadable[name]; len(unreadable) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(unreadable)))
		return r, planner.Stop(unreadable[first]), nil
	}
	if problem != nil || r.Model == nil {
		return r, planner.Stop(problem), nil
	}

	r.HoldersOutdated = t.holdersOutdated
	var err error
	r.Pasts, err = t.pasts(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	result := planner.Plan(&t.shared, r, t.results[name])
	if err := t.obscured(r, result); err != nil {
		return r, planner.Stop(err), nil
	}
	return r, result, nil
}

// obscured returns an error if the resource may have replicas on an instance of
// which nothing can be read. The external view tells where they last were.
func (t *term) obscured(r *planner.Resource, result *planner.Result) error {
	for instance, err := range t.opaque {
		view, _ := t.snap.ExternalViews().Get(r.Name)
		involved := view == nil || result.DependsOn(instance)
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
