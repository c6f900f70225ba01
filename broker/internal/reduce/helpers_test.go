package reduce_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
	"github.com/strand/strand/broker/internal/scalar"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/pinot"
)

// schema has those columns of the recorded table that are selected from no rows.
var schema = &pinot.Schema{Columns: []pinot.Column{
	{Name: "id", DataType: "INT"},
	{Name: "dt", DataType: "INT", Type: pinot.DateTime},
	{Name: "qty", DataType: "INT"},
	{Name: "price", DataType: "DOUBLE"},
	{Name: "ts", DataType: "TIMESTAMP"},
	{Name: "service", DataType: "STRING"},
	{Name: "bin", DataType: "BYTES"},
	{Name: "tags", DataType: "STRING", MultiValue: true},
}}

func parse(t testing.TB, text string) *query.Query {
	t.Helper()
	q, err := sql.Parse(text)
	require.NoError(t, err)
	return q
}

func newReducer(t testing.TB, text string) *reduce.Reducer {
	t.Helper()
	r, err := reduce.New(parse(t, text), schema)
	require.NoError(t, err)
	return r
}

func unlimited(int) error { return nil }

func run(t testing.TB, text string, replies ...*datatable.Table) (*query.Table, error) {
	t.Helper()
	return newReducer(t, text).Reduce(t.Context(), replies, unlimited)
}

// reply returns a table whose columns have the types named, as in "STRING LONG".
// Each cell is nil, a value, or whatever prints as one of its column's type.
func reply(types string, rows ...[]any) *datatable.Table {
	var r datatabletest.Reply
	for name := range strings.FieldsSeq(types) {
		typ, _ := query.ParseType(name)
		r.Columns = append(r.Columns, query.Column{Name: "ignored", Type: typ})
	}
	for _, cells := range rows {
		row := make([]query.Value, len(cells))
		for i, c := range cells {
			row[i] = cell(c, r.Columns[i].Type)
		}
		r.Rows = append(r.Rows, row)
	}
	return r.Table()
}

func cell(c any, typ query.Type) query.Value {
	if c == nil {
		return query.Value{}
	}
	if v, ok := c.(query.Value); ok {
		return v
	}
	v, err := scalar.Convert(query.StringValue(fmt.Sprint(c)), typ)
	if err != nil {
		panic(err)
	}
	return v
}

// lines returns a table's rows, each with spaces between its cells.
func lines(table *query.Table) []string {
	all := []string{}
	for row := range table.Rows {
		all = append(all, strings.Trim(fmt.Sprint(row), "[]"))
	}
	return all
}

func code(t testing.TB, err error) query.Code {
	t.Helper()
	var failure *query.Error
	require.ErrorAs(t, err, &failure)
	return failure.Code
}
