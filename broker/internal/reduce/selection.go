package reduce

import (
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
)

// A selection is the plan of a query whose rows are rows of the table.
type selection struct {
	// sources has the terms of ORDER BY, and then the rest of the select list, with no repeats.
	sources []source
	order   []term
	page    page
	// Column i of the answer has the name names[i] and is sources[picks[i]].
	names []string
	picks []int
}

func newSelection(c clauses, schema *pinot.Schema) *selection {
	s := &selection{order: c.order, page: c.page}
	if c.page.limit == 0 {
		s.order = nil
	}
	if len(s.order) > 0 && c.nullHandling && mayHoldNulls(s.order[0].expr, schema) {
		s.order = nullsApart(s.order)
	}
	var columns query.ExprList
	for _, t := range s.order {
		columns.Add(t.expr)
	}
	for _, o := range c.outputs {
		s.names = append(s.names, o.name(o.expr.Label()))
		col, _ := columns.Add(o.expr)
		s.picks = append(s.picks, col)
	}
	for _, e := range columns.Exprs() {
		s.sources = append(s.sources, source{expr: e, typ: schemaType(e, schema)})
	}
	return s
}

// nullsApart returns the same order with a first term that is no column. If it is
// one, a server skips segments by its least and greatest stored value. That loses
// nulls, which are stored as a value but sort apart from it.
func nullsApart(order []term) []term {
	isNull := term{expr: query.Call("IS_NULL", order[0].expr)}
	isNull.descending, isNull.nullsFirst = order[0].nullsFirst, order[0].nullsFirst
	rest := slices.DeleteFunc(order, func(t term) bool { return t.expr.Equal(isNull.expr) })
	return slices.Insert(rest, 0, isNull)
}

// mayHoldNulls reports whether e is a column, other than the table's only time
// column. That one is required of every row, and queries for the newest rows of
// a large table depend on the skipping.
func mayHoldNulls(e *query.Expr, schema *pinot.Schema) bool {
	if e.Kind != query.Identifier {
		return false
	}
	if schema == nil {
		return true
	}
	var times []string
	for _, column := range schema.Columns {
		if column.Type == pinot.DateTime || column.Type == pinot.LegacyTime {
			times = append(times, column.Name)
		}
	}
	return !slices.Equal(times, []string{e.Name})
}

// ask selects just the columns that a server sends if it has rows. It then
// sends the same ones if it has none.
func (s *selection) ask(server *query.Query) {
	server.Select = expressions(s.sources)
	server.OrderBy = orderBy(s.order)
	server.Offset, server.Limit = 0, s.page.depth()
}

func expressions(sources []source) []*query.Expr {
	list := make([]*query.Expr, len(sources))
	for i, s := range sources {
		list[i] = s.expr
	}
	return list
}

func (s *selection) reduce(replies []*datatable.Table, m *meter) (*query.Table, error) {
	types, err := columnTypes(replies, s.sources)
	if err != nil {
		return nil, err
	}
	candidates := math.MaxInt32
	if len(s.order) == 0 {
		candidates = s.page.depth()
	}
	all, err := listRows(replies, candidates, m)
	if err != nil {
		return nil, err
	}
	ids, err := all.ids(m)
	if err != nil {
		return nil, err
	}

	keys := make([]sortKey, len(s.order))
	for col, t := range s.order {
		keys[col] = sortKey{operand: all.column(col, types[col]), direction: t.direction}
	}
	if ids, err = top(ids, keys, s.page.depth(), m); err != nil {
		return nil, err
	}

	return s.table(all, s.page.cut(ids), types), nil
}

// table reads its rows from the replies only as they are wanted. A selection
// computes nothing, and a copy of its cells would take more room than the replies.
func (s *selection) table(all rows, ids []int32, types []query.Type) *query.Table {
	table := &query.Table{Columns: make([]query.Column, len(s.picks)), Len: len(ids)}
	for i, col := range s.picks {
		table.Columns[i] = query.Column{Name: s.names[i], Type: types[col]}
	}
	table.Rows = func(yield func([]query.Value) bool) {
		cells := make([]query.Value, len(s.picks))
		for _, id := range ids {
			reply, row := all.locate(id)
			for i, col := range s.picks {
				cells[i] = reply.Value(row, col)
			}
			if !yield(cells) {
				return
			}
		}
	}
	return table
}
