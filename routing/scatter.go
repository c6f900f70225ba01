package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Result is what [Scatter] gathered. Its coverage names all that is missing,
// whether the plan left it out or no server answered for it.
type Result[R any] struct {
	// Answers cover disjoint segments, and are sorted like a plan's targets.
	Answers []Answer[R] `json:"answers"`
	// Failures has the calls that failed, even if a retry made up for them.
	Failures []Failure `json:"failures,omitempty"`
	Coverage
}

// An Answer is one call's value. Its target has just the segments that the value
// covers.
type Answer[R any] struct {
	Target Target `json:"target"`
	Value  R      `json:"value"`
}

// A Failure is one call's error.
type Failure struct {
	Target Target
	Err    error
}

// SegmentsMissing is the error that a target's function returns, beside a value
// that covers all the other segments, when the server lacks some. Scatter keeps
// the value and asks other replicas for those named. It is not held against the
// server.
func SegmentsMissing(names ...string) error { return &missingError{NewSegments(names...)} }

type missingError struct{ segments Segments }

func (e *missingError) Error() string {
	if e.segments.Len() == 1 {
		return "the server lacks segment " + e.segments.At(0)
	}
	return fmt.Sprintf("the server lacks %d segments", e.segments.Len())
}

// Abort marks an error as the query's fault and not the server's. Scatter then
// retries nothing, ejects nobody, and returns the error.
func Abort(err error) error { return &abortError{err} }

type abortError struct{ err error }

func (e *abortError) Error() string { return fmt.Sprint(e.err) }
func (e *abortError) Unwrap() error { return e.err }

