package rewrite

import (
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// Filter returns what a router can use of a bound query's WHERE clause. Any part
// for which a router could judge a row otherwise than a server is left unknown.
func Filter(q *query.Query, schema *pinot.Schema) routing.Filter {
	if q.Where == nil {
		return routing.Filter{}
	}
	columns := newCatalog(schema, true)
	f := routingFilter(q.Where, &columns)
	if len(f.Columns()) == 0 { // It says nothing, or is past the router's limits.
		return routing.Filter{}
	}
	return f
}

func routingFilter(e *query.Expr, columns *catalog) routing.Filter {
	if !isCondition(e) {
		return routing.Filter{}
	}
	if !isConnective(e) {
		return newPrunedColumn(columns.column(e.Args[0])).filter(e)
	}
	operands := make([]routing.Filter, len(e.Args))
	for i, arg := range e.Args {
		operands[i] = routingFilter(arg, columns)
	}
	switch e.Name {
	case and:
		return routing.And(operands...)
	case or:
		return routing.Or(operands...)
	}
	return routing.Not(operands[0])
}

// A prunedColumn writes a column's predicates for a router, which may hash a value's
// text to find its partition, or read it as a time.
type prunedColumn struct {
	name string
	// dataType is Unknown if nothing of the column can be used.
	dataType query.Type
	// isTime is set for a time column. The router knows which of its values prune.
	isTime bool
}

func newPrunedColumn(column pinot.Column) prunedColumn {
	dataType := singleType(column)
	// How a fraction is written depends on the version of Java that made the segment.
	if dataType.IsFloating() || isVirtual(column.Name) {
		return prunedColumn{}
	}
	return prunedColumn{name: column.Name, dataType: dataType, isTime: column.Format != ""}
}

func (c prunedColumn) filter(predicate *query.Expr) routing.Filter {
	switch predicate.Name {
	case equals, in:
		return c.among(predicate.Args[1:])
	case notEquals, notIn:
		if c.isTime {
			return routing.Not(c.among(predicate.Args[1:]))
		}
	}
	s, ok := spanOf(predicate)
	if !ok || !c.isTime {
		return routing.Filter{}
	}
	from := c.comparison(s.from, routing.Greater, routing.AtLeast)
	to := c.comparison(s.to, routing.Less, routing.AtMost)
	switch {
	case s.from.isNone():
		return to
	case s.to.isNone():
		return from
	}
	return routing.And(from, to)
}

func (c prunedColumn) among(literals []*query.Expr) routing.Filter {
	values := make([]string, len(literals))
	for i, literal := range literals {
		text, ok := c.text(literal.Value)
		if !ok {
			return routing.Filter{}
		}
		values[i] = text
	}
	return routing.In(c.name, values...)
}

type routingComparison func(column, value string) routing.Filter

func (c prunedColumn) comparison(b bound, exclusive, inclusive routingComparison) routing.Filter {
	text, ok := c.text(b.value)
	switch {
	case !ok:
		return routing.Filter{}
	case b.exclusive:
		return exclusive(c.name, text)
	}
	return inclusive(c.name, text)
}

// text returns a literal as the column's values are written.
func (c prunedColumn) text(literal query.Value) (string, bool) {
	value, ok := stored(literal, c.dataType)
	return value.String(), ok
}
