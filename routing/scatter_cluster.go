package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/routing/internal/health"
)

// A clusterRun is one cluster's share of a Scatter. Each of its cover methods
// returns every required segment that it was given exactly once, in an answer or
// as missing; that is why nothing counts twice.
type clusterRun[R any] struct {
	*scatter[R]
	// slots holds one token for each call in flight.
	slots   chan struct{}
	started time.Time

	mu       sync.Mutex
	spent    int             // Of the budget for retries and hedges.
	failed   map[string]bool // The instances that are not asked again in this run.
	failures []Failure
}

func newClusterRun[R any](s *scatter[R]) *clusterRun[R] {
	return &clusterRun[R]{
		scatter: s,
		slots:   make(chan struct{}, s.concurrency),
		started: time.Now(),
		failed:  map[string]bool{},
	}
}

// An attempt is the history of a target's segments. It is a value: goroutines that
// share one each add to a copy.
type attempt struct {
	asked    []string
	diverted []string // Ejected instances that were passed over, at no cost.
}

func (a attempt) afterAsking(instance string) attempt {
	a.asked = append(slices.Clip(a.asked), instance)
	return a
}

func (a attempt) afterDiverting(instance string) attempt {
	a.diverted = append(slices.Clip(a.diverted), instance)
	return a
}

// A covering accounts for some segments.
type covering[R any] struct {
	answers []Answer[R]
	missing []SegmentName
}

func (c *covering[R]) add(other covering[R]) {
	c.answers = append(c.answers, other.answers...)
	c.missing = append(c.missing, other.missing...)
}

func (c *covering[R]) miss(t Target, segments Segments) {
	for name := range segments.All() {
		c.missing = append(c.missing, SegmentName{Cluster: t.Cluster, Table: t.Table, Segment: name})
	}
}

func (r *clusterRun[R]) coverAll(ctx context.Context, targets []Target, history attempt) covering[R] {
	parts := make([]struct {
		got      covering[R]
		returned bool
	}, len(targets))
	r.inParallel(len(targets), func(i int) {
		parts[i].got = r.cover(ctx, targets[i], history)
		parts[i].returned = true
	})
	var all covering[R]
	for i, part := range parts {
		if part.returned {
			all.add(part.got)
		} else {
			all.miss(targets[i], targets[i].Segments)
		}
	}
	return all
}

// cover asks a target's server, and then other replicas for what that leaves out.
func (r *clusterRun[R]) cover(ctx context.Context, t Target, history attempt) (got covering[R]) {
	if !r.takeSlot(ctx) {
		got.miss(t, t.Segments)
		return got
	}
	call, admitted := beginCall(t, history)
	if !admitted {
		r.freeSlot()
		return r.divert(ctx, t, history)
	}

	history = history.afterAsking(t.Instance)
	calling, outrun := context.WithCancelCause(ctx)
	defer outrun(nil)
	hedge := r.startHedge(ctx, t, history, outrun)
	defer hedge.discard() // Also if the call does not return.
	value, err := r.call(calling, t, call)

	answered, left, ok := answeredPart(t, err)
	if ok {
		got.answers = []Answer[R]{{Target: answered, Value: value}}
		hedge.discard()
	} else if hedged, asked := hedge.wait(); asked {
		return hedged
	}
	if left.Len() > 0 {
		retried, _ := r.retry(ctx, t, left, history)
		got.add(retried)
	}
	return got
}

