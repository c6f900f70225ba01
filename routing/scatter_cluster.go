package routing

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/routing/internal/health"
)

var errOutrun = errors.New("another replica answered first")

// A clusterRun is one cluster's share of a Scatter. Each of its cover methods
// returns every required segment that it was given exactly once, in an answer or
// as missing; that is why nothing counts twice.
type clusterRun[R any] struct {
	*scatter[R]
	slots   chan struct{}
	started time.Time

	mu       sync.Mutex
	spent    int
	failed   map[string]bool
	failures []Failure
}

func newClusterRun[R any](s *scatter[R]) *clusterRun[R] {
	return &clusterRun[R]{scatter: s, slots: make(chan struct{}, s.concurrency), started: time.Now(), failed: map[string]bool{}}
}

// An attempt is the history of a target's segments.
type attempt struct {
	asked    []string
	diverted []string // Ejected instances that were passed over, at no cost.
}

func (a attempt) after(t Target) attempt {
	return attempt{append(slices.Clip(a.asked), t.Instance), a.diverted}
}

type covering[R any] struct {
	answers []Answer[R]
	missing []SegmentName
}

func (c *covering[R]) add(other covering[R]) {
	c.answers, c.missing = append(c.answers, other.answers...), append(c.missing, other.missing...)
}

func (c *covering[R]) miss(t Target, segments Segments) {
	for name := range segments.All() {
		c.missing = append(c.missing, SegmentName{t.Cluster, t.Table, name})
	}
}

func (r *clusterRun[R]) coverAll(ctx context.Context, targets []Target, history attempt) covering[R] {
	parts := make([]covering[R], len(targets))
	inParallel(len(targets), func(i int) { parts[i] = r.cover(ctx, targets[i], history) })
	var all covering[R]
	for _, part := range parts {
		all.add(part)
	}
	return all
}

func (r *clusterRun[R]) cover(ctx context.Context, t Target, history attempt) (got covering[R]) {
	select {
	case r.slots <- struct{}{}:
	case <-ctx.Done():
		got.miss(t, t.Segments)
		return got
	}
	var call health.Call
	if server := t.health(); server != nil {
		var admitted bool
		if call, admitted = server.Begin(slices.Contains(history.diverted, t.Instance)); !admitted {
			<-r.slots
			return r.divert(ctx, t, history)
		}
	}

	history = history.after(t)
	calling, outrun := context.WithCancelCause(ctx)
	defer outrun(nil)
	hedge := r.startHedge(ctx, t, history, outrun)
	value, err := r.call(calling, t, call)
	<-r.slots

	left := t.Segments
	if answered, missing, ok := answeredPart(t, err); ok {
		got.answers, left = []Answer[R]{{answered, value}}, missing
		hedge.cancel()
	}
	if hedged, ran := hedge.wait(); ran && got.answers == nil {
		return hedged
	}
	if left.Len() > 0 {
		retried, _ := r.retry(ctx, t, left, history)
		got.add(retried)
	}
	return got
}

// answeredPart returns the part of a target that a call's value covers.
func answeredPart(t Target, err error) (answered Target, missing Segments, ok bool) {
	if err == nil {
		return t, Segments{}, true
	}
	lacking, ok := errors.AsType[*missingError](err)
	if !ok {
		return t, t.Segments, false
	}
	missing, t.Segments = t.Segments.split(lacking.segments)
	_, t.Optional = t.Optional.split(lacking.segments)
	return t, missing, missing.Len() == 0 || t.Segments.Len() > 0 && (t.origin == nil || !t.origin.table.strict)
}

// divert moves what it can off an ejected server. The rest is still tried there.
func (r *clusterRun[R]) divert(ctx context.Context, t Target, history attempt) covering[R] {
	history.diverted = append(slices.Clip(history.diverted), t.Instance)
	targets, left := t.origin.replan(t.Segments, func(instance string) bool {
		return slices.Contains(history.diverted, instance) || r.barred(history, instance)
	}, false)
	if left.Len() > 0 {
		t.Segments = left
		targets = append(targets, t)
	} else {
		passOn(t.Optional, targets)
	}
	return r.coverAll(ctx, targets, history)
}

