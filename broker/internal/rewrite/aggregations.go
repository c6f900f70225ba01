package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// chooseAggregations puts in place of each aggregation the variant that its column
// and the settings call for.
func (b *binder) chooseAggregations(e *query.Expr) *query.Expr {
	if len(e.Args) == 0 || !query.IsAggregation(e.Name) {
		return mapArgs(e, b.chooseAggregations)
	}
	if e.Name == "distinctcount" {
		e = b.chooseDistinctCount(e)
	}
	if takesLog2m(e.Name) && len(e.Args) == 1 && b.table.Log2m > 0 {
		e = query.Call(e.Name, e.Args[0], intLiteral(int32(b.table.Log2m)))
	}
	if hasMultiValueVariant(e.Name) && b.columns.column(e.Args[0]).MultiValue {
		e = renamed(e, e.Name+"mv")
	}
	if b.table.Approximate {
		e = approximated(e)
	}
	return e
}

func (b *binder) chooseDistinctCount(e *query.Expr) *query.Expr {
	ofColumn := len(e.Args) == 1 && e.Args[0].Kind == query.Identifier
	switch {
	case ofColumn && slices.Contains(b.table.SegmentPartitioned, e.Args[0].Name):
		return renamed(e, "segmentpartitioneddistinctcount")
	case b.table.BitmapDistinctCount:
		return renamed(e, "distinctcountbitmap")
	}
	return e
}

func takesLog2m(name string) bool {
	name = strings.TrimSuffix(name, "mv")
	return name == "distinctcounthll" || name == "distinctcountrawhll"
}

func hasMultiValueVariant(name string) bool {
	switch name {
	case "count", "sum", "avg", "min", "max", "minmaxrange",
		"distinctcount", "distinctsum", "distinctavg", "distinctcountbitmap",
		"distinctcounthll", "distinctcountrawhll", "distinctcounthllplus", "distinctcountrawhllplus":
		return true
	}
	return false
}

// approximated returns, for an exact count of distinct values or an exact
// percentile, the function that turns to a sketch once there are many values.
func approximated(e *query.Expr) *query.Expr {
	const smartPercentile = "percentilesmarttdigest"
	name := strings.TrimSuffix(e.Name, "mv")
	switch name {
	case "distinctcount":
		return renamed(e, "distinctcountsmarthll")
	case "percentile":
		return renamed(e, smartPercentile)
	}
	rank, err := strconv.ParseInt(strings.TrimPrefix(name, "percentile"), 10, 32) // As in percentile95.
	if err != nil {
		return e
	}
	return query.Call(smartPercentile, append(slices.Clip(e.Args), intLiteral(int32(rank)))...)
}

// typeAggregations follows the option autoRewriteAggregationType. Pinot applies it
// only to an aggregation that is a whole column of the answer, and has no alias.
func (b *binder) typeAggregations(q *query.Query) {
	if !strings.EqualFold(q.Options["autoRewriteAggregationType"], "true") {
		return
	}
	selected := query.ListOf(q.Select)
	q.Select, _ = mapList(q.Select, b.typed)
	q.OrderBy, _ = mapList(q.OrderBy, func(term *query.Expr) *query.Expr {
		if key := sortKey(term); selected.Has(key) {
			return withSortKey(term, b.typed(key))
		}
		return term
	})
}

// typed returns the min, max or sum that keeps the type of its column.
func (b *binder) typed(e *query.Expr) *query.Expr {
	if len(e.Args) != 1 {
		return e
	}
	isExtreme := e.Name == "min" || e.Name == "max"
	isSum := e.Name == "sum"
	switch t := b.columns.columnType(e.Args[0]); {
	case (t == query.Long || t == query.Timestamp) && (isExtreme || isSum):
		return renamed(e, e.Name+"long")
	case (t == query.String || t == query.JSON) && isExtreme:
		return renamed(e, e.Name+"string")
	case (t == query.Int || t == query.Boolean) && isSum:
		return renamed(e, "sumint")
	}
	return e
}
