// Package rewrite turns a parsed query into the one that servers are sent.
package rewrite

import (
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A Table is what [Bind] needs to know of the table that a query names.
type Table struct {
	// Name is the raw or logical name, after its database if that is not the default.
	Name string
	// Schema is nil if the table has none. Names are then sent as they were written.
	Schema *pinot.Schema
	// ExactCase is whether the cluster tells names apart by their letter case.
	ExactCase bool
	// Log2m is the cluster's default.hyperloglog.log2m, or 0 to leave it to the servers.
	Log2m int
	// BitmapDistinctCount is the cluster's enable.distinct.count.bitmap.override.
	BitmapDistinctCount bool
	// Approximate is the table's useApproximateFunction.
	Approximate bool
	// Overrides is the table's expressionOverrideMap.
	Overrides map[string]string
	// TimestampColumns are those that timestamp indexes derive, such as "$ts$DAY".
	TimestampColumns []string
	// SegmentPartitioned are the columns with the property isSegmentPartitioned.
	SegmentPartitioned []string
}

// Compile does the rewrites that need no table, and checks the query.
func Compile(q *query.Query, now time.Time) (*query.Query, error) { return q, nil }

// Bind fits a compiled query to its table.
func Bind(q *query.Query, t Table) (*query.Query, error) { return q, nil }

// NeverMatches reports whether a bound query's filter is false for every row.
func NeverMatches(q *query.Query) bool { return false }

// Filter returns what a router can use of a bound query's filter.
func Filter(q *query.Query, schema *pinot.Schema) routing.Filter { return routing.Filter{} }

// Columns returns the schema's columns that a bound query uses, sorted.
func Columns(q *query.Query) []string { return nil }

// WithTimeBound returns the query for one half of a hybrid table.
func WithTimeBound(q *query.Query, bound routing.TimeBound) *query.Query { return q }
