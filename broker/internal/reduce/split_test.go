package reduce_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// A record is a row of a table, or a group, by the labels of its expressions.
type record map[string]query.Value

var modelTypes = map[string]string{
	"id": "INT", "a": "INT", "b": "STRING", "x": "DOUBLE", "count(*)": "LONG", "sum(x)": "DOUBLE", "max(x)": "DOUBLE",
	"is_null(a)": "BOOLEAN", "is_null(b)": "BOOLEAN", "is_null(x)": "BOOLEAN",
}

// The answer to a query must be what a naive engine makes of all rows, however
// they are split among servers, and though each server drops what it may.
func TestAnySplitOfTheRowsGivesTheSameAnswer(t *testing.T) {
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := randomRecords(random)
		text, settled := randomQuery(random)
		r := newReducer(t, text)

		shares := make([][]record, 1+random.IntN(5))
		for _, row := range table {
			server := random.IntN(len(shares))
			shares[server] = append(shares[server], row)
		}
		var sent replies
		for _, share := range shares {
			sent = append(sent, serve(r.ServerQuery(), share, random))
		}
		got, err := r.Reduce(t.Context(), sent, unlimited)
		require.NoError(t, err, "seed %d: %s", seed, text)

		q := parse(t, settled)
		want := []string{}
		for _, row := range cells(q, evaluate(q, table, random)) {
			want = append(want, strings.Trim(fmt.Sprint(row), "[]"))
		}
		if strings.Contains(text, "ORDER BY") {
			require.Equal(t, want, lines(got), "seed %d: %s", seed, text)
		} else {
			require.ElementsMatch(t, want, lines(got), "seed %d: %s", seed, text)
		}
	}
}

func randomRecords(random *rand.Rand) []record {
	orNull := func(v query.Value) query.Value {
		if random.IntN(5) == 0 {
			return query.Value{}
		}
		return v
	}
	table := make([]record, random.IntN(80))
	for i := range table {
		table[i] = record{
			"id": query.IntValue(int32(i)),
			"a":  orNull(query.IntValue(random.Int32N(7) - 3)),
			"b":  orNull(query.StringValue([]string{"a", "ab", "B", "\uff5e", "😀"}[random.IntN(5)])),
			"x":  orNull(query.DoubleValue(float64(random.IntN(40)-20) / 4)),
		}
		for _, column := range []string{"a", "b", "x"} {
			table[i]["is_null("+column+")"] = query.BoolValue(table[i][column].IsNull())
		}
	}
	return table
}

// randomQuery returns a query, and the same with the order that settles its ties spelled out.
func randomQuery(random *rand.Rand) (text, settled string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	term := func(choices ...string) string {
		return pick(choices...) + pick("", " DESC") + pick("", " NULLS FIRST", " NULLS LAST")
	}
	page := fmt.Sprintf(" LIMIT %d OFFSET %d", random.IntN(20), random.IntN(3)*random.IntN(6))
	switch random.IntN(4) {
	case 0:
		text = "SELECT x, b, id, b FROM t ORDER BY " + term("a", "b", "x") + ", " + term("a", "x") + ", " + term("id")
		settled = text
	case 1:
		text = "SELECT DISTINCT a, b FROM t ORDER BY " + term("b") + ", " + term("a")
		settled = text
	default:
		text = "SELECT sum(x), a, count(*), b FROM t GROUP BY b, a" + pick("", "", " HAVING max(x) > 0")
		settled = text + " ORDER BY b, a"
		if random.IntN(4) > 0 {
			text += " ORDER BY " + term("a", "b", "sum(x)", "count(*)") + pick("", ", "+term("a", "b", "max(x)"))
			settled = text + ", b, a"
		}
	}
	return withNulls + text + page, withNulls + settled + page
}

// serve replies as a server that keeps no more rows than it must, and any of those that tie.
func serve(q *query.Query, share []record, random *rand.Rand) *datatable.Table {
	var types []string
	for _, e := range selected(q) {
		types = append(types, modelTypes[e.Label()])
	}
	if len(share) == 0 {
		return reply(strings.Repeat("STRING ", len(types)))
	}
	rows := cells(q, evaluate(q, share, random))
	random.Shuffle(len(rows), reflect.Swapper(rows))
	return reply(strings.Join(types, " "), rows...)
}

func selected(q *query.Query) []*query.Expr {
	if q.Select[0].IsCall("distinct") {
		return q.Select[0].Args
	}
	return q.Select
}

func cells(q *query.Query, records []record) [][]any {
	rows := make([][]any, len(records))
	for i, r := range records {
		for _, e := range selected(q) {
			rows[i] = append(rows[i], r[e.Label()])
		}
	}
	return rows
}

func evaluate(q *query.Query, table []record, random *rand.Rand) []record {
	records := slices.Clone(table)
	if q.Select[0].IsCall("distinct") || len(q.GroupBy) > 0 {
		records = groupByAAndB(records)
	}
	if q.Having != nil {
		records = slices.DeleteFunc(records, func(r record) bool { return r["max(x)"].Float() <= 0 })
	}
	random.Shuffle(len(records), reflect.Swapper(records))
	for _, term := range slices.Backward(q.OrderBy) {
		slices.SortStableFunc(records, comparator(term.Label()))
	}
	records = records[min(q.Offset, len(records)):]
	return records[:min(q.Limit, len(records))]
}

func groupByAAndB(table []record) (groups []record) {
	for _, row := range table {
		i := slices.IndexFunc(groups, func(g record) bool { return g["a"].Same(row["a"]) && g["b"].Same(row["b"]) })
		if i < 0 {
			i, groups = len(groups), append(groups, record{"a": row["a"], "b": row["b"]})
		}
		group := groups[i]
		group["count(*)"] = query.LongValue(group["count(*)"].Int() + 1)
		if x := row["x"]; !x.IsNull() {
			group["sum(x)"] = query.DoubleValue(group["sum(x)"].Float() + x.Float())
			group["max(x)"] = slices.MaxFunc([]query.Value{group["max(x)"], x}, query.Compare)
		}
	}
	return groups
}

var sortedColumn = regexp.MustCompile(`sc\((\w+\(.\)|\w+)`)

// comparator takes the label of a term, such as nullslast(desc(sum(x))).
func comparator(term string) func(a, b record) int {
	column := sortedColumn.FindStringSubmatch(term)[1]
	sign := 1
	if strings.Contains(term, "desc(") {
		sign = -1
	}
	nullSign := cmp.Or(map[string]int{"nullsfirst": -1, "nullslast": 1}[strings.Split(term, "(")[0]], sign)
	return func(a, b record) int {
		if a[column].IsNull() || b[column].IsNull() {
			return nullSign * query.Compare(b[column], a[column])
		}
		return sign * query.Compare(a[column], b[column])
	}
}
