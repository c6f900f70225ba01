// Package reduce merges servers' replies into the answer to a query.
//
// The answer does not depend on how the rows are spread over servers. To that
// end servers are not sent the query as it was written, but the one that
// [Reducer.ServerQuery] returns.
package reduce

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/pinot"
)

// A Reducer knows what to ask servers for one query, and how to merge their
// replies. It is safe for concurrent use.
type Reducer struct {
	plan   plan
	server *query.Query
}

// A plan is the way of reducing one kind of query.
type plan interface {
	// ask changes a copy of the query into what servers are sent.
	ask(server *query.Query)
	reduce(replies []*datatable.Table, m *meter) (*query.Table, error)
}

// New returns the reducer of a bound query. The error is a [*query.Unsupported]
// if the query has an aggregation that cannot be merged here, or a function
// around one that cannot be evaluated. The schema may be nil.
func New(q *query.Query, schema *pinot.Schema) (*Reducer, error) {
	p, err := newPlan(readClauses(q), schema)
	if err != nil {
		return nil, err
	}
	server := *q
	server.Options = mergeableOptions(q.Options)
	p.ask(&server)
	return &Reducer{plan: p, server: rewrite.GuardFilters(&server)}, nil
}

func newPlan(c clauses, schema *pinot.Schema) (plan, error) {
	if slices.ContainsFunc(c.outputs, output.isStar) {
		return nil, &query.Unsupported{What: "* on a table that has no schema"}
	}
	if c.makesGroups() {
		return newGrouping(c, schema)
	}
	return newSelection(c, schema), nil
}

// mergeableOptions returns a copy without the options that make a server finish
// its aggregations itself. Those cannot be merged with the reply to a retry, or
// with one from another cluster.
func mergeableOptions(options map[string]string) map[string]string {
	kept := make(map[string]string, len(options))
	maps.Copy(kept, options)
	delete(kept, "serverReturnFinalResult")
	delete(kept, "serverReturnFinalResultKeyUnpartitioned")
	return kept
}

// ServerQuery returns the query to send to every server.
func (r *Reducer) ServerQuery() *query.Query {
	return r.server
}

// Reduce merges replies to the server query. It passes over those that have no
// columns, which report a failure, and with no others gives the answer over no
// rows. The answer's text points into the replies.
//
// Memory that grows with the data is first asked of reserve, in batches, and an
// error of its own or of ctx is returned as it is. A [*query.Unsupported] means
// that a reply holds something that only a Java broker can merge.
func (r *Reducer) Reduce(
	ctx context.Context, replies []*datatable.Table, reserve func(bytes int) error,
) (*query.Table, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r.plan.reduce(replies, &meter{ctx: ctx, reserve: reserve})
}
