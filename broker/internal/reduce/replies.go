package reduce

import (
	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/pinot"
)

// A source is a column that servers are asked for.
type source struct {
	expr *query.Expr
	// typ is the type that is expected, or Unknown if only a server can tell.
	typ query.Type
}

// schemaType returns the type of an expression that is a column, or else Unknown.
func schemaType(e *query.Expr, schema *pinot.Schema) query.Type {
	column := rewrite.ColumnOf(e, schema)
	typ, _ := query.ParseType(column.DataType)
	if column.MultiValue {
		return typ.Array()
	}
	return typ
}

// columnTypes returns the types of the replies' columns, and checks that the
// replies agree on them.
//
// Only a reply with rows is sure to tell the truth: a server that has pruned
// every segment calls each selected column and key a STRING.
func columnTypes(replies []*datatable.Table, sources []source) ([]query.Type, error) {
	var types []query.Type
	for _, reply := range replies {
		if reply.Rows == 0 {
			continue
		}
		if len(reply.Columns) != len(sources) {
			return nil, query.Errorf(query.MergeFailed,
				"a server sent %d columns, where %d were asked for", len(reply.Columns), len(sources))
		}
		if types == nil {
			types = make([]query.Type, len(sources))
			for i, column := range reply.Columns {
				types[i] = column.Type
			}
		}
		for i, column := range reply.Columns {
			if column.Type != types[i] {
				return nil, query.Errorf(query.MergeFailed, "servers disagree on the type of %s: %s or %s",
					sources[i].expr.Label(), types[i], column.Type)
			}
		}
	}
	if types == nil {
		return typesWithoutRows(replies, sources), nil
	}
	return types, nil
}

// typesWithoutRows believes the schema, and then any reply that does not say STRING.
func typesWithoutRows(replies []*datatable.Table, sources []source) []query.Type {
	types := make([]query.Type, len(sources))
	for i, s := range sources {
		types[i] = s.typ
		if s.typ != query.Unknown {
			continue
		}
		types[i] = query.String
		for _, reply := range replies {
			if len(reply.Columns) == len(sources) && reply.Columns[i].Type != query.String {
				types[i] = reply.Columns[i].Type
			}
		}
	}
	return types
}

// The rows of all replies, numbered from 0 in the replies' order.
type rows struct {
	replies []*datatable.Table
	places  []place
}

// A place has no pointer, so that the collector need not scan a long list of them.
type place struct {
	reply, row int32
}

// listRows lists no more than limit rows.
func listRows(replies []*datatable.Table, limit int, m *meter) (rows, error) {
	total := 0
	for _, reply := range replies {
		total += reply.Rows
	}
	places, err := allocate[place](m, min(total, limit))
	if err != nil {
		return rows{}, err
	}
	rest := places
	for i, reply := range replies {
		n := min(reply.Rows, len(rest))
		for row := range n {
			rest[row] = place{reply: int32(i), row: int32(row)}
		}
		rest = rest[n:]
	}
	return rows{replies: replies, places: places}, nil
}

func (r *rows) locate(id int32) (reply *datatable.Table, row int) {
	p := r.places[id]
	return r.replies[p.reply], int(p.row)
}

func (r *rows) value(id int32, col int) query.Value {
	reply, row := r.locate(id)
	return reply.Value(row, col)
}

// column returns the operand that reads a column of each row.
func (r *rows) column(col int, typ query.Type) operand {
	return operand{typ: typ, eval: func(id int32) (query.Value, error) {
		return r.value(id, col), nil
	}}
}

// ids returns the number of every row.
func (r *rows) ids(m *meter) ([]int32, error) {
	ids, err := allocate[int32](m, len(r.places))
	for i := range ids {
		ids[i] = int32(i)
	}
	return ids, err
}
