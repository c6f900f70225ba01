package controller

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// publishViews appends the writes that bring a resource's external and customized
// views up to date. A resource that is stopped still needs them to be true.
func (t *term) publishViews(writes []write, r *planner.Resource) []write {
	stored, _ := t.snap.ExternalViews().Get(r.Name)
	unknown := slices.AppendSeq(slices.Collect(maps.Keys(t.opaque)), maps.Keys(t.unreadable[r.Name]))
	// An ideal state that cannot be read is no reason to delete a view.
	dropped := isMissing(t.snap.IdealStates().Err(r.Name))
	if view := planner.ExternalView(r, stored, unknown); view != nil || r.Ideal != nil || dropped {
		writes = t.publish(writes, layout.ExternalViews, t.snap.ExternalViews(), r.Name, view)
	}
	for _, stateType := range t.viewTypes {
		states := map[string]*helix.CurrentState{}
		for name, i := range t.shared.Instances {
			if state, err := t.snap.CustomizedStates(name, stateType).Get(r.Name); err == nil && i.Session != "" {
				states[name] = state
			}
		}
		view := planner.CustomizedView(r, states)
		writes = t.publish(writes, layout.CustomizedViews.Child(stateType), t.snap.CustomizedViews(stateType), r.Name, view)
	}
	return writes
}

// publish appends the write, if one is needed, that stores a view or with nil deletes it.
func (t *term) publish(writes []write, dir helix.Path, views spectator.Set[*helix.View], name string, view *helix.Record) []write {
	stored, err := views.Get(name)
	exists := !isMissing(err)
	if view == nil && !exists || view != nil && planner.Shows(stored, view) {
		return writes
	}
	size := stored.Field(layout.BucketSizeField)
	mayHaveBuckets := exists && (err != nil || view == nil || size != "" && size != "0")
	return append(writes, write{about: subject{resource: name}, views: 1, prepare: func(ctx context.Context) (ops []zkconn.Op, err error) {
		var buckets []string
		if mayHaveBuckets {
			if buckets, _, err = t.fence.session.Children(ctx, layout.Abs(t.cluster, dir.Child(name))); err != nil {
				return nil, err
			}
		}
		if !exists && dir != layout.ExternalViews {
			if err := t.makeDir(ctx, dir); err != nil {
				return nil, err
			}
		}
		return t.replace(dir.Child(name), exists, buckets, view)
	}})
}

// replace returns the operations that turn a stored record and its buckets into r, or nil.
func (t *term) replace(path helix.Path, exists bool, stored []string, r *helix.Record) (ops []zkconn.Op, err error) {
	var buckets map[string]*helix.Record
	if r != nil {
		if r, buckets, err = layout.SplitBuckets(r); err != nil {
			return nil, err
		}
		ops = make([]zkconn.Op, 1, 1+len(buckets))
		if ops[0], err = t.fence.put(path, r, exists); err != nil {
			return nil, err
		}
	}
	for name, bucket := range buckets {
		_, exists := slices.BinarySearch(stored, name)
		op, err := t.fence.put(path.Child(name), bucket, exists)
		if err != nil {
			return nil, err
		}
		ops = append(ops, op)
	}
	for _, name := range stored {
		if buckets[name] == nil {
			ops = append(ops, t.fence.remove(path.Child(name)))
		}
	}
	if r == nil {
		ops = append(ops, t.fence.remove(path))
	}
	return ops, nil
}

// makeDir creates one of the directories that Helix makes on demand.
func (t *term) makeDir(ctx context.Context, dir helix.Path) error {
	abs := layout.Abs(t.cluster, dir)
	if _, err := t.fence.session.Stat(ctx, abs); !isMissing(err) {
		return err
	}
	if parent, _ := core.Split(string(dir)); parent != "" {
		if err := t.makeDir(ctx, helix.Path(parent)); err != nil {
			return err
		}
	}
	return zkconn.Ignore(t.fence.commit(ctx, []zkconn.Op{zkconn.CreateOp(abs, nil, zkconn.Persistent)}), helix.ErrExists)
}

// tidyViewTypes deletes the customized views of types that are no longer aggregated.
func (t *term) tidyViewTypes() (writes []write) {
	if _, err := t.snap.Record(layout.CustomizedStateConfig.Child(t.cluster.Name())); t.paused || err != nil && !isMissing(err) {
		return nil
	}
	for _, stateType := range t.snap.Records(layout.CustomizedViews).Names() {
		if slices.Contains(t.viewTypes, stateType) {
			continue
		}
		dir := layout.CustomizedViews.Child(stateType)
		writes = append(writes, write{mayBeGone: true, prepare: func(ctx context.Context) ([]zkconn.Op, error) {
			views, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, dir))
			if err != nil {
				return nil, err
			}
			return t.replace(dir, true, views, nil)
		}})
	}
	return writes
}
