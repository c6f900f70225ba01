package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/routing"
)

// queryInStages has the leaves scan and split their groups by key, and the
// intermediate workers each gather and finish one part, from every cluster.
func (b *Broker) queryInStages(ctx context.Context, req Request) (*Answer, error) {
	plan, err := b.Router.RouteStages(ctx, routing.StageRequest{Request: req.routing()})
	if err != nil {
		return nil, err
	}
	parts := len(plan.Intermediate)

	scanning := ctx
	if deadline, ok := ctx.Deadline(); ok { // Leave time for the second stage.
		var cancel context.CancelFunc
		scanning, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	scanInParts := func(ctx context.Context, t routing.Target) (logserver.Scan, error) {
		return b.Servers.Scan(ctx, t, req.Query, parts)
	}
	scans, err := routing.Scatter(scanning, plan.Leaves[0].Plan, scanInParts)
	if err != nil {
		return nil, err
	}
	answer := newAnswer([]logs.Row{}, scans)
	if len(scans.Answers) == 0 {
		return answer, nil // No segment can match.
	}

	var sources []logserver.Source
	for _, scan := range scans.Answers {
		sources = append(sources, logserver.Source{Addr: scan.Target.Address(), Ticket: scan.Value.Ticket})
	}
	rows := make([][]logs.Row, parts)
	reductions, ctx := errgroup.WithContext(ctx)
	for part, worker := range plan.Intermediate {
		server := orStandIn(worker, scans)
		answer.Workers = append(answer.Workers, server.Cluster+"/"+server.Instance)
		reductions.Go(func() (err error) {
			rows[part], err = b.Servers.Reduce(ctx, server, sources, part)
			return err
		})
	}
	// A lost part is a share of every segment, which no partial answer could name.
	if err := reductions.Wait(); err != nil {
		return nil, fmt.Errorf("shuffle: %w", err)
	}
	answer.Rows = append(answer.Rows, slices.Concat(rows...)...)
	slices.SortFunc(answer.Rows, logs.CompareRows)
	answer.Workers = slices.Compact(slices.Sorted(slices.Values(answer.Workers)))
	return answer, nil
}

// orStandIn returns a worker's server if it answered in the first stage, and else
// one that did. A server that has just died is still in the plan, and one that was
// given no segment has had no chance to show it.
func orStandIn(w routing.Worker, scans *routing.Result[logserver.Scan]) routing.Server {
	fromWorker := func(a routing.Answer[logserver.Scan]) bool { return a.Target.Server == w.Server }
	if slices.ContainsFunc(scans.Answers, fromWorker) {
		return w.Server
	}
	return scans.Answers[w.ID%len(scans.Answers)].Target.Server
}