// retry covers segments of t on other replicas, and reports whether it asked any.
func (r *clusterRun[R]) retry(ctx context.Context, t Target, segments Segments, history attempt) (got covering[R], asked bool) {
	if r.mayRetry(t, history) && ctx.Err() == nil {
		targets, left := t.origin.replan(segments, func(instance string) bool { return r.barred(history, instance) }, true)
		if len(targets) > 0 && r.spend() {
			if segments.Len() == t.Segments.Len() { // Else t's answer is kept, and has them.
				passOn(t.Optional, targets)
			}
			got, segments, asked = r.coverAll(ctx, targets, history), left, true
		}
	}
	got.miss(t, segments)
	return got, asked
}

func (r *clusterRun[R]) mayRetry(t Target, history attempt) bool {
	return t.origin != nil && len(history.asked) <= r.retries
}

func (r *clusterRun[R]) barred(history attempt, instance string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed[instance] || slices.Contains(history.asked, instance)
}

func (r *clusterRun[R]) spend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent++
	return r.spent <= r.budget
}

// call runs the caller's function once, and records what that says of the server.
func (r *clusterRun[R]) call(ctx context.Context, t Target, call health.Call) (value R, err error) {
	if ctx.Err() != nil {
		call.End(health.Abandoned)
		return value, context.Cause(ctx)
	}
	began := time.Now()
	limited, cancel := withTimeout(ctx, r.callTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = Abort(fmt.Errorf("panic while querying %s: %v\n%s", t.Instance, p, debug.Stack()))
		}
		outcome := r.judge(limited, t, err)
		if outcome == health.Failed && ctx.Err() != nil && time.Since(began) < time.Since(r.started)/4 {
			outcome = health.Abandoned // It began too near the deadline to have had a fair chance.
		}
		call.End(outcome)
	}()
	return r.query(limited, t)
}

func (r *clusterRun[R]) judge(ctx context.Context, t Target, err error) health.Outcome {
	_, lacking := errors.AsType[*missingError](err)
	_, aborted := errors.AsType[*abortError](err)
	switch {
	case err == nil:
		return health.Answered
	case aborted:
		r.abort(err)
		return health.Abandoned
	case errors.Is(context.Cause(ctx), errOutrun):
		return health.Outrun
	case errors.Is(ctx.Err(), context.Canceled):
		return health.Abandoned
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, Failure{t, err})
	if lacking {
		return health.Answered
	}
	r.failed[t.Instance] = true
	return health.Failed
}

// A hedge is a retry that starts while the call is still running. A nil hedge
// never starts.
type hedge[R any] struct {
	timer *time.Timer
	stop  context.CancelFunc
	done  chan struct{}
	got   covering[R]
	asked bool
}

// startHedge calls outrun if other replicas answer for all of t first.
func (r *clusterRun[R]) startHedge(ctx context.Context, t Target, history attempt, outrun context.CancelCauseFunc) *hedge[R] {
	var delay time.Duration
	if r.hedgeDelay != nil {
		delay = *r.hedgeDelay
	} else if deadline, ok := ctx.Deadline(); ok {
		delay = time.Until(deadline) / 2
	}
	if delay <= 0 || !r.mayRetry(t, history) {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	h := &hedge[R]{stop: stop, done: make(chan struct{})}
	h.timer = time.AfterFunc(delay, func() {
		defer close(h.done)
		if h.got, h.asked = r.retry(ctx, t, t.Segments, history); h.asked && len(h.got.missing) == 0 {
			outrun(errOutrun)
		}
	})
	return h
}

func (h *hedge[R]) cancel() {
	if h != nil {
		h.stop()
	}
}

// wait keeps the hedge from starting, or else waits for what it covered.
func (h *hedge[R]) wait() (got covering[R], ran bool) {
	if h == nil {
		return got, false
	}
	defer h.stop()
	if !h.timer.Stop() {
		<-h.done
	}
	return h.got, h.asked
}
