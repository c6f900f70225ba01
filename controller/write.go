package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// inFlight is how many requests a leader keeps on the wire.
const inFlight = 32

// A write is one piece of a pass's output, which fails apart from the others.
type write struct {
	about subject
	// prepare runs beside those of the other writes, so it must leave the term alone.
	prepare func(context.Context) ([]zkconn.Op, error)
	// What it counts for in the pass's statistics.
	messages, views int
	// mayBeGone says that it is no failure if the node has been deleted.
	mayBeGone bool
	// One of these, unless it is nil, is called on the term's goroutine after the write.
	onSuccess func()
	onFailure func(error)
}

// read returns a record as it is now, for a write that depends on its version.
func (t *term) read(ctx context.Context, path helix.Path) (*helix.Record, zkconn.Stat, error) {
	abs := layout.Abs(t.cluster, path)
	data, stat, err := t.fence.session.Get(ctx, abs)
	if err != nil {
		return nil, stat, err
	}
	record, err := znrecord.Decode(ctx, t.cluster.Codec(), abs, data)
	return record, stat, err
}

// overwrite returns the operation that replaces a record, unless it has changed since it was read.
func (t *term) overwrite(path helix.Path, r *helix.Record, read zkconn.Stat) (zkconn.Op, error) {
	abs := layout.Abs(t.cluster, path)
	data, err := t.cluster.Codec().Encode(abs, r)
	return zkconn.SetOp(abs, data, read.Version), err
}

// commitWithHistory applies op in one transaction with an edit of the leaders' history. That
// raises the fence, so no other write may be under way. An operator who switches maintenance
// writes the history too. The decision is then out of date, and so is not tried again.
func (t *term) commitWithHistory(ctx context.Context, edit func(*helix.Record), op zkconn.Op) error {
	unchanged := zkconn.CheckOp(layout.Abs(t.cluster, layout.ControllerHistory), t.fence.version)
	err := t.fence.raise(ctx, edit, t.fence.stillLeading(unchanged, op))
	if errors.Is(err, helix.ErrConflict) {
		return errFenced
	}
	return err
}

func (t *term) discard(about subject, path helix.Path) write {
	return write{about: about, mayBeGone: true, prepare: func(context.Context) ([]zkconn.Op, error) {
		return []zkconn.Op{t.fence.remove(path)}, nil
	}}
}

// commit pipelines the writes. Those that fail are not repeated as they are:
// what they were about is computed again after a pause. It returns an error only
// if the fence must be renewed.
func (t *term) commit(ctx context.Context, writes []write, stats *Pass) (fatal error) {
	errs := make([]error, len(writes))
	_ = concur.ForEach(len(writes), inFlight, func(i int) error {
		errs[i] = t.apply(ctx, writes[i])
		return nil // One that fails must not stop the others.
	})

	t.fence.nameQuotas(ctx, errs)

	outcomes := map[subject]error{} // The first error about each.
	for i, w := range writes {
		outcomes[w.about] = cmp.Or(outcomes[w.about], errs[i])
		if errs[i] == nil {
			stats.Messages += w.messages
			stats.Views += w.views
		} else {
			stats.Failures++
		}
		if errs[i] == nil && w.onSuccess != nil {
			w.onSuccess()
		}
		if errs[i] != nil && w.onFailure != nil {
			w.onFailure(errs[i])
		}
		if interrupted(ctx, errs[i]) {
			fatal = errs[i]
		}
	}
	for about, err := range outcomes {
		t.noteOutcome(ctx, about, err)
	}
	return fatal
}

func (t *term) apply(ctx context.Context, w write) error {
	ops, err := w.prepare(ctx)
	if err == nil {
		err = t.fence.commit(ctx, ops)
	}
	if w.mayBeGone && isMissing(err) {
		return nil
	}
	return err
}

// noteOutcome reports a failed write and sees to another try. With a nil error
// it takes the report down.
func (t *term) noteOutcome(ctx context.Context, about subject, err error) {
	if err != nil {
		t.failed[about] = true
		if t.retryAt.IsZero() {
			t.retryAt = time.Now().Add(t.pace.NextBackOff())
		}
	}
	if !interrupted(ctx, err) && !errors.Is(err, helix.ErrConflict) {
		t.board.report(about.writing(), err)
	}
}

// interrupted reports an error that is about the term, and not about one znode.
func interrupted(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	leadInDoubt := errors.Is(err, errFenced) || errors.Is(err, errDeposed)
	sessionOver := errors.Is(err, zkconn.ErrExpired) || errors.Is(err, zkconn.ErrClosed)
	return ctx.Err() != nil || leadInDoubt || sessionOver || errors.Is(err, zkconn.ErrDisconnected)
}
