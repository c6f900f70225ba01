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

// errOnlyExceptions means that the answer's exceptions are all that there is to say.
var errOnlyExceptions = errors.New("no answer")

// gather asks the servers, and returns their replies, which cover each segment at
// most once. What they lack goes into the answer's exceptions.
func (r *run) gather(ctx context.Context, t table, req routing.Request, q *query.Query) ([]*datatable.Table, error) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline(t))
	defer cancel()
	// Even a query that asks no server must pass the schema check and the gate.
	plan, err := r.broker.router.Route(ctx, req)
	if err != nil {
		return nil, err
	}
	if rewrite.NeverMatches(q) {
		r.answer.record(&gathered{Coverage: routing.Coverage{Clusters: plan.Clusters}}, r.federated)
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("before any server was asked: %w", err)
	}

	result, err := r.scatter(ctx, t, plan, q)
	lostInFlight := len(result.Unavailable) > len(plan.Unavailable)
	if lostInFlight && (err == nil || errors.Is(err, helix.ErrUnavailable)) {
		if newer := r.newerPlan(ctx, req, plan); newer != nil {
			if again, failure := r.scatter(ctx, t, newer, q); failure == nil && !again.Partial() {
				result, err = again, nil
			}
		}
	}
	// A cluster without which there is no answer is named by the result itself.
	clusterLost := errors.Is(err, helix.ErrUnavailable)
	if err != nil && !clusterLost {
		return nil, err
	}
	r.answer.record(result, r.federated)
	nobodyAnswered := len(result.Answers) == 0 && len(result.Unavailable) > 0
	if clusterLost || nobodyAnswered {
		return nil, errOnlyExceptions
	}
	replies := make([]*datatable.Table, len(result.Answers))
	for i, answered := range result.Answers {
		replies[i] = answered.Value
	}
	return replies, nil
}

// catchUp is the time that a router is given to hear of what servers have done already.
const catchUp = 100 * time.Millisecond

// newerPlan returns a plan with other targets than one that fell short, or nil if the
// router has none. A segment may have been committed, deleted or replaced during the
// query, and a retry within the old plan cannot follow that.
func (r *run) newerPlan(ctx context.Context, req routing.Request, old *routing.Plan) *routing.Plan {
	tried := slices.Collect(old.Targets.All())
	for _, pause := range []time.Duration{0, catchUp} {
		if concur.Sleep(ctx, pause) != nil {
			return nil
		}
		// The request has the same id, so its plan differs only if the cluster has changed.
		plan, err := r.broker.router.Route(ctx, req)
		if err == nil && !slices.EqualFunc(slices.Collect(plan.Targets.All()), tried, sameWork) {
			return plan
		}
	}
	return nil
}

func sameWork(a, b routing.Target) bool {
	return a.Server == b.Server && a.Table == b.Table && slices.Equal(a.Segments.Names(), b.Segments.Names())
}

type gathered = routing.Result[*datatable.Table]

func (r *run) scatter(ctx context.Context, t table, plan *routing.Plan, q *query.Query) (*gathered, error) {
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
