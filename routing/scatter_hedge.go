package routing

import (
	"context"
	"errors"
	"time"
)

var errOutrun = errors.New("another replica answered first")

// A hedge is a retry that starts while the call is still running. A nil hedge
// never starts. Its methods belong to the goroutine of that call.
type hedge[R any] struct {
	timer  *time.Timer
	cancel context.CancelFunc
	// done is closed once the retry has ended, or can no longer start. Until then
	// got and asked are the retry's.
	done  chan struct{}
	got   covering[R]
	asked bool
}

// startHedge calls outrun if other replicas answer for all of t first.
func (r *clusterRun[R]) startHedge(
	ctx context.Context, t Target, history attempt, outrun context.CancelCauseFunc,
) *hedge[R] {
	delay := r.delayOfHedge(ctx)
	if delay <= 0 || !r.mayRetry(t, history) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	h := &hedge[R]{cancel: cancel, done: make(chan struct{})}
	h.timer = time.AfterFunc(delay, func() {
		defer close(h.done)
		guard(func() { h.got, h.asked = r.retry(ctx, t, t.Segments, history) }, r.breakOff)
		if h.asked && len(h.got.missing) == 0 {
			outrun(errOutrun)
		}
	})
	return h
}

// delayOfHedge is not positive if there is to be none.
func (c *scatterConfig) delayOfHedge(ctx context.Context) time.Duration {
	if c.hedgeDelay != nil {
		return *c.hedgeDelay
	}
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) / 2
	}
	return 0
}

// wait keeps the hedge from starting, or else waits for what it covered. It reports
// whether the hedge asked any server.
func (h *hedge[R]) wait() (got covering[R], asked bool) {
	if h == nil {
		return got, false
	}
	if prevented := h.timer.Stop(); prevented {
		close(h.done)
	}
	<-h.done
	return h.got, h.asked
}

// discard ends the hedge, and waits until it has. It is safe to repeat.
func (h *hedge[R]) discard() {
	if h != nil {
		h.cancel()
		h.wait()
	}
}
