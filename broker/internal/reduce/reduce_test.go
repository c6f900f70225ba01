package reduce_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
)

const withNulls = "SET enableNullHandling=true; "

type replies = []*datatable.Table

func decimal(t *testing.T, text string) query.Value {
	data, err := datatable.EncodeDecimal(text)
	require.NoError(t, err)
	return datatabletest.Object(22, data)
}

// These are the answers that Pinot gets wrong, or that no recording shows.
func TestAnswers(t *testing.T) {
	counts := replies{
		reply("STRING LONG", []any{"b", 1}, []any{"a", 2}),
		reply("STRING LONG", []any{"c", 3}, []any{"a", 4}, []any{"b", 2}),
	}
	names := replies{reply("STRING", []any{"b"}, []any{"c"}), reply("STRING", []any{"a"}, []any{"b"})}
	sums := replies{reply("STRING DOUBLE", []any{"none", nil}, []any{"low", 1}, []any{"high", 9})}
	floats := replies{reply("DOUBLE LONG",
		[]any{"NaN", 1}, []any{0.0, 1}, []any{"-0.0", 1}, []any{-2.5, 1}, []any{"-Infinity", 1}, []any{"NaN", 1})}
	decimals := replies{reply("STRING OBJECT", []any{"a", decimal(t, "10000")}, []any{"b", decimal(t, "600.5")})}
	documents := replies{reply("JSON", []any{query.TextValue(query.JSON, "{}")})}
	total := replies{reply("LONG", []any{5}), reply("LONG", []any{7})}

	for _, c := range []struct {
		sql     string
		replies replies
		want    []string
	}{
		{"SELECT s FROM t LIMIT 2 OFFSET 1", names, []string{"c", "a"}},
		{"SELECT s FROM t LIMIT 2 OFFSET 4", names, []string{}},
		{"SELECT s FROM t ORDER BY s LIMIT 2147483647 OFFSET 2", names, []string{"b", "c"}},
		{"SELECT s FROM t ORDER BY s LIMIT 2147483647 OFFSET 2147483647", names, []string{}},
		{"SELECT DISTINCT s FROM t ORDER BY s DESC LIMIT 5 OFFSET 1", names, []string{"b", "a"}},
		{"SELECT s FROM t GROUP BY s HAVING s > 'a' ORDER BY s", names, []string{"b", "c"}},
		{"SELECT s, count(*) FROM t GROUP BY s LIMIT 2", counts, []string{"a 6", "b 3"}},
		{"SELECT s, count(*) FROM t GROUP BY s LIMIT 2 OFFSET 2", counts, []string{"c 3"}},
		{"SELECT s FROM t GROUP BY s ORDER BY count(*) LIMIT 1 OFFSET 1", counts, []string{"c"}},
		{"SELECT s FROM t GROUP BY s HAVING count(*) = 3 ORDER BY s LIMIT 5 OFFSET 1", counts, []string{"c"}},
		{"SELECT s, count(*) FROM t GROUP BY s HAVING false", counts, []string{}},
		{
			"SELECT s FROM t GROUP BY s ORDER BY CASE WHEN s = 'a' THEN 10 WHEN s = 'c' THEN count(*) ELSE 9.5 END",
			counts, []string{"c", "b", "a"},
		},
		{"SELECT s FROM t GROUP BY s HAVING CASE WHEN s = 'a' THEN count(*) ELSE 0 END > 1.5", counts, []string{"a"}},
		{"SELECT s FROM t GROUP BY s HAVING nullif(count(*), 3) IS NOT NULL", counts, []string{"a"}},
		{"SELECT j FROM t GROUP BY j HAVING j != 'x'", documents, []string{"{}"}},
		{"SELECT count(*) FROM t HAVING count(*) > 11", total, []string{"12"}},
		{"SELECT count(*) FROM t HAVING count(*) > 12", total, []string{}},
		{"SELECT count(*) FROM t LIMIT 1 OFFSET 1", total, []string{}},
		{"SELECT count(*) FROM t ORDER BY qty", total, []string{"12"}},
		{"SELECT count(*) FROM t", replies{reply(""), total[0]}, []string{"5"}},
		{"SELECT count(*) FROM t LIMIT 0", nil, []string{}},
		{"SELECT maxstring(s), count(*) FROM t", replies{reply("STRING STRING LONG")}, []string{"null 0"}},
		{withNulls + "SELECT s FROM t GROUP BY s HAVING NOT sum(x) > 5", sums, []string{"low"}},
		{withNulls + "SELECT s FROM t GROUP BY s HAVING NOT (sum(x) > 5 AND s < 'i')", sums, []string{"none", "low"}},
		{withNulls + "SELECT s FROM t GROUP BY s HAVING NOT (sum(x) > 5 OR s = 'low')", sums, []string{}},
		{withNulls + "SELECT s FROM t GROUP BY s HAVING sum(x) NOT IN (1, NULL)", sums, []string{}},
		{withNulls + "SELECT s FROM t GROUP BY s HAVING sum(x) IN (NULL, 9)", sums, []string{"high"}},
		{
			"SELECT x, count(*) FROM t GROUP BY x ORDER BY x",
			floats, []string{"-Infinity 1", "-2.5 1", "-0.0 1", "0.0 1", "NaN 2"},
		},
		{"SELECT x, count(*) FROM t GROUP BY x HAVING x >= 0 ORDER BY x", floats, []string{"-0.0 1", "0.0 1"}},
		{"SELECT s FROM t GROUP BY s HAVING sumprecision(x) > 5000", decimals, []string{"a"}},
	} {
		table, err := run(t, c.sql, c.replies...)
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.want, lines(table), c.sql)
	}
}

