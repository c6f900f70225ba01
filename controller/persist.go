package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// persistAssignment appends the write, if one is needed, that stores a resource's assignment
// in its ideal state. That record is an operator's, so the write fails if it has changed.
func (t *term) persistAssignment(writes []write, r *planner.Resource, result *planner.Result) []write {
	assignment := planner.Persisted(&t.shared, r, result)
	if assignment == nil {
		return writes
	}
	path := layout.IdealStates.Child(r.Name)
	planned := t.snap.IdealStates().Stat(r.Name)
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		stored, stat, err := t.read(ctx, path)
		if err != nil {
			return nil, err
		}
		// A resource that was dropped and added again counts its versions from 0 again.
		if stat.Version != planned.Version || !time.UnixMilli(stat.Ctime).Equal(planned.Created) {
			return nil, fmt.Errorf("ideal state %q: %w", r.Name, helix.ErrConflict)
		}
		buckets, err := t.assignInBuckets(ctx, path, stored, assignment)
		if err != nil {
			return nil, err
		}
		head := stored.Clone()
		assignment.Apply(head)
		if len(buckets) == 0 && head.Equal(stored) {
			return nil, nil
		}
		// The head is checked first, and written last for readers that watch nothing else.
		unchanged := zkconn.CheckOp(layout.Abs(t.cluster, path), stat.Version)
		set, err := t.overwrite(path, head, stat)
		return slices.Concat([]zkconn.Op{unchanged}, buckets, []zkconn.Op{set}), err
	}
	return append(writes, write{about: subject{resource: r.Name}, mayBeGone: true, prepare: prepare})
}

// assignInBuckets returns the operations that store an assignment in the buckets that lack it.
func (t *term) assignInBuckets(
	ctx context.Context,
	path helix.Path,
	head *helix.Record,
	assignment *planner.Assignment,
) ([]zkconn.Op, error) {
	if !znrecord.InBuckets(head) {
		return nil, nil
	}
	names, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, path))
	if err != nil {
		return nil, err
	}
	var ops []zkconn.Op
	for _, name := range names {
		stored, stat, err := t.read(ctx, path.Child(name))
		if err != nil {
			return nil, err
		}
		// An operator writes the head last, so a bucket is the first to show a change of mode.
		if mode := stored.Simple[field.RebalanceMode]; mode != "" && mode != head.Simple[field.RebalanceMode] {
			return nil, fmt.Errorf("bucket %q: %w", name, helix.ErrConflict)
		}
		bucket := stored.Clone()
		assignment.Apply(bucket)
		if bucket.Equal(stored) {
			continue
		}
		set, err := t.overwrite(path.Child(name), bucket, stat)
		if err != nil {
			return nil, err
		}
		ops = append(ops, set)
	}
	return ops, nil
}
