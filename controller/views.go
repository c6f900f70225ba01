package controller

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// publishViews appends the writes that bring a resource's external and customized
// views up to date. A resource that is stopped still needs them to be true.
func (t *term) publishViews(writes []write, r *planner.Resource, result *planner.Result) []write {
	stored, _ := t.snap.ExternalViews().Get(r.Name)
	unknown := slices.AppendSeq(slices.Collect(maps.Keys(t.opaque)), maps.Keys(t.unreadable[r.Name]))
	// An ideal state that cannot be read is no reason to delete a view.
	dropped := isMissing(t.snap.IdealStates().Err(r.Name))
	view := planner.ExternalView(r, result, stored, unknown)
	if view != nil || r.Ideal != nil || dropped {
		writes = t.publish(writes, layout.ExternalViews, t.snap.ExternalViews(), r.Name, view)
	}
	for _, stateType := range t.viewTypes {
		view := planner.CustomizedView(r, t.customizedStates(r.Name, stateType))
		dir := layout.CustomizedViews.Child(stateType)
		writes = t.publish(writes, dir, t.snap.CustomizedViews(stateType), r.Name, view)
	}
	return writes
}

// customizedStates returns what the live instances report of a resource, by instance.
func (t *term) customizedStates(resource, stateType string) map[string]*helix.CurrentState {
	states := map[string]*helix.CurrentState{}
	for name, instance := range t.shared.Instances {
		state, err := t.snap.CustomizedStates(name, stateType).Get(resource)
		if err == nil && instance.Session != "" {
			states[name] = state
		}
	}
	return states
}

// publish appends the write, if one is needed, that stores a view or with nil deletes
// it. Views is what the snapshot holds of dir.
func (t *term) publish(
	writes []write,
	dir helix.Path,
	views spectator.Set[*helix.View],
	resource string,
	view *helix.Record,
) []write {
	stored, err := views.Get(resource)
	exists := !isMissing(err)
	if view == nil && !exists {
		return writes
	}
	if view != nil && planner.Shows(stored, view) {
		return writes
	}
	// Listing the buckets costs a request, which the common case is spared: a view that
	// could be read, that stays, and that neither was nor will be in buckets.
	staysPlain := err == nil && view != nil && rules.BucketSize(stored.Field) == 0 && !znrecord.InBuckets(view)
	path := dir.Child(resource)
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		if exists && !staysPlain {
			return t.replaceWithChildren(ctx, path, view)
		}
		if !exists && dir != layout.ExternalViews {
			if err := t.makeDir(ctx, dir); err != nil {
				return nil, err
			}
		}
		return t.fence.replace(path, exists, nil, view)
	}
	return append(writes, write{about: subject{resource: resource}, views: 1, prepare: prepare})
}

// replaceWithChildren returns the operations that turn a node and its children into r,
// or with a nil r delete them.
func (t *term) replaceWithChildren(ctx context.Context, path helix.Path, r *helix.Record) ([]zkconn.Op, error) {
	children, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, path))
	if err != nil {
		return nil, err
	}
	return t.fence.replace(path, true, children, r)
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
	// The writes of other resources are being prepared too, and may make it first.
	err := t.fence.commit(ctx, []zkconn.Op{zkconn.CreateOp(abs, nil, zkconn.Persistent)})
	return zkconn.Ignore(err, helix.ErrExists)
}

// tidyViewTypes deletes the customized views of types that are no longer aggregated.
func (t *term) tidyViewTypes() (writes []write) {
	_, err := t.snap.Record(layout.CustomizedStateConfig.Child(t.cluster.Name()))
	typesUnknown := err != nil && !isMissing(err)
	if t.paused || typesUnknown {
		return nil
	}
	for _, stateType := range t.snap.Records(layout.CustomizedViews).Names() {
		if slices.Contains(t.viewTypes, stateType) {
			continue
		}
		dir := layout.CustomizedViews.Child(stateType)
		prepare := func(ctx context.Context) ([]zkconn.Op, error) { return t.replaceWithChildren(ctx, dir, nil) }
		writes = append(writes, write{mayBeGone: true, prepare: prepare})
	}
	return writes
}
