package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/routing"
)

// gather asks the servers, and returns their replies, which cover each segment at
// most once. What they lack goes into the answer's exceptions. The list is nil, and
// not just empty, if those are all that there is to say.
func (r *run) gather(ctx context.Context, t table, req routing.Request, q *query.Query) ([]*datatable.Table, error) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline(t))
	defer cancel()
	result, err := r.scatter(ctx, t, req, q)
	if result != nil && planWasOutdated(result) && concur.Sleep(ctx, catchUp) == nil {
		r.memory.release()
		result, err = r.scatter(ctx, t, req, q)
	}
	// A cluster without which there is no answer is named by the result itself.
	clusterLost := result != nil && errors.Is(err, helix.ErrUnavailable)
	if err != nil && !clusterLost {
		return nil, err
	}
	r.answer.record(result, r.federated)
	nobodyAnswered := len(result.Answers) == 0 && len(result.Unavailable) > 0
	if clusterLost || nobodyAnswered {
		return nil, nil
	}
	replies := make([]*datatable.Table, len(result.Answers))
	for i, answered := range result.Answers {
		replies[i] = answered.Value
	}
	return replies, nil
}

// catchUp is the time that a router is given to hear of what servers have done already.
const catchUp = 100 * time.Millisecond

// planWasOutdated reports that no replica had some segment. It may have been deleted
// or replaced meanwhile, and only a new plan has the segments that replace it.
func planWasOutdated(result *gathered) bool {
	lacked := func(failure routing.Failure) bool {
		return query.Code(exceptionOfCall(failure).Code) == query.SegmentsMissing
	}
	return result.Partial() && slices.ContainsFunc(result.Failures, lacked)
}

type gathered = routing.Result[*datatable.Table]

// scatter plans a query and runs the plan. The result is nil if there was no plan.
func (r *run) scatter(ctx context.Context, t table, req routing.Request, q *query.Query) (*gathered, error) {
	// Even a query that asks no server must pass the schema check and the gate.
	plan, err := r.broker.router.Route(ctx, req)
	if err != nil {
		return nil, err
	}
	if rewrite.NeverMatches(q) {
		return &gathered{Coverage: routing.Coverage{Clusters: plan.Clusters}}, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("before any server was asked: %w", err)
	}
	call := serverCall{run: r, table: t, query: q, servers: plan.Targets.Len()}
	result, err := routing.Scatter(ctx, plan, call.ask, r.broker.scatter...)
	for _, failure := range result.Failures {
		r.broker.log.Debug("a server failed a query",
			zap.Int64("request", r.id),
			zap.String("cluster", failure.Target.Cluster),
			zap.String("instance", failure.Target.Instance),
			zap.Int("code", exceptionOfCall(failure).Code),
		)
	}
	return result, err
}

// record notes who was asked, what work they did, and what is missing.
func (a *answer) record(result *gathered, federated bool) {
	a.exceptions = shortfall(&result.Coverage, result.Failures, federated)
	notOK := func(s routing.ClusterStatus) bool { return s.Status != routing.StatusOK }
	if federated || slices.ContainsFunc(result.Clusters, notOK) {
		a.clusters = result.Clusters
	}
	a.prunedByBroker = result.Pruned
	a.serversResponded = len(result.Answers)
	a.serversQueried = len(result.Answers)
	if result.Partial() {
		// Clients such as pinotdb take a server that did not respond for a partial
		// answer, so a failure counts only if no retry made up for it.
		a.serversQueried += len(result.Failures)
	}
	for i := range result.Answers {
		target, reply := &result.Answers[i].Target, result.Answers[i].Value
		a.half(target.Table).Add(reply.Stats)
		if !slices.Contains(a.pools, target.Pool) {
			a.pools = append(a.pools, target.Pool)
		}
		if reply.Trace != "" {
			if a.traces == nil {
				a.traces = map[string]string{}
			}
			a.traces[target.Cluster+"/"+target.Instance+"/"+target.Table] = reply.Trace
		}
	}
}
