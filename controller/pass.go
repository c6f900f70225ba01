package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/spectator"
)

// pass acts on a fresh snapshot. It reports whether the snapshot is now behind
// what the next pass must see, as it is after any write.
func (t *term) pass(ctx context.Context, snap *spectator.Snapshot) (behind bool, err error) {
	t.cluster.Memo().Clear() // The snapshot has every message that was sent and is still there.
	t.shared.Now = time.Now()
	t.noteDeadlines(t.shared.Now)
	lacksTopics := t.observe(snap)
	maps.Copy(t.dirty, t.queues.FollowRelays(snap, t.shared.Now))
	if lacksTopics {
		return true, nil
	}

	writes := t.drainOwnQueue()
	withChores := t.choresDue
	if withChores {
		chores, switched, err := t.chores(ctx)
		if switched || err != nil {
			return true, err
		}
		writes = append(writes, chores...)
	}
	var stats Pass
	var records []write
	var recordsErr error
	if !t.paused {
		stats.Resources = len(t.dirty)
		var views []write
		records, views, err = t.planDirty(ctx)
		if err != nil {
			return true, err
		}
		if switched, err := t.enforceReplicaLimit(ctx); switched || err != nil {
			return true, err
		}
		// No message may be sent before the record that it rests on is stored.
		recordsErr = t.storeHolders(ctx, records, &stats)
		// Writes start in this order, and a fail-over waits for the messages.
		writes = slices.Concat(t.messages(), views, writes)
	}
	t.choresDue = false
	if len(writes) == 0 && stats.Resources == 0 && !withChores {
		return false, nil
	}

	err = t.commit(ctx, writes, &stats)
	stats.Duration = time.Since(t.shared.Now)
	for _, h := range t.settings.hooks {
		if h.Pass != nil {
			h.Pass(stats)
		}
	}
	return len(records)+len(writes) > 0, cmp.Or(recordsErr, err)
}

// deposed reports whether a snapshot, taken outside an offer, shows that this session
// no longer has the leader's node.
func (t *term) deposed(snap *spectator.Snapshot) bool {
	_, err := snap.Record(layout.Leader)
	return isMissing(err) || t.supplanted(snap)
}

// supplanted reports whether a snapshot shows that another leads.
func (t *term) supplanted(snap *spectator.Snapshot) bool {
	leader, err := snap.Leader()
	return err == nil && leader.Session() != t.session
}

// chores returns the writes that a change of instances, or of the cluster's modes,
// calls for. If it has stored a change of mode it returns none, since the pass
// must then begin again from a snapshot that shows it.
func (t *term) chores(ctx context.Context) (writes []write, switched bool, err error) {
	switched, err = t.autoMaintain(ctx)
	t.noteOutcome(ctx, subject{}, err)
	if switched || interrupted(ctx, err) {
		return nil, switched, err
	}
	statusChanges, switched, err := t.manage(ctx)
	if switched || err != nil {
		return nil, switched, err
	}
	offlineMarks, err := t.noteAbsences(ctx)
	if err != nil {
		return nil, false, err
	}
	return slices.Concat(offlineMarks, statusChanges, t.deregister(), t.tidyViewTypes()), false, nil
}

// planDirty plans the marked resources. It returns the writes to their records of
// holders, and their other writes but for new messages.
func (t *term) planDirty(ctx context.Context) (records, others []write, err error) {
	for name := range t.dirty {
		r, result, err := t.plan(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		t.keep(r, result)
		t.countLoad(r, result)
		if record, needed := t.holdersWrite(r, result); needed {
			records = append(records, record)
		} else {
			t.noteOutcome(ctx, holdersOf(name), nil) // Whatever failed is no longer needed.
		}
		more := t.writesFor(r, result)
		if len(more) == 0 {
			t.noteOutcome(ctx, subject{resource: name}, nil)
		}
		others = append(others, more...)
	}
	clear(t.dirty)
	return records, others, nil
}

// plan reads one resource's inputs, and only then plans it. The error is one that
// interrupts the pass; any that is about the resource is in the result.
func (t *term) plan(ctx context.Context, name string) (*planner.Resource, *planner.Result, error) {
	r, problem := inputs.Resource(t.snap, &t.shared, t.queues, name)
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

// writesFor returns the writes that bring a resource's views up to date, and delete
// its finished transitions.
func (t *term) writesFor(r *planner.Resource, result *planner.Result) []write {
	if r.Settings.PartOfJava() {
		return nil
	}
	var writes []write
	if !result.Stopped && t.shared.Settings.TargetViews {
		writes = t.publish(writes, layout.TargetViews, t.snap.TargetViews(), r.Name, planner.TargetView(r, result))
	}
	for _, m := range result.Purge {
		writes = append(writes, t.discard(subject{resource: r.Name}, layout.Messages(m.Instance).Child(m.ID)))
	}
	writes = t.persistAssignment(writes, r, result)
	return t.publishViews(writes, r, result)
}

// keep replaces a resource's last result. One with nothing left to run is forgotten.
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
