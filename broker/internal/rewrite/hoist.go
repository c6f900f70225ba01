package rewrite

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// hoistArithmetic moves a constant out of a selected sum, avg, min or max, so that
// sum(x+2) becomes add(sum(x), mult(2, count(x))). As in Pinot, that is also the
// column's name, and an aggregation with an alias stays as it is.
func hoistArithmetic(e *query.Expr) *query.Expr {
	switch e.Name {
	case "sum", "avg", "min", "max":
	default:
		return e
	}
	if len(e.Args) != 1 || len(e.Args[0].Args) != 2 {
		return e
	}
	arithmetic := e.Args[0]
	column, constant := arithmetic.Args[0], arithmetic.Args[1]
	constantFirst := isLiteral(column)
	if constantFirst {
		column, constant = constant, column
	}
	if column.Kind != query.Identifier || !isPrimitiveNumber(constant.Value.Type()) {
		return e
	}

	same := query.Call(e.Name, column)
	ofNegated := query.Call(oppositeExtreme(e.Name), column)
	offset := constant
	if e.Name == "sum" {
		offset = query.Call("mult", constant, query.Call("count", column))
	}
	switch arithmetic.Name {
	case "plus", "add":
		return query.Call("add", same, offset)
	case "minus", "sub":
		if constantFirst {
			return query.Call("sub", offset, ofNegated)
		}
		return query.Call("sub", same, offset)
	case "times", "mult", "mul", "multiply":
		if isNegative(constant.Value) {
			return query.Call("mult", ofNegated, constant)
		}
		return query.Call("mult", same, constant)
	}
	return e
}

// avoidOverflow has the constant of a hoisted sum multiplied as a DOUBLE. As LONGs,
// the product in sum(ts - 1700000000000) wraps around after six million rows. An
// alias keeps the column's name, so this must follow all that can change the name.
func avoidOverflow(q *query.Query) {
	q.Select, _ = mapList(q.Select, func(e *query.Expr) *query.Expr {
		if widened := widenOffset(e); widened != e {
			return query.Call("as", widened, query.Ident(e.Label()))
		}
		return e
	})
	q.OrderBy, _ = mapList(q.OrderBy, func(term *query.Expr) *query.Expr {
		if widened := widenOffset(sortKey(term)); widened != sortKey(term) {
			return withSortKey(term, widened)
		}
		return term
	})
}

func widenOffset(e *query.Expr) *query.Expr {
	isSum := func(e *query.Expr) bool { return e.IsCall("sum") || e.IsCall("summv") }
	if e.Name != "add" && e.Name != "sub" || !slices.ContainsFunc(e.Args, isSum) {
		return e
	}
	return mapArgs(e, func(offset *query.Expr) *query.Expr {
		if offset.Name != "mult" || len(offset.Args) != 2 || !isWhole(offset.Args[0].Value.Type()) {
			return offset
		}
		constant := query.DoubleValue(float64(offset.Args[0].Value.Int()))
		return query.Call("mult", query.Lit(constant), offset.Args[1])
	})
}

// oppositeExtreme swaps min and max, and leaves other aggregations as they are.
func oppositeExtreme(name string) string {
	switch name {
	case "min":
		return "max"
	case "max":
		return "min"
	}
	return name
}

func isNegative(number query.Value) bool {
	if number.Type().IsFloating() {
		return number.Float() < 0
	}
	return number.Int() < 0
}

// aggregateElements turns sum(arraysum(x)) into summv(x), and likewise min and max.
func aggregateElements(e *query.Expr) *query.Expr {
	switch e.Name {
	case "sum", "min", "max":
		if len(e.Args) == 1 && e.Args[0].IsCall("array"+e.Name) {
			return renamed(e.Args[0], e.Name+"mv")
		}
		return e
	}
	return mapArgs(e, aggregateElements)
}