// Scatter calls query for each of a plan's targets, side by side, and gathers
// the answers. It gives the segments of a failed or slow call to other replicas
// in the same cluster that pass the same gate, and uses each segment's answer
// once. It ejects a server that fails or times out, until one probe succeeds.
//
// Query must return soon after its context ends, since Scatter waits for every
// call. Values may be discarded, so query should do nothing but fetch. A panic
// in it counts as an [Abort].
//
// A deadline yields a partial result. There is an error, beside what was
// gathered, if ctx is cancelled, if no cluster or a required one did not answer,
// or if the request was strict and anything is missing.
func Scatter[R any](ctx context.Context, plan *Plan, query func(context.Context, Target) (R, error), opts ...ScatterOption) (*Result[R], error) {
	config, err := newScatterConfig(plan, opts)
	if err != nil {
		return &Result[R]{}, fmt.Errorf("scatter: %w", err)
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scatter[R]{scatterConfig: config, query: query, abort: abort}
	result := s.run(running, plan)

	if errors.Is(running.Err(), context.Canceled) {
		err = context.Cause(running)
	} else {
		err = result.verdict(plan)
	}
	if err != nil {
		return result, fmt.Errorf("scatter: %w", err)
	}
	return result, nil
}

type scatter[R any] struct {
	scatterConfig
	query func(context.Context, Target) (R, error)
	abort context.CancelCauseFunc
}

func (s *scatter[R]) run(ctx context.Context, plan *Plan) *Result[R] {
	for _, member := range plan.members {
		if member.Pin != nil {
			defer member.Pin()()
		}
	}
	clusters := plan.clusters()
	parts := make([]*Result[R], len(clusters))
	inParallel(len(clusters), func(i int) { parts[i] = s.runWithCopies(ctx, plan, plan.member(clusters[i])) })

	// A copy that the plan lists as idle may since have been asked. Its status
	// from the fail-over then comes first, and is the one kept.
	slices.SortStableFunc(parts, func(a, b *Result[R]) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
	result := &Result[R]{}
	for _, part := range parts {
		result.Answers = append(result.Answers, part.Answers...)
		result.Failures = append(result.Failures, part.Failures...)
		result.add(&part.Coverage)
	}
	result.Pruned = plan.Pruned
	result.sort()
	for i, idle := range result.Clusters { // One that stayed idle now stands by for the winner.
		if j := slices.IndexFunc(result.Clusters, func(s ClusterStatus) bool { return s.Name == idle.ReplacedBy }); j >= 0 {
			result.Clusters[i].ReplacedBy = cmp.Or(result.Clusters[j].ReplacedBy, idle.ReplacedBy)
		}
	}
	slices.SortStableFunc(result.Answers, func(a, b Answer[R]) int { return compareTargets(a.Target, b.Target) })
	slices.SortStableFunc(result.Failures, func(a, b Failure) int { return compareTargets(a.Target, b.Target) })
	return result
}

// runWithCopies never mixes two copies' answers, since the same rows may lie in
// segments of different names.
func (s *scatter[R]) runWithCopies(ctx context.Context, plan *Plan, member *Member) *Result[R] {
	own := s.runCluster(ctx, plan, member)
	if member.Failover == nil || !own.Partial() || ctx.Err() != nil {
		return own
	}
	next, err := member.Failover(ctx)
	if err != nil {
		own.Failures = append(own.Failures, Failure{Target{Server: Server{Cluster: member.Name}}, fmt.Errorf("fail over: %w", err)})
		return own
	}
	best, other := own, s.run(ctx, next)
	if other.betterThan(own) {
		best, other = other, own
	}
	winner := member.Name
	if i := slices.IndexFunc(best.Clusters, ClusterStatus.answered); i >= 0 {
		winner = best.Clusters[i].Name
	} else if best == own && len(own.Answers) == 0 {
		winner = ""
	}
	for _, status := range other.Clusters {
		status.ReplacedBy = winner
		best.Clusters = append(best.Clusters, status)
	}
	best.Failures = append(best.Failures, other.Failures...)
	return best
}

func (s ClusterStatus) answered() bool { return s.Status != StatusUnavailable && s.ReplacedBy == "" }

func (r *Result[R]) betterThan(other *Result[R]) bool {
	switch {
	case !r.Partial():
		return true
	case len(r.Answers) == 0 || len(other.Answers) == 0:
		return len(r.Answers) > 0
	}
	return cmp.Or(cmp.Compare(len(r.Disabled), len(other.Disabled)), cmp.Compare(len(r.Unavailable), len(other.Unavailable))) < 0
}

func (s *scatter[R]) runCluster(ctx context.Context, plan *Plan, member *Member) *Result[R] {
	timeout := cmp.Or(s.clusterTimeout, member.Timeout)
	if deadline, ok := ctx.Deadline(); ok && timeout == 0 && member.Failover != nil {
		timeout = time.Until(deadline) / 2 // Leave time for the copy.
	}
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()

	run := newClusterRun(s)
	got := run.coverAll(ctx, plan.Targets.in(member.Name), attempt{})

	result := &Result[R]{Answers: got.answers, Failures: run.failures, Coverage: plan.of(member.Name)}
	result.Unavailable = append(result.Unavailable, got.missing...)
	if len(result.Clusters) == 0 {
		result.Clusters = []ClusterStatus{{Name: member.Name, Status: StatusOK}}
	}
	if len(got.answers) == 0 && len(got.missing) > 0 {
		status := &result.Clusters[0]
		status.Status, status.Err = StatusUnavailable, context.Cause(ctx)
		if len(run.failures) > 0 {
			status.Err = fmt.Errorf("%s: %w", run.failures[0].Target.Instance, run.failures[0].Err)
		}
	}
	for _, h := range member.hooks {
		if h.Scattered != nil {
			h.Scattered(member.Name, result.Partial(), len(run.failures))
		}
	}
	return result
}

func (r *Result[R]) verdict(plan *Plan) error {
	if plan.strict {
		return r.Check()
	}
	nothing := len(r.Answers) == 0 && plan.Targets.Len() > 0 || !slices.ContainsFunc(r.Clusters, ClusterStatus.answered)
	for _, status := range r.Clusters {
		if status.missing() && (nothing || plan.member(status.Name).Required) {
			return status.unavailable()
		}
	}
	return nil
}

func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d)
}

// inParallel calls f for 0 to n-1, the last on the caller's goroutine.
func inParallel(n int, f func(i int)) {
	if n == 0 {
		return
	}
	var others sync.WaitGroup
	for i := range n - 1 {
		others.Go(func() { f(i) })
	}
	f(n - 1)
	others.Wait()
}
