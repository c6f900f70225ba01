package rewrite

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/pinot"
)

// testNow is 1800000000000 in milliseconds.
var testNow = time.Date(2027, time.January, 15, 8, 0, 0, 0, time.UTC)

var testSchema = &pinot.Schema{Name: "t", Columns: []pinot.Column{
	{Name: "i", DataType: "INT"},
	{Name: "j", DataType: "INT"},
	{Name: "l", DataType: "LONG"},
	{Name: "f", DataType: "FLOAT"},
	{Name: "d", DataType: "DOUBLE"},
	{Name: "amount", DataType: "BIG_DECIMAL"},
	{Name: "flag", DataType: "BOOLEAN"},
	{Name: "s", DataType: "STRING"},
	{Name: "userName", DataType: "STRING"},
	{Name: "bin", DataType: "BYTES"},
	{Name: "nums", DataType: "INT", MultiValue: true},
	{Name: "ts", DataType: "TIMESTAMP", Format: "TIMESTAMP"},
	{Name: "dt", DataType: "INT", Format: "1:DAYS:EPOCH"},
}}

var testTable = Table{Name: "t", Schema: testSchema, Log2m: 8}

const nullHandling = "SET enableNullHandling=true; "

func compileText(t testing.TB, text string) (*query.Query, error) {
	t.Helper()
	parsed, err := sql.Parse(text)
	require.NoError(t, err)
	before := showQuery(parsed)
	compiled, err := Compile(parsed, testNow)
	require.Equal(t, before, showQuery(parsed), "Compile changed its argument")
	return compiled, err
}

func bindText(t testing.TB, text string, table Table) (*query.Query, error) {
	t.Helper()
	compiled, err := compileText(t, text)
	require.NoError(t, err)
	before := showQuery(compiled)
	bound, err := Bind(compiled, table)
	require.Equal(t, before, showQuery(compiled), "Bind changed its argument")
	return bound, err
}

func mustBind(t testing.TB, text string, table Table) *query.Query {
	t.Helper()
	bound, err := bindText(t, text, table)
	require.NoError(t, err, text)
	return bound
}

func codeOf(err error) query.Code {
	if coded, ok := errors.AsType[*query.Error](err); ok {
		return coded.Code
	}
	return 0
}

// show writes a tree much as SQL, but with every operator as a function.
func show(e *query.Expr) string {
	switch {
	case e == nil:
		return ""
	case e.Kind == query.Identifier:
		return e.Name
	case e.Kind == query.Function:
		return shortName(e.Name) + "(" + showList(e.Args) + ")"
	case e.Value.Type() == query.String:
		return "'" + strings.ReplaceAll(e.Value.Text(), rangeSeparator, "..") + "'"
	}
	return e.Value.String()
}

func shortName(name string) string {
	short := map[string]string{equals: "=", notEquals: "<>", greater: ">", atLeast: ">=", less: "<", atMost: "<="}
	if sign, ok := short[name]; ok {
		return sign
	}
	return name
}

func showList(list []*query.Expr) string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = show(e)
	}
	return strings.Join(texts, ", ")
}

func showQuery(q *query.Query) string {
	text := showList(q.Select)
	for _, clause := range [][2]string{
		{" WHERE ", show(q.Where)},
		{" GROUP BY ", showList(q.GroupBy)},
		{" HAVING ", show(q.Having)},
		{" ORDER BY ", showList(q.OrderBy)},
	} {
		if clause[1] != "" {
			text += clause[0] + clause[1]
		}
	}
	return text
}
