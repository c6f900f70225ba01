package participant

import (
	"context"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/zk/zkconn"
)

// carryOver reports the replicas of earlier sessions in this one, so that the
// controller can drop those that have moved meanwhile. It returns the old
// sessions' directories and the writes, and changes nothing in ZooKeeper.
func (t *term) carryOver(ctx context.Context) (old []helix.Path, writes []*write, err error) {
	sessions, err := t.children(ctx, layout.Sessions(t.p.id))
	if err != nil {
		return nil, nil, err
	}
	states, err := t.children(ctx, sessions...)
	if err != nil {
		return nil, nil, err
	}
	records, err := readAll(ctx, t.store, t.log, states)
	if err != nil {
		return nil, nil, err
	}
	for _, record := range records {
		if err := t.adopt(ctx, record); err != nil {
			return nil, nil, err
		}
	}
	taskSessions, err := t.children(ctx, layout.TaskSessions(t.p.id))
	if err != nil {
		return nil, nil, err
	}
	t.reportAll()
	writes, _ = t.writer.take()
	return slices.Concat(sessions, taskSessions), writes, nil
}

// children returns the paths of all that lies in some directories.
func (t *term) children(ctx context.Context, dirs ...helix.Path) (paths []helix.Path, err error) {
	for _, dir := range dirs {
		names, err := t.store.List(ctx, dir)
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return nil, err
		}
		for _, name := range names {
			paths = append(paths, dir.Child(name))
		}
	}
	return paths, nil
}

// adopt takes on the replicas in an old current state, in their initial state.
func (t *term) adopt(ctx context.Context, old *helix.Record) error {
	name := old.Simple[message.FieldModel]
	if name == "" || name == "Task" || len(old.Maps) == 0 {
		return nil
	}
	model, err := t.model(ctx, name)
	if model == nil {
		return err
	}
	h := header(maps.Clone(old.Simple))
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	for partition := range old.Maps {
		k := key{old.ID, partition}
		if t.p.replicas[k] == nil {
			t.p.replicas[k] = &replica{model: model, state: model.Initial(), held: true}
		}
		t.p.replicas[k].header = h
	}
	return nil
}

// reportAll enters every replica in the new session's ledger. Only those of a
// frozen instance are past their initial state.
func (t *term) reportAll() {
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	for k, r := range t.p.replicas {
		t.report(k, r, map[string]string{currentStateField: r.state})
		if exclusive(r.model, r.state) {
			t.leases.grant(k, r.token)
		}
	}
}

// readAll reads records with their buckets, each under its node's name. It leaves
// out those that are gone or corrupt.
func readAll(ctx context.Context, store *helix.Store, log *zap.Logger, paths []helix.Path) ([]*helix.Record, error) {
	records := make([]*helix.Record, len(paths))
	err := concur.ForEach(len(paths), inFlight, func(i int) (err error) {
		if records[i], err = readMerged(ctx, store, log, paths[i]); unusable(err) {
			log.Warn("skipped an unreadable record", zap.Error(err))
			return nil
		}
		return err
	})
	return slices.DeleteFunc(records, func(r *helix.Record) bool { return r == nil }), err
}

func readMerged(ctx context.Context, store *helix.Store, log *zap.Logger, path helix.Path) (*helix.Record, error) {
	head, err := store.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	_, head.ID = core.Split(string(path))
	if head.Int(layout.BucketSizeField, 0) <= 0 {
		return head, nil
	}
	names, err := store.List(ctx, path)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		switch bucket, err := store.Get(ctx, path.Child(name)); {
		case unusable(err):
			log.Warn("skipped an unreadable bucket", zap.Error(err))
		case err != nil:
			return nil, err
		default:
			layout.MergeBucket(head, bucket)
		}
	}
	return head, nil
}
