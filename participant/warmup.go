package participant

import (
	"context"
	"errors"
	"strconv"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A WarmUp is the controller's request that a replica catch up before it is
// promoted.
type WarmUp struct {
	Resource, Partition string
	// To is the state that the replica will be promoted to.
	To string

	report func(lag int64)
}

// Report tells how far behind the replica is, in a unit of the application's. It
// does not wait, and can be called as often as is convenient.
func (w WarmUp) Report(lag int64) {
	if w.report != nil {
		w.report(lag)
	}
}

// WithWarmUp handles warm-ups, which Strand's controller asks for in resources
// that opt in. The handler returns nil once the replica has caught up. Any
// transition of the replica cancels its context, and waits for it to return.
//
// The instance advertises the capability STRAND_WARM_UP, beside those of
// [WithCapabilities].
func WithWarmUp(handler func(context.Context, WarmUp) error) Option {
	return func(s *settings) { s.onWarmUp = handler }
}

func (t *term) warmUps() helix.Path { return layout.CustomizedStates(t.p.id).Child(warmup.Name) }

// clearWarmUps leaves an empty directory for this session's warm-ups.
func (t *term) clearWarmUps(ctx context.Context) error {
	old, err := t.children(ctx, t.warmUps())
	if err != nil {
		return err
	}
	return errors.Join(
		concur.ForEach(len(old), inFlight, func(i int) error { return t.store.Delete(ctx, old[i]) }),
		zkconn.EnsurePath(ctx, t.session, t.abs(t.warmUps())))
}

// A warming is a warm-up on its way through a term. The participant's mutex
// guards it.
type warming struct {
	t       *term
	m       *incoming
	key     key
	replica *replica
	lag     int64
	over    bool
}

func (t *term) queueWarmUp(m *incoming) {
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	k := key{m.Resource, m.Partition}
	w := &warming{t: t, m: m, key: k, replica: t.p.replicas[k]}
	switch r := w.replica; {
	case r == nil:
		w.store(warmup.Failed)
		t.discard(m)
	case r.transition != nil || r.warmUp != nil:
		t.discard(m)
	default:
		r.warmUp = &job{class: class{work: warmUpWork}, m: m, run: w.run, skip: w.release}
		t.scheduler.add(r.warmUp.class, r.warmUp)
		w.store(warmup.Warming)
		t.writer.wake.Fire()
	}
}

func (w *warming) run(ctx context.Context) {
	t := w.t
	err, _ := t.call(ctx, w.m.Timeout, func(handlerCtx context.Context) error {
		return t.p.onWarmUp(handlerCtx, WarmUp{
			Resource: w.key.resource, Partition: w.key.partition, To: w.m.To,
			report: func(lag int64) { w.report(ctx, lag) },
		})
	})
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	switch {
	case ctx.Err() != nil: // A transition has removed the entry, or the session is over.
	case err != nil:
		t.log.Warn("warm-up failed", zap.String("resource", w.key.resource), zap.String("partition", w.key.partition), zap.Error(err))
		w.store(warmup.Failed)
	default:
		w.store(warmup.Warm)
	}
	w.release()
}

func (w *warming) report(ctx context.Context, lag int64) {
	w.t.p.mu.Lock()
	defer w.t.p.mu.Unlock()
	if !w.over && ctx.Err() == nil && lag != w.lag {
		w.lag = lag
		w.store(warmup.Warming)
		w.t.writer.soon()
	}
}

func (w *warming) store(state string) {
	w.t.reportWarmUp(w.key, map[string]string{
		warmup.StateKey: state, warmup.LagKey: strconv.FormatInt(w.lag, 10), warmup.SessionKey: w.t.name, warmup.RequestKey: w.m.ID,
	})
}

func (w *warming) release() {
	w.over, w.replica.warmUp = true, nil
	w.t.p.forgetIfUnused(w.key, w.replica)
	w.t.discard(w.m)
}

func (t *term) reportWarmUp(k key, fields map[string]string) {
	t.writer.put(t.abs(t.warmUps().Child(k.resource)), k.partition, fields,
		func() header { return header{warmup.FormatField: warmup.Format} })
}

// endWarmUp cancels a replica's warm-up and removes its entry. If a handler is
// running, it returns a channel that is closed when that has returned. The caller
// holds the mutex.
func (t *term) endWarmUp(k key, r *replica) <-chan struct{} {
	if t.p.onWarmUp == nil {
		return nil
	}
	t.reportWarmUp(k, nil)
	t.writer.soon()
	if r.warmUp == nil {
		return nil
	}
	return r.warmUp.abort()
}
