package writer

import (
	"context"
	"errors"
	"time"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// Opening returns the session's first writes, for the transaction that makes the
// instance live: the creation of its directory, and the states set so far. That
// transaction must hold the first, and may hold any leading part of the others.
// [Writer.FinishOpening] follows it, and both come before [Writer.Run].
func (w *Writer) Opening() (dir zkconn.Op, states []zkconn.Op) {
	w.opening = w.take(time.Now())
	return zkconn.CreateOp(w.statesDir, nil, zkconn.Persistent), opsOf(writesOf(w.opening))
}

// FinishOpening stores the rest of the opening's states, given how many are stored.
// Those that are refused are left to [Writer.Run], unless it needs all. That is where the
// controller would draw a wrong conclusion from a state that is missing.
func (w *Writer) FinishOpening(ctx context.Context, stored int, needsAll bool) error {
	w.committer.pending = writesOf(w.opening)[stored:]
	for len(w.committer.pending) > 0 {
		if err := w.session.Retry(ctx, func() error { return w.committer.step(ctx) }); err != nil {
			return err
		}
	}
	w.committer.pending = nil
	w.settle(w.opening)
	w.opening = round{}
	w.wake.Fire()
	for _, r := range w.ledger.records {
		if needsAll && r.refusal != nil {
			return r.refusal
		}
	}
	return nil
}

// ClearWarmUps deletes the warm-ups of earlier sessions, and leaves an empty
// directory for this one's. It comes before [Writer.Run].
func (w *Writer) ClearWarmUps(ctx context.Context) error {
	old, err := w.session.Children(ctx, warmUps(w.session.Instance))
	if err != nil {
		return err
	}
	deleteErr := concur.ForEach(len(old), session.InFlight, func(i int) error {
		return w.session.Store.Delete(ctx, old[i])
	})
	return errors.Join(deleteErr, zkconn.EnsurePath(ctx, w.session.ZK, w.warmUpsDir))
}
