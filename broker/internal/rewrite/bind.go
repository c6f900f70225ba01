package rewrite

import (
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A Table is what [Bind] needs to know of the table that a query names.
type Table struct {
	// Name is the table's or the logical table's, after its database if that is not
	// the default. It has no type suffix.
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
	// SegmentPartitioned are the columns of which no two segments share a value.
	SegmentPartitioned []string
	// Upsert is whether any of its rows may have been superseded.
	Upsert bool
}

// Bind fits a compiled query to its table. It leaves the table's name as it is.
func Bind(compiled *query.Query, t Table) (*query.Query, error) {
	q := *compiled
	b := binder{table: t, columns: newCatalog(t.Schema, t.ExactCase), nullHandling: q.NullHandling()}
	if t.Schema != nil {
		mapQuery(&q, b.resolveColumns)
		q.Select = b.expandStars(q.Select)
	}
	if b.err != nil {
		return nil, b.err
	}
	mapResults(&q, b.chooseAggregations)
	b.typeAggregations(&q)
	q.Where = b.where(q.Where)
	q.Having = mapClause(q.Having, b.having)
	b.override(&q)
	if b.err != nil {
		return nil, b.err
	}
	avoidOverflow(&q)
	protectNegations(&q)
	if t.Upsert {
		avoidDictionary(&q)
	}
	q.Overrides = timestampHints(&q, t.TimestampColumns)
	return &q, nil
}

// avoidDictionary gives DISTINCT a filter that every row passes. With no filter a
// server lists a column's dictionary, which has the values of superseded rows too.
// A GROUP BY with no aggregation is sent as DISTINCT.
func avoidDictionary(q *query.Query) {
	distinct := q.Select[0].IsCall("distinct") || len(q.GroupBy) > 0
	if distinct && (q.Where == nil || isTruth(q.Where, true)) {
		q.Where = query.Call(isNotNull, query.Ident("$docId"))
	}
}

type binder struct {
	progress
	table        Table
	columns      catalog
	nullHandling bool
}

// NeverMatches reports whether a bound query's filter is false for every row, so
// that no server need be asked.
func NeverMatches(q *query.Query) bool {
	return isTruth(q.Where, false)
}

// WithTimeBound returns a bound query for one half of a hybrid table.
func WithTimeBound(q *query.Query, bound routing.TimeBound) *query.Query {
	comparison := greater
	if bound.Op == "<=" {
		comparison = atMost
	}
	half := *q
	half.Where = conjoin(q.Where,
		query.Call(comparison, query.Ident(bound.Column), query.Lit(query.StringValue(bound.Value))))
	return &half
}
