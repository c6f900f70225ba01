// Package reduce merges servers' replies into the answer to a query.
package reduce

import (
	"context"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
)

// A Reducer knows what to ask servers for one query, and how to merge their replies.
type Reducer struct {
	server *query.Query
}

// New returns the reducer of a bound query.
func New(q *query.Query, _ *pinot.Schema) (*Reducer, error) {
	return &Reducer{server: q}, nil
}

// ServerQuery returns the query to send to every server.
func (r *Reducer) ServerQuery() *query.Query {
	return r.server
}

// Reduce merges replies to the server query.
func (r *Reducer) Reduce(context.Context, []*datatable.Table, func(bytes int) error) (*query.Table, error) {
	return nil, &query.Unsupported{What: "a merge"}
}

// Literals returns the answer to a query of literals alone.
func Literals(*query.Query) (*query.Table, bool) {
	return nil, false
}
