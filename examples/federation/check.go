package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/routing"
)

// expectWhole prints a whole answer, and checks it against the sites' records.
// News takes a moment to reach a broker, so it asks again after an answer that
// admits a gap. It never asks again after a wrong one.
func (d *demo) expectWhole(ctx context.Context, req broker.Request, sites ...*site) error {
	var records []logs.Record
	for _, s := range sites {
		records = append(records, s.records...)
	}
	for {
		answer, err := d.broker.Query(ctx, req)
		if err != nil {
			return err
		}
		if !answer.Partial {
			if err := checkRows(answer.Rows, req.Query, records); err != nil {
				return err
			}
			notFresh := func(c broker.Cluster) bool { return c.Status != routing.StatusOK }
			if !slices.ContainsFunc(answer.Clusters, notFresh) {
				printAnswer(d.out, req, answer)
				return nil
			}
		}
		if !pause(ctx) {
			return fmt.Errorf("no whole and fresh answer from %v, missing %v: %w",
				answer.Clusters, answer.Missing, context.Cause(ctx))
		}
	}
}

// awaitWorker waits until the broker gives a server work. The gate opens sooner,
// as the server joins, and a query then would not show that the server can run it.
func (d *demo) awaitWorker(ctx context.Context, cluster, instance string) error {
	req := routing.StageRequest{Request: routing.Request{
		Table:    table,
		Federate: routing.On,
		Require:  []capability.Capability{logserver.QueryLanguage(logs.LatestRevision)},
	}}
	isAwaited := func(w routing.Worker) bool { return w.Instance == instance }
	for {
		plan, err := d.router.RouteStages(ctx, req)
		if err == nil && slices.ContainsFunc(plan.Near(cluster), isAwaited) {
			return nil
		}
		if !pause(ctx) {
			return errors.Join(fmt.Errorf("the broker gives %s no work: %w", instance, context.Cause(ctx)), err)
		}
	}
}

// pause waits a little, and reports false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(20 * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}

// checkRows compares rows with the result of a query that has no filter. It shares
// no counting or merging with the servers and the broker.
func checkRows(rows []logs.Row, q logs.Query, records []logs.Record) error {
	want := map[string]logs.Row{}
	seen := map[[2]string]bool{} // By key and distinct value.
	for _, r := range records {
		row := want[r.Field(q.GroupBy)]
		row.Key = r.Field(q.GroupBy)
		row.Count++
		if pair := [2]string{row.Key, r.Field(q.Distinct)}; q.Distinct != "" && !seen[pair] {
			seen[pair] = true
			row.Distinct++
		}
		want[row.Key] = row
	}
	if len(rows) != len(want) {
		return fmt.Errorf("the answer has %d rows, and the data gives %d", len(rows), len(want))
	}
	for _, row := range rows {
		if expected, ok := want[row.Key]; !ok || row != expected {
			return fmt.Errorf("the answer has %+v, and the data gives %+v", row, expected)
		}
		delete(want, row.Key)
	}
	return nil
}