func TestTypesAreThoseThatRowsWouldHave(t *testing.T) {
	pruned, typed := reply("STRING STRING"), reply("INT DOUBLE")
	for _, c := range []struct {
		sql     string
		replies replies
		want    string
	}{
		{"SELECT qty AS x, qty + 1 FROM t", replies{pruned}, "INT STRING"},
		{"SELECT qty AS x, qty + 1 FROM t", replies{pruned, typed, pruned}, "INT DOUBLE"},
		{"SELECT qty, qty + 1 FROM t", replies{pruned, reply("LONG DOUBLE", []any{1, 2})}, "LONG DOUBLE"},
		{"SELECT tags, $docId, $partitionId FROM t", nil, "STRING_ARRAY INT STRING_ARRAY"},
		{"SELECT tags, sum(qty) AS qty FROM t GROUP BY tags", nil, "STRING DOUBLE"},
		{"SELECT DISTINCT ts AS x FROM t", nil, "TIMESTAMP"},
	} {
		table, err := run(t, c.sql, c.replies...)
		require.NoError(t, err, c.sql)
		var types []string
		for _, column := range table.Columns {
			types = append(types, column.Type.String())
		}
		assert.Equal(t, c.want, strings.Join(types, " "), c.sql)
	}
}

func TestRepliesThatCannotBeMergedFailTheQuery(t *testing.T) {
	one := func(types string, cells ...any) *datatable.Table { return reply(types, cells) }
	for _, c := range []struct {
		sql, message string
		replies      replies
	}{
		{"SELECT qty FROM t", "type of qty: INT or LONG", replies{one("INT", 1), one("LONG", 1)}},
		{"SELECT DISTINCT qty FROM t", "type of qty: INT or STRING", replies{one("INT", 1), one("STRING", 1)}},
		{"SELECT qty FROM t", "sent 2 columns, where 1", replies{one("INT INT", 1, 2)}},
		{"SELECT avg(qty) FROM t", "sent avg(qty) as DOUBLE", replies{one("DOUBLE", 1)}},
		{
			"SELECT s FROM t GROUP BY s ORDER BY CASE WHEN s = 'a' THEN count(*) ELSE s END", "LONG and STRING",
			replies{one("STRING LONG", "a", 1), one("STRING LONG", "b", 1)},
		},
	} {
		_, err := run(t, c.sql, c.replies...)
		assert.Equal(t, query.MergeFailed, code(t, err), c.sql)
		assert.ErrorContains(t, err, c.message, c.sql)
	}

	var unsupported *query.Unsupported
	_, err := run(t, "SELECT avg(qty) FROM t", one("OBJECT", datatabletest.Object(77, []byte{1})))
	assert.ErrorAs(t, err, &unsupported)
}

func TestWhatCannotBeReducedIsKnownBeforeAnyServerIsAsked(t *testing.T) {
	for _, text := range []string{
		"SELECT * FROM t",
		"SELECT percentilekll(qty, 50) FROM t",
		"SELECT s FROM t GROUP BY s ORDER BY distinctcountthetasketch(qty)",
		"SELECT s FROM t GROUP BY s HAVING histogram(qty) FILTER (WHERE qty > 1) > 1",
		"SELECT geoToH3(sum(x), sum(y), 5) FROM t",
		"SELECT s, count(*) FROM t GROUP BY s HAVING regexp_like(s, 'a')",
		"SELECT s, count(*) FROM t GROUP BY s HAVING text_match(s, 'a')",
	} {
		_, err := reduce.New(parse(t, text), schema)
		var unsupported *query.Unsupported
		assert.ErrorAs(t, err, &unsupported, text)
	}
	for text, want := range map[string]query.Code{
		"SELECT percentile(qty, 200) FROM t":                   query.Invalid,
		"SELECT count(*) FILTER (WHERE qty IN (1, dt)) FROM t": query.Invalid,
		"SELECT minstring(s) FILTER (WHERE qty > 1) FROM t":    query.Invalid,
		"SELECT s, count(*) FROM t GROUP BY s ORDER BY qty":    query.ExecutionFailed,
		"SELECT s, count(*) FROM t GROUP BY s HAVING qty > 1":  query.MergeFailed,
	} {
		_, err := reduce.New(parse(t, text), schema)
		assert.Equal(t, want, code(t, err), text)
	}
	// Servers evaluate these, so they need not be known here.
	newReducer(t, "SELECT st_point(x, y), sum(st_x(p)) FROM t GROUP BY st_point(x, y)")
	newReducer(t, "SELECT st_point(x, y) FROM t ORDER BY st_x(p)")
}

