package executor

import (
	"context"
	"strconv"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// A warmUp is a replica's warm-up, while that is queued or running.
type warmUp struct {
	key     replica.Key
	message *mailbox.Message
	job     job
	// over is closed when its handler has returned or is stuck, or will never be called.
	over chan struct{}
	// lag is what the handler last reported.
	lag int64
}

// QueueWarmUp queues a warm-up. It fails one for a replica that the instance does
// not hold, and drops one for a replica that is busy.
func (e *Executor) QueueWarmUp(m *mailbox.Message) {
	w := &warmUp{
		key:     replica.Key{Resource: m.Resource, Partition: m.Partition},
		message: m,
		over:    make(chan struct{}),
	}
	w.job.class = class{kind: warmUpJob}
	w.job.key = w.key
	w.job.run = func(ctx context.Context) { e.runWarmUp(ctx, w) }

	e.mu.Lock()
	defer e.mu.Unlock()
	_, held := e.cfg.Replicas.Get(w.key)
	busy := e.transitions[w.key] != nil || e.warmUps[w.key] != nil
	switch {
	case busy:
		e.cfg.Outbox.Discard(m)
	case !held:
		e.setWarmUp(w, warmup.Failed)
		e.cfg.Outbox.Discard(m)
	default:
		e.warmUps[w.key] = w
		e.scheduler.add(w.job.class, &w.job)
		e.setWarmUp(w, warmup.Warming)
		e.cfg.States.StoreNow()
	}
}

func (e *Executor) runWarmUp(ctx context.Context, w *warmUp) {
	report := func(lag int64) { e.reportLag(ctx, w, lag) }
	result := e.call(ctx, handlerCall{
		name:    "warm-up",
		key:     w.key,
		timeout: w.message.Timeout,
		handler: func(ctx context.Context) error { return e.cfg.Application.WarmUp(ctx, w.message, report) },
	})
	e.finishWarmUp(ctx, w, result.err)
}

// reportLag may be called at any time, even after the handler has returned. Ctx is
// the job's, which a transition cancels under the lock as it removes the entry.
func (e *Executor) reportLag(ctx context.Context, w *warmUp, lag int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	running := e.warmUps[w.key] == w && ctx.Err() == nil
	if running && lag != w.lag {
		w.lag = lag
		e.setWarmUp(w, warmup.Warming)
		e.cfg.States.StoreSoon()
	}
}

func (e *Executor) finishWarmUp(ctx context.Context, w *warmUp, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		// A transition has removed the entry, or the session is over.
	case err != nil:
		e.cfg.Log.Warn("warm-up failed",
			zap.String("resource", w.key.Resource), zap.String("partition", w.key.Partition), zap.Error(err))
		e.setWarmUp(w, warmup.Failed)
	default:
		e.setWarmUp(w, warmup.Warm)
	}
	e.releaseWarmUp(w)
}

// The methods below are called with the lock held.

// cancelWarmUp removes a replica's warm-up entry, and cancels the warm-up if that is
// queued or running. It returns a channel that is closed when it is over, or nil.
func (e *Executor) cancelWarmUp(key replica.Key) <-chan struct{} {
	if !e.cfg.Application.HandlesWarmUps() {
		return nil
	}
	e.cfg.States.RemoveWarmUp(key)
	e.cfg.States.StoreSoon()
	w := e.warmUps[key]
	if w == nil {
		return nil
	}
	withdrawn := w.job.abort()
	if withdrawn {
		e.releaseWarmUp(w)
	}
	return w.over
}

func (e *Executor) setWarmUp(w *warmUp, state string) {
	e.cfg.States.SetWarmUp(w.key, map[string]string{
		warmup.StateKey:   state,
		warmup.LagKey:     strconv.FormatInt(w.lag, 10),
		warmup.SessionKey: e.cfg.Session,
		warmup.RequestKey: w.message.ID,
	})
}

func (e *Executor) releaseWarmUp(w *warmUp) {
	delete(e.warmUps, w.key)
	close(w.over)
	e.cfg.Outbox.Discard(w.message)
}
