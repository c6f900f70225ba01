package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

// pass acts on a fresh snapshot. It reports whether the snapshot is now behind
// what the next pass must see, as it is after any write.
func (t *term) pass(ctx context.Context, snap *spectator.Snapshot) (behind bool, err error) {
	if leader, err := snap.Leader(); isMissing(err) || err == nil && leader.Session() != t.session {
		return false, errDeposed
	}
	t.cluster.Memo().Clear() // The snapshot has every message that was sent and is still there.
	t.shared.Now = time.Now()
	t.noteDeadlines(t.shared.Now)
	if t.observe(snap) {
		return true, nil
	}
	writes := t.drainOwnQueue()
	chores := t.membersDirty
	if chores {
		changed, err := t.autoMaintain(ctx)
		if t.noteOutcome(ctx, subject{}, err); changed && err == nil || interrupted(ctx, err) {
			return true, err
		}
		stamps, err := t.noteAbsences(ctx)
		if err != nil {
			return true, err
		}
		writes = slices.Concat(writes, stamps, t.freezeOrThaw(), t.tidyViewTypes())
		t.membersDirty = false
	}
	var stats Pass
	if !t.paused {
		stats.Resources = len(t.dirty)
		views, err := t.computeDirty(ctx)
		if err != nil {
			t.membersDirty = chores
			return true, err
		}
		writes = slices.Concat(t.messages(), views, writes)
	}
	if len(writes) == 0 && stats.Resources == 0 && !chores {
		return false, nil
	}
	err = t.commit(ctx, writes, &stats)
	stats.Duration = time.Since(t.shared.Now)
	for _, h := range t.settings.hooks {
		if h.Pass != nil {
			h.Pass(stats)
		}
	}
	return len(writes) > 0, err
}

func (t *term) computeDirty(ctx context.Context) (writes []write, err error) {
	for name := range t.dirty {
		more, err := t.compute(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(more) == 0 {
			t.noteOutcome(ctx, subject{resource: name}, nil)
		}
		writes = append(writes, more...)
	}
	clear(t.dirty)
	return writes, nil
}

// compute plans one resource, and returns its writes other than new messages.
func (t *term) compute(ctx context.Context, name string) (writes []write, err error) {
	r, problem := t.resource(name)
	if unsupported := planner.Unsupported(r); unsupported != nil {
		t.keep(r, &planner.Result{Err: unsupported})
		return nil, nil
	}
	var result *planner.Result
	if r.Model != nil && problem == nil {
		r.Held = func(instance, partition string) (held bool) {
			if err == nil {
				held, err = t.held(ctx, instance, name, partition)
			}
			return held
		}
		if result = planner.Plan(&t.shared, r, t.results[name]); err != nil {
			return nil, err
		}
		problem = t.obscured(r, result)
	}
	if result == nil || problem != nil {
		result = &planner.Result{Err: problem}
	} else if t.shared.Settings.TargetViews {
		writes = t.publish(writes, layout.TargetViews, t.snap.TargetViews(), name, planner.TargetView(r, result))
	}
	t.keep(r, result)
	for _, m := range result.Purge {
		writes = append(writes, t.discard(subject{resource: name}, layout.Messages(m.Instance).Child(m.ID)))
	}
	return t.publishViews(writes, r), nil
}

// resource gathers a resource's inputs. The error says why it cannot be planned.
// One with nothing left to run has no model and no error.
func (t *term) resource(name string) (*planner.Resource, error) {
	r := &planner.Resource{Name: name, States: maps.Collect(t.snap.Holders(name)), Pending: t.queues.pending(name)}
	r.Ideal, _ = t.snap.IdealStates().Get(name)
	if err := t.snap.IdealStates().Err(name); err != nil && !isMissing(err) {
		return r, err
	}
	if unreadable := t.unreadable[name]; len(unreadable) > 0 {
		return r, unreadable[slices.Min(slices.Collect(maps.Keys(unreadable)))]
	}
	if r.Ideal == nil && len(r.States) == 0 {
		return r, nil
	}
	var err error
	if r.Config, err = t.snap.ResourceConfigs().Get(name); err != nil && !isMissing(err) {
		return r, err
	}
	if r.Model, err = t.snap.StateModels().Get(planner.ModelName(r)); err != nil {
		return r, fmt.Errorf("state model %q: %w", planner.ModelName(r), err)
	}
	if r.Ideal != nil && wantsWarmUp(r.Ideal) {
		r.WarmUps = t.warmUps(name)
	}
	if r.Ideal != nil && r.Ideal.Mode() == helix.FullAuto {
		// Placement rests on the cluster's zones, and on knowing every instance.
		return r, errors.Join(t.configErr, t.snap.InstanceConfigs().Doubt(""), t.snap.LiveInstances().Doubt(""))
	}
	return r, t.snap.LiveInstances().Doubt("")
}

// obscured returns an error if the resource may have replicas on an instance of
// which nothing can be read.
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

func (t *term) warmUps(resource string) map[planner.Replica]planner.WarmUp {
	reports := map[planner.Replica]planner.WarmUp{}
	for name, i := range t.shared.Instances {
		r, err := t.snap.Record(layout.CustomizedStates(name).Child(warmup.Name, resource))
		if err != nil || r.Simple[warmup.FormatField] != warmup.Format {
			continue
		}
		for partition, entry := range r.Maps {
			if entry[warmup.SessionKey] == i.Session {
				state := entry[warmup.StateKey]
				reports[planner.Replica{Instance: name, Partition: partition}] = planner.WarmUp{
					Request: entry[warmup.RequestKey], Warm: state == warmup.Warm, Failed: state == warmup.Failed,
				}
			}
		}
	}
	return reports
}

func (t *term) keep(r *planner.Resource, result *planner.Result) {
	t.board.report(subject{resource: r.Name}, result.Err)
	delete(t.results, r.Name)
	delete(t.busy, r.Name)
	delete(t.wakes, r.Name)
	if r.Model != nil || result.Err != nil {
		t.results[r.Name] = result
	}
	if result.Busy() {
		t.busy[r.Name] = r
	}
	if !result.Wake.IsZero() {
		t.wakes[r.Name] = result.Wake
	}
}