func TestLiterals(t *testing.T) {
	table, ok := reduce.Literals(parse(t, "SELECT x'0a', 1 AS one FROM t"))
	require.True(t, ok)
	assert.Equal(t, []query.Column{{Name: "X'0a'", Type: query.Bytes}, {Name: "one", Type: query.Int}}, table.Columns)
	assert.Equal(t, []string{"0a 1"}, lines(table))

	for _, text := range []string{"SELECT 1 LIMIT 0", "SELECT 1 LIMIT 1 OFFSET 1"} {
		table, _ = reduce.Literals(parse(t, text))
		assert.Empty(t, lines(table), text)
	}
	_, ok = reduce.Literals(parse(t, "SELECT 1, qty AS q FROM t"))
	assert.False(t, ok)
}

func TestMemoryIsReservedInBatches(t *testing.T) {
	for _, load := range workloads() {
		r := newReducer(t, load.sql)
		var reserved, calls int
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := r.Reduce(t.Context(), load.replies, func(bytes int) error {
			reserved += bytes
			calls++
			return nil
		})
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		const unreported = 128 << 10
		assert.GreaterOrEqual(t, reserved+unreported, int(after.TotalAlloc-before.TotalAlloc), load.name)
		assert.Less(t, calls, 50, load.name)
		assert.Less(t, after.Mallocs-before.Mallocs, uint64(100), load.name)

		// Whichever request is refused, the merge ends with that error.
		full := errors.New("full")
		for allowed := range calls {
			_, err := r.Reduce(t.Context(), load.replies, func(int) error {
				allowed--
				if allowed < 0 {
					return full
				}
				return nil
			})
			assert.Same(t, full, err, load.name)
		}
	}
}

// A fuse is a context that ends once it has been asked some number of times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	f.left--
	if f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestALongMergeEndsWithItsContext(t *testing.T) {
	for _, load := range workloads() {
		if load.name == "count" {
			continue
		}
		r := newReducer(t, load.sql)
		whole := &fuse{Context: t.Context(), left: math.MaxInt}
		_, err := r.Reduce(whole, load.replies, unlimited)
		require.NoError(t, err)
		checks := math.MaxInt - whole.left
		require.Greater(t, checks, 2, load.name)

		for left := 0; left < checks; left += checks/8 + 1 {
			_, err := r.Reduce(&fuse{Context: t.Context(), left: left}, load.replies, unlimited)
			assert.Same(t, context.Canceled, err, load.name)
		}
	}
}

func TestASumOfNegativeZerosKeepsItsSign(t *testing.T) {
	share := reply("DOUBLE", []any{math.Copysign(0, -1)})
	table, err := run(t, "SELECT sum(price) FROM t", share, share)
	require.NoError(t, err)
	assert.Equal(t, []string{"-0.0"}, lines(table))
}

// The values are those that Pinot's broker gives.
func TestTimeFunctionsOfAnAggregationOverNoRows(t *testing.T) {
	table, err := run(t, `SELECT year(max(ts)), toDateTime(max(ts), 'yyyy-MM-dd'), toDateTime(min(ts), 'yyyy-MM-dd HH'),
		toDateTime(max(ts), 'HH', 'Asia/Tokyo'), toDateTime(min(ts), 'HH', 'Asia/Tokyo'), month(max(ts)),
		dateTrunc('DAY', max(ts)), dateTrunc('DAY', min(ts)), dateTrunc('week', max(ts)) FROM t`)
	require.NoError(t, err)
	want := "-292275055 -292275055-05-16 292278994-08-17 07 02 07 5 " +
		"9223372036794351616 9223372036828800000 9223372036275951616"
	assert.Equal(t, []string{want}, lines(table))
}

func TestTextThatFunctionsBuildOnTheWayIsReserved(t *testing.T) {
	const padded, doublings = 60_000, 6
	text := "rpad(service, 60000, 'x')"
	for range doublings {
		text = "concat(" + text + ", " + text + ")"
	}
	r := newReducer(t, "SELECT length("+text+"), count(*) FROM t GROUP BY service")
	replies := []*datatable.Table{reply("STRING LONG", []any{"a", 1}, []any{"b", 1})}
	reserved := 0
	_, err := r.Reduce(t.Context(), replies, func(bytes int) error {
		reserved += bytes
		return nil
	})
	require.NoError(t, err)
	// Each level of the tree holds the whole text once, and the second group needs no more than the first.
	assert.InEpsilon(t, (doublings+1)*(padded<<doublings), reserved, 0.01)
}
