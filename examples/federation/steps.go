package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/routing"
)

const table = "logs"

var (
	local     = broker.Request{Table: table, Query: logs.Query{GroupBy: "level"}}
	federated = broker.Request{Table: table, Query: logs.Query{GroupBy: "level"}, Federate: true}
	// Counting distinct values takes revision 2 of the query language.
	distinct = broker.Request{
		Table:    table,
		Query:    logs.Query{GroupBy: "service", Distinct: "message"},
		Federate: true,
		Shuffle:  true,
	}
)

func (d *demo) runSteps(ctx context.Context) error {
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Count lines by level, on the primary alone", d.queryPrimary},
		{"The same query, federated", d.queryBoth},
		{"Count distinct messages by service, which needs a newer build", d.meetOldServer},
		{"Restart that server as the new build, and ask the same broker again", d.upgrade},
		{"Lose the secondary, and count lines by level", d.loseSecondary},
		{"Get the secondary back", d.regainSecondary},
	} {
		fmt.Fprintf(d.out, "\n%d. %s\n", i+1, step.title)
		if err := d.bounded(ctx, step.run); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	fmt.Fprintln(d.out, "\nAll six steps agree with the data.")
	return nil
}

func (d *demo) queryPrimary(ctx context.Context) error {
	return d.expectWhole(ctx, local, d.east)
}

func (d *demo) queryBoth(ctx context.Context) error {
	return d.expectWhole(ctx, federated, d.east, d.west)
}

func (d *demo) meetOldServer(ctx context.Context) error {
	_, err := d.broker.Query(ctx, distinct)
	unmet, ok := errors.AsType[*capability.UnmetError](err)
	if !ok {
		return errors.Join(errors.New("the gate did not refuse the query"), err)
	}
	printRefusal(d.out, unmet)
	if b := unmet.Blockers; len(b) != 1 || b[0].Cluster != d.west.alias || b[0].Instance != oldServer {
		return fmt.Errorf("the refusal should name %s of %s alone", oldServer, d.west.alias)
	}
	return nil
}

func (d *demo) upgrade(ctx context.Context) error {
	if err := d.west.restartServer(ctx, oldServer, logs.LatestRevision); err != nil {
		return err
	}
	if err := d.awaitWorker(ctx, d.west.alias, oldServer); err != nil {
		return err
	}
	return d.expectWhole(ctx, distinct, d.east, d.west)
}

// A cluster that has lost only its ZooKeeper is still queried, by the broker's
// last view of it. To be lost, its servers must be out of reach too.
func (d *demo) loseSecondary(ctx context.Context) error {
	d.westLine.cut()
	answer, err := d.broker.Query(ctx, federated)
	if err != nil {
		return err
	}
	printAnswer(d.out, federated, answer)
	named := slices.ContainsFunc(answer.Clusters, func(c broker.Cluster) bool {
		return c.Name == d.west.alias && c.Status == routing.StatusUnavailable
	})
	if !answer.Partial || !named {
		return fmt.Errorf("the answer should be partial, and name %s as unavailable", d.west.alias)
	}
	return checkRows(answer.Rows, federated.Query, d.east.records)
}

func (d *demo) regainSecondary(ctx context.Context) error {
	d.westLine.restore()
	return d.expectWhole(ctx, federated, d.east, d.west)
}
