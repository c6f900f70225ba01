package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

func TestCompile(t *testing.T) {
	for text, want := range map[string]string{
		// Constants.
		"SELECT upper('a'), i + (1 + 2)":    "'A', plus(i, 3)",
		"SELECT now(), ago('PT1S'), i":      "1800000000000, 1799999999000, i",
		"SELECT rand(), max(1, 2), i":       "rand(), 2.0, i",
		"SELECT max(1), count(1)":           "max(1), count(1)",
		"SELECT DISTINCT 1":                 "distinct(1)",
		"SELECT ARRAY[1, 2], ARRAY['a'], i": "[1, 2], [a], i",

		// Arithmetic within aggregations.
		"SELECT sum(i + 2)":                  "add(sum(i), mult(2, count(i)))",
		"SELECT sum(2 - i)":                  "sub(mult(2, count(i)), sum(i))",
		"SELECT min(2 - i), max(i - 2)":      "sub(2, max(i)), sub(max(i), 2)",
		"SELECT max(i * -1.5), avg(3 * i)":   "mult(min(i), -1.5), mult(avg(i), 3)",
		"SELECT sum(i + 2) AS x, sum(i / 2)": "as(sum(plus(i, 2)), x), sum(divide(i, 2))",
		"SELECT sum(i + j), sum(i + '1')":    "sum(plus(i, j)), sum(plus(i, '1'))",
		"SELECT sum(arraySum(nums)) + 1":     "plus(summv(nums), 1)",
		"SELECT sum(arrayMax(nums))":         "sum(arraymax(nums))",

		"SELECT CAST(CAST(i AS VARCHAR) AS BIGINT)": "cast(cast(i, 'VARCHAR'), 'LONG')",
	} {
		q, err := compileText(t, text+" FROM t")
		require.NoError(t, err, text)
		assert.Equal(t, want, showQuery(q), text)
	}
}

func TestCompileClauses(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"i FROM t WHERE 5 < i AND NOT flag", "i WHERE AND(>(i, 5), NOT(=(flag, true)))"},
		{"i FROM t WHERE startsWith(s, 'a') OR 1 = 2", "i WHERE OR(=(startswith(s, 'a'), true), false)"},
		{
			"i + 1 AS i, sum(j) AS n FROM t GROUP BY i HAVING 3 < n ORDER BY n DESC NULLS LAST",
			"as(plus(i, 1), i), as(sum(j), n) GROUP BY plus(i, 1) HAVING >(sum(j), 3) ORDER BY nullslast(desc(sum(j)))",
		},
		{"i AS j, j AS i FROM t WHERE i = 1 ORDER BY i", "as(i, j), as(j, i) WHERE =(i, 1) ORDER BY asc(j)"},
		{"s AS k, count(*) FROM t GROUP BY 1 ORDER BY 2", "as(s, k), count(*) GROUP BY s ORDER BY asc(count(*))"},
		{"s AS k, i FROM t GROUP BY i, k, i", "distinct(as(s, k), i)"},
		{"abs(i + j) * 2, count(*) FROM t GROUP BY i + j", "times(abs(plus(i, j)), 2), count(*) GROUP BY plus(i, j)"},
		{"s FROM t GROUP BY s, i", "s GROUP BY s, i"},
		{"s FROM t GROUP BY s ORDER BY sum(i)", "s GROUP BY s ORDER BY asc(sum(i))"},

		// Pinot drops this HAVING, and takes these constants for positions.
		{"s FROM t GROUP BY s HAVING s > 'a'", "s GROUP BY s HAVING >(s, 'a')"},
		{"s, 1 AS one FROM t ORDER BY one, length('ab')", "s, as(1, one) ORDER BY asc(1), asc(2)"},
	} {
		q, err := compileText(t, "SELECT "+c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, showQuery(q))
	}
}

