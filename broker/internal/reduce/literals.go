package reduce

import (
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// Literals returns the answer to a query that selects literals alone. As in
// Pinot that is one row, whatever table the query names.
func Literals(q *query.Query) (*query.Table, bool) {
	for _, e := range q.Select {
		if readOutput(e).expr.Kind != query.Literal {
			return nil, false
		}
	}
	var columns []query.Column
	var cells []query.Value
	for _, e := range q.Select {
		o := readOutput(e)
		v := o.expr.Value
		columns = append(columns, query.Column{Name: o.name(literalLabel(v)), Type: v.Type()})
		cells = append(cells, v)
	}
	if q.Offset > 0 || q.Limit == 0 {
		cells = nil
	}
	return query.TableOf(columns, cells), true
}

// literalLabel differs from [query.Expr.Label] in that it quotes only text.
func literalLabel(v query.Value) string {
	switch {
	case v.Type() == query.String:
		return "'" + v.Text() + "'"
	case v.Type() == query.Bytes:
		return "X'" + v.String() + "'"
	case v.Type().IsArray():
		labels := make([]string, len(v.Elements()))
		for i, element := range v.Elements() {
			labels[i] = literalLabel(element)
		}
		return "[" + strings.Join(labels, ", ") + "]"
	default:
		return v.String()
	}
}
