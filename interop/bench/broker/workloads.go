//go:build interop

package main

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/strand/strand/interop/internal/livepinot"
)

// A workload is one query, sent again and again.
type workload struct {
	name string
	sql  string
	rows int
	// share is its part of a warm-up. Java compiles a method after thousands of calls, which a query of
	// one row needs thousands of queries for.
	share int
}

var count = workload{name: "count", sql: "SELECT count(*) FROM wide", rows: 1, share: 3}

var workloads = []workload{
	count,
	{
		name: "groups",
		sql: "SELECT userName, count(*), sum(price) FROM wide GROUP BY userName " +
			"ORDER BY sum(price) DESC, userName LIMIT 10000",
		rows:  10_000,
		share: 1,
	},
	{
		name:  "sorted",
		sql:   "SELECT id, userName, service, qty, price FROM wide ORDER BY price DESC, id LIMIT 10000",
		rows:  10_000,
		share: 1,
	},
}

func chooseWorkloads(list string) ([]workload, error) {
	var chosen []workload
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("no query is named %q", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// compare requires that both brokers ask both servers, and themselves give the same answer.
func (w workload) compare(ctx context.Context, ours, theirs string) error {
	var tables []*livepinot.ResultTable
	for _, broker := range []string{ours, theirs} {
		reply, err := livepinot.Ask(ctx, broker, w.sql)
		if err != nil {
			return err
		}
		whole := !reply.PartialResult && reply.ResultTable != nil && len(reply.ResultTable.Rows) == w.rows
		if !whole || reply.ForwardedTo != "" || reply.NumServersResponded != 2 {
			return fmt.Errorf("%s at %s gave a reply that ends in %s", w.name, broker, ending(reply.Body))
		}
		tables = append(tables, reply.ResultTable)
	}
	if !reflect.DeepEqual(tables[0], tables[1]) {
		return fmt.Errorf("the brokers' answers differ for %s", w.sql)
	}
	return nil
}

// send only searches the reply. Decoding it would take more of the machine than answering it.
func (w workload) send(ctx context.Context, broker string) error {
	body, err := livepinot.AskRaw(ctx, broker, w.sql)
	if err != nil {
		return err
	}
	whole := bytes.Contains(body, []byte(`"partialResult":false`))
	if !whole || !bytes.Contains(body, fmt.Appendf(nil, `"numRowsResultSet":%d,`, w.rows)) {
		return fmt.Errorf("%s at %s gave a reply that ends in %s", w.name, broker, ending(body))
	}
	return nil
}

func ending(body []byte) []byte { return body[max(0, len(body)-2000):] }