// takeSlot reports false if ctx ends first.
func (r *clusterRun[R]) takeSlot(ctx context.Context) bool {
	select {
	case r.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *clusterRun[R]) freeSlot() { <-r.slots }

// beginCall reports false for a server that is ejected, unless the target is what
// was left over from diverting its segments.
func beginCall(t Target, history attempt) (call health.Call, admitted bool) {
	server := t.health()
	if server == nil {
		return health.Call{}, true
	}
	lastResort := slices.Contains(history.diverted, t.Instance)
	return server.Begin(lastResort)
}

// answeredPart returns the part of a target that a call's value covers, and the
// segments that are left. It reports false if the value is of no use.
func answeredPart(t Target, err error) (answered Target, left Segments, ok bool) {
	if err == nil {
		return t, Segments{}, true
	}
	lacking, ok := errors.AsType[*missingError](err)
	if !ok {
		return Target{}, t.Segments, false
	}
	answered = t
	left, answered.Segments = t.Segments.split(lacking.segments)
	_, answered.Optional = t.Optional.split(lacking.segments)
	if left.Len() == 0 {
		return answered, left, true
	}
	// A strict group's segments must all be answered for by one server.
	strict := t.origin != nil && t.origin.table.strict
	if strict || answered.Segments.Len() == 0 {
		return Target{}, t.Segments, false
	}
	return answered, left, true
}

// divert moves what it can off an ejected server. The rest is still tried there.
func (r *clusterRun[R]) divert(ctx context.Context, t Target, history attempt) covering[R] {
	history = history.afterDiverting(t.Instance)
	barred := func(instance string) bool {
		return slices.Contains(history.diverted, instance) || r.barred(history, instance)
	}
	targets, left := t.origin.replan(t.Segments, barred, skipEjected)
	if left.Len() > 0 {
		t.Segments = left
		targets = append(targets, t)
	} else {
		targets = t.origin.passOn(t.Optional, targets, barred, skipEjected)
	}
	return r.coverAll(ctx, targets, history)
}

// retry covers segments of t on other replicas, and reports whether it asked any.
func (r *clusterRun[R]) retry(
	ctx context.Context, t Target, segments Segments, history attempt,
) (got covering[R], asked bool) {
	targets, left := r.planRetry(ctx, t, segments, history)
	if len(targets) > 0 {
		got = r.coverAll(ctx, targets, history)
	}
	got.miss(t, left)
	return got, len(targets) > 0
}

// planRetry returns the targets of a retry, for which it has paid, and the segments
// that are in none.
func (r *clusterRun[R]) planRetry(
	ctx context.Context, t Target, segments Segments, history attempt,
) (targets []Target, left Segments) {
	if !r.mayRetry(t, history) || ctx.Err() != nil {
		return nil, segments
	}
	barred := func(instance string) bool { return r.barred(history, instance) }
	targets, left = t.origin.replan(segments, barred, ejectedLast)
	if len(targets) == 0 {
		return nil, segments
	}
	if paid := r.spend(); !paid {
		return nil, segments
	}
	if segments.Len() == t.Segments.Len() { // Else t's answer is kept, and has them.
		targets = t.origin.passOn(t.Optional, targets, barred, ejectedLast)
	}
	return targets, left
}

func (r *clusterRun[R]) mayRetry(t Target, history attempt) bool {
	return t.origin != nil && len(history.asked) <= r.retries
}

func (r *clusterRun[R]) barred(history attempt, instance string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed[instance] || slices.Contains(history.asked, instance)
}

// spend takes one retry from the budget, and reports false if there is none left.
func (r *clusterRun[R]) spend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent++
	return r.spent <= r.budget
}

// call runs the caller's function once, and records what that says of the server.
// However the function ends, call ends the health record and frees the slot.
func (r *clusterRun[R]) call(ctx context.Context, t Target, call health.Call) (value R, err error) {
	outcome := health.Abandoned
	defer func() {
		call.End(outcome)
		r.freeSlot()
	}()
	if ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	began := time.Now()
	limited, cancel := withTimeout(ctx, r.callTimeout)
	defer cancel()
	guard(func() { value, err = r.query(limited, t) }, func(cause error) {
		err = Abort(fmt.Errorf("while querying %s: %w", t.Instance, cause))
		r.breakOff(err)
	})
	err = callback.Readable(err)

	outcome = r.judge(limited, t, err)
	beganNearDeadline := ctx.Err() != nil && time.Since(began) < time.Since(r.started)/4
	if outcome == health.Failed && beganNearDeadline {
		outcome = health.Abandoned // The server had no fair chance.
	}
	return value, err
}

// judge returns what a call's error says of its server. It notes a failure, and
// carries out an [Abort].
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
	r.failures = append(r.failures, Failure{Target: t, Err: err})
	if lacking {
		return health.Answered
	}
	r.failed[t.Instance] = true
	return health.Failed
}

// whyNoAnswer explains a run that has ended with none.
func (r *clusterRun[R]) whyNoAnswer(ctx context.Context) error {
	if len(r.failures) == 0 {
		return context.Cause(ctx)
	}
	first := r.failures[0]
	return fmt.Errorf("%s: %w", first.Target.Instance, first.Err)
}
