package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// A Change is one record that would differ. One that lies in buckets is given whole.
type Change struct {
	// Path is within the cluster.
	Path helix.Path
	// Before is nil for a record that is created, and After for one that is deleted. That
	// one is not read, so its Before has no fields.
	Before, After *helix.Record
}

// differences holds changes by path.
type differences map[helix.Path]Change

// note adds a change, or joins it to an earlier one of the same record.
func (d differences) note(c Change) {
	earlier, changed := d[c.Path]
	if !changed {
		d[c.Path] = c
		return
	}
	c.Before = earlier.Before
	neverStored := c.Before == nil && c.After == nil
	changedBack := c.Before != nil && c.After != nil && c.Before.Equal(c.After)
	if neverStored || changedBack {
		delete(d, c.Path)
		return
	}
	d[c.Path] = c
}

func (d differences) sorted() []Change {
	changes := make([]Change, 0, len(d))
	for _, path := range slices.Sorted(maps.Keys(d)) {
		changes = append(changes, d[path])
	}
	return changes
}

// recordsAfter returns the records that some changes leave, by path, with nil for a deleted one.
func recordsAfter(changes []Change) map[helix.Path]*helix.Record {
	records := make(map[helix.Path]*helix.Record, len(changes))
	for _, c := range changes {
		records[c.Path] = c.After
	}
	return records
}

// change is [Admin.transact] under the name of an operation.
func (a *Admin) change(ctx context.Context, operation string, prepare func(*txn) error) error {
	return a.failed(ctx, operation, a.transact(ctx, prepare))
}

// transact is the one way in which an admin writes a record. Prepare reads records and
// stages writes. Those are then reviewed, and committed unless a node has changed
// meanwhile; then it all starts again.
func (a *Admin) transact(ctx context.Context, prepare func(*txn) error) error {
	if err := helix.CheckName(a.cluster.Name()); err != nil {
		return err
	}
	if a.rehearsal != nil {
		return a.rehearsal.add(ctx, a, prepare)
	}
	return zktxn.Run(ctx, a.core().Link(), func(plan *zktxn.Plan) error {
		t, err := a.stage(ctx, plan, prepare)
		if err != nil {
			return err
		}
		if err := t.obtainConsent(); err != nil {
			return err
		}
		if t.needsChroot {
			return zkconn.EnsurePath(ctx, plan.Session(), "/")
		}
		return nil
	})
}

// stage runs prepare, and refuses what no consent would make right.
func (a *Admin) stage(ctx context.Context, plan *zktxn.Plan, prepare func(*txn) error) (*txn, error) {
	// This server may have yet to hear of another's write. A change that refuses, or
	// that finds nothing to do, sends no version by which that would show.
	if err := plan.Sync(ctx, a.core().Root()); err != nil {
		return nil, err
	}
	t := &txn{ctx: ctx, admin: a, cluster: a.core(), plan: plan, differences: differences{}}
	t.givenUp = map[Partition]bool{}
	if err := prepare(t); err != nil {
		return nil, err
	}
	t.changes = t.differences.sorted()
	if len(t.changes) == 0 {
		return t, nil
	}
	if err := t.checkValues(); err != nil {
		return nil, err
	}
	return t, t.leaveToPinot()
}

// deleteTree deletes a node and all below it, piece by piece and with no regard to
// versions. It is for a large tree that an earlier transaction has put out of use, and so
// is not reviewed again.
func (a *Admin) deleteTree(ctx context.Context, path helix.Path) error {
	if a.rehearsal != nil {
		return a.rehearsal.add(ctx, a, func(t *txn) error { return t.removeTrees(path) })
	}
	if a.confirm != nil { // The earlier transaction may have been another call's, which was cut short.
		if err := a.confirm(newPreview([]Change{{Path: path, Before: missing(path).record}}, Effects{})); err != nil {
			return err
		}
	}
	return zkconn.DeleteTree(ctx, a.core().Link(), layout.Abs(a.core(), path))
}