func TestCompileRefuses(t *testing.T) {
	for text, cause := range map[string]string{
		"i AS a, j AS a FROM t":                            "given twice",
		"i FROM t ORDER BY 2":                              "position 2",
		"i, count(*) FROM t GROUP BY 0":                    "position 0",
		"i, count(*) FROM t":                               "needs a GROUP BY",
		"i + j, count(*) FROM t GROUP BY i":                "column \"j\"",
		"count(*) FROM t GROUP BY 1":                       "cannot have an aggregation",
		"DISTINCT i FROM t LIMIT 0":                        "LIMIT",
		"DISTINCT i FROM t ORDER BY j":                     "selected expressions",
		"i FROM t GROUP BY i ORDER BY j":                   "selected expressions",
		"i FROM t WHERE NOT (j = 1 OR i IN (1, NULL))":     "NULL",
		"i FROM t WHERE NULL = i":                          "NULL",
		"i FROM t WHERE i BETWEEN 1 AND j":                 "literals",
		"i FROM t WHERE regexp_like(s)":                    "operands",
		"i FROM t WHERE vector_similarity(nums, ARRAY[1])": "array of FLOAT",
		"i, CAST('x' AS INT) FROM t":                       "cast",
	} {
		_, err := compileText(t, "SELECT "+text)
		assert.ErrorContains(t, err, cause, text)
		assert.Equal(t, query.BadSQL, codeOf(err), text)
	}
}

func TestOnlyLiteralsNeedNoTable(t *testing.T) {
	_, err := compileText(t, "SELECT 1 + 1 AS two, 'a'")
	require.NoError(t, err)
	_, err = compileText(t, "SELECT 1, i")
	assert.Equal(t, query.Invalid, codeOf(err))
}

func TestCompileLeavesToJava(t *testing.T) {
	for _, text := range []string{
		"i FROM t WHERE IN_SUBQUERY(i, 'SELECT ID_SET(i) FROM t') = 1",
		"i FROM t WHERE IN_PARTITIONED_SUBQUERY(i, 'SELECT ID_SET(i) FROM t') = 1",
		"exprMax(s, i) FROM t",
		"i FROM t WHERE l = cityHash64(toUtf8('a'))",
		"i, ARRAY[1, 'a'] FROM t",
	} {
		_, err := compileText(t, "SELECT "+text)
		var unsupported *query.Unsupported
		assert.ErrorAs(t, err, &unsupported, text)
	}
}

func TestGrowthIsBounded(t *testing.T) {
	large := "concat(s, '" + strings.Repeat("x", 100_000) + "')"
	for name, text := range map[string]string{
		"aliases":   "SELECT " + large + " AS a FROM t ORDER BY a" + strings.Repeat(", a", 1000),
		"positions": "SELECT " + large + " FROM t GROUP BY 1" + strings.Repeat(", 1", 1000),
		"constants": "SELECT i" + strings.Repeat(", lpad('', 60000, 'x')", 1000) + " FROM t",
		"stars":     "SELECT *" + strings.Repeat(",*", 50_000) + " FROM t",
	} {
		q, err := sql.Parse(text)
		require.NoError(t, err, name)
		if q, err = Compile(q, testNow); err == nil {
			_, err = Bind(q, testTable)
		}
		assert.ErrorContains(t, err, "grows by more than 8 MiB", name)
		assert.Equal(t, query.BadSQL, codeOf(err), name)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add("SELECT *, t.I AS a FROM t WHERE NOT (i > 1.5 AND l = j) OR s BETWEEN '*' AND 'b' ORDER BY a DESC, 2")
	f.Add(nullHandling + "SELECT sum(i + 2), percentile95(nums) FROM t WHERE NOT i IN (1) HAVING min(l) < max(l)")
	f.Add("SELECT CAST(d AS BIGINT) FROM t WHERE dateTrunc('week', ts, 'SECONDS') = 5 AND dt < '7' GROUP BY 1")
	f.Add("SELECT i FROM t WHERE \"range\"(dt, '(1') OR \"as\"(i) = \"case\"() OR \"desc\"(i, j) < \"cast\"(i, 'INT')")
	table := testTable
	table.Approximate = true
	table.TimestampColumns = []string{"$ts$WEEK"}
	f.Fuzz(func(t *testing.T, text string) {
		q, err := sql.Parse(text)
		if err != nil {
			return
		}
		if q, err = Compile(q, testNow); err != nil {
			return
		}
		if q, err = Bind(q, table); err != nil {
			return
		}
		assert.Subset(t, Columns(q), Filter(q, testSchema).Columns())
		requireFitForServers(t, q.Where)
	})
}

// requireFitForServers checks the form of a filter. A server does not answer at all to another.
func requireFitForServers(t *testing.T, e *query.Expr) {
	t.Helper()
	if e == nil || isLiteral(e) {
		return
	}
	require.True(t, isCondition(e), show(e))
	if !isConnective(e) {
		require.True(t, allLiteral(e.Args[1:]), show(e))
		return
	}
	for _, arg := range e.Args {
		requireFitForServers(t, arg)
	}
}
