package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Scatter calls query for each of a plan's targets, side by side, and gathers
// the answers. It gives the segments of a failed or slow call to other replicas
// in the same cluster that pass the same gate, and uses each segment's answer
// once. It ejects a server that fails or times out, until one probe succeeds.
//
// Query must return soon after its context ends, since Scatter waits for every
// call. Values may be discarded, so query should do nothing but fetch. If it
// panics or calls [runtime.Goexit], that counts as an [Abort]. So does the same in
// a selector that chooses a retry, or in any other function that Scatter calls.
//
// A deadline yields a partial result. There is an error, beside what was
// gathered, if ctx is cancelled, if no cluster or a required one did not answer,
// or if the request was strict and anything is missing.
func Scatter[R any](
	ctx context.Context,
	plan *Plan,
	query func(context.Context, Target) (R, error),
	opts ...ScatterOption,
) (*Result[R], error) {
	config, err := newScatterConfig(plan, opts)
	if err != nil {
		return &Result[R]{}, fmt.Errorf("scatter: %w", err)
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scatter[R]{scatterConfig: config, query: query, abort: abort}
	result := s.run(running, plan)

	switch broken := s.broken.Load(); {
	case broken != nil:
		err = *broken
	case errors.Is(running.Err(), context.Canceled):
		err = context.Cause(running)
	default:
		err = result.verdict(plan)
	}
	if err != nil {
		return result, fmt.Errorf("scatter: %w", err)
	}
	return result, nil
}

// A scatter is one call of [Scatter].
type scatter[R any] struct {
	scatterConfig
	query func(context.Context, Target) (R, error)
	// abort ends the context of every call.
	abort context.CancelCauseFunc
	// broken has the error of the first function of the user's that did not return.
	// The context cannot carry it, since that may have ended already.
	broken atomic.Pointer[error]
}

// breakOff ends the scatter because a function of the user's did not return.
func (s *scatter[R]) breakOff(err error) {
	s.broken.CompareAndSwap(nil, &err)
	s.abort(err)
}

// inParallel calls f for 0 to n-1, and waits. A call may end without returning, so
// none runs on the caller's goroutine, which has to account for what it left undone.
func (s *scatter[R]) inParallel(n int, f func(i int)) {
	var calls sync.WaitGroup
	calls.Add(n)
	for i := range n {
		go func() {
			defer calls.Done()
			guard(func() { f(i) }, s.breakOff)
		}()
	}
	calls.Wait()
}

// run covers each cluster of a plan on its own.
func (s *scatter[R]) run(ctx context.Context, plan *Plan) *Result[R] {
	for _, member := range plan.members {
		if member.Pin != nil {
			release := member.Pin()
			defer release()
		}
	}
	clusters := plan.clusters()
	parts := make([]*Result[R], len(clusters))
	s.inParallel(len(clusters), func(i int) { parts[i] = s.runWithCopies(ctx, plan, plan.member(clusters[i])) })
	for i, cluster := range clusters {
		if parts[i] == nil { // Its goroutine broke off.
			parts[i] = &Result[R]{Coverage: plan.of(cluster)}
			parts[i].Clusters = []ClusterStatus{{Name: cluster, Status: StatusUnavailable, Err: context.Cause(ctx)}}
		}
	}
	result := mergeResults(parts)
	result.Pruned = plan.Pruned
	return result
}

// runWithCopies fails over if a cluster's answer is partial. It never mixes two
// copies' answers, since the same rows may lie in segments of different names.
func (s *scatter[R]) runWithCopies(ctx context.Context, plan *Plan, member *Member) *Result[R] {
	own := s.runCluster(ctx, plan, member)
	if member.Failover == nil || !own.Partial() || ctx.Err() != nil {
		return own
	}
	next, err := member.Failover(ctx)
	if err != nil {
		own.Failures = append(own.Failures, Failure{
			Target: Target{Server: Server{Cluster: member.Name}},
			Err:    fmt.Errorf("fail over: %w", err),
		})
		return own
	}
	kept := own
	dropped := s.run(ctx, next)
	if dropped.betterThan(kept) {
		kept, dropped = dropped, kept
	}

	winner := member.Name
	if i := slices.IndexFunc(kept.Clusters, ClusterStatus.answered); i >= 0 {
		winner = kept.Clusters[i].Name
	} else if kept == own && len(own.Answers) == 0 {
		winner = "" // Nobody answered, so nobody is replaced.
	}
	for _, status := range dropped.Clusters {
		status.ReplacedBy = winner
		kept.Clusters = append(kept.Clusters, status)
	}
	kept.Failures = append(kept.Failures, dropped.Failures...)
	return kept
}

func (s *scatter[R]) runCluster(ctx context.Context, plan *Plan, member *Member) *Result[R] {
	ctx, cancel := withTimeout(ctx, s.timeoutOf(ctx, member))
	defer cancel()

	run := newClusterRun(s)
	got := run.coverAll(ctx, plan.Targets.in(member.Name), attempt{})

	result := &Result[R]{Answers: got.answers, Failures: run.failures, Coverage: plan.of(member.Name)}
	result.Unavailable = append(result.Unavailable, got.missing...)
	if len(result.Clusters) == 0 {
		result.Clusters = []ClusterStatus{{Name: member.Name, Status: StatusOK}}
	}
	if len(got.answers) == 0 && len(got.missing) > 0 {
		result.Clusters[0].Status = StatusUnavailable
		result.Clusters[0].Err = run.whyNoAnswer(ctx)
	}
	if member.hooks != nil { // A plan that was written by hand has no router.
		member.hooks.scattered(member.Name, result.Partial(), len(run.failures))
	}
	return result
}

// timeoutOf returns a cluster's own timeout, or 0.
func (s *scatter[R]) timeoutOf(ctx context.Context, member *Member) time.Duration {
	if timeout := cmp.Or(s.clusterTimeout, member.Timeout); timeout != 0 {
		return timeout
	}
	if deadline, ok := ctx.Deadline(); ok && member.Failover != nil {
		return time.Until(deadline) / 2 // Leave time for the copy.
	}
	return 0
}

// withTimeout takes 0 for no timeout.
func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d)
}
