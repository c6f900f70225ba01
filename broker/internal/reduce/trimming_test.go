package reduce_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
)

func TestServerQuery(t *testing.T) {
	for asked, sent := range map[string]string{
		"SELECT a AS x, b, a FROM t WHERE a > 1 LIMIT 5 OFFSET 2": "SELECT a, b FROM t WHERE a > 1 LIMIT 7",
		"SELECT a, b FROM t ORDER BY c DESC, b, c":                "SELECT c, b, a FROM t ORDER BY c DESC, b",
		"SELECT a FROM t ORDER BY b LIMIT 0 OFFSET 5":             "SELECT a FROM t LIMIT 0",
		"SELECT a FROM t LIMIT 2147483647 OFFSET 9":               "SELECT a FROM t LIMIT 2147483647",
		"SELECT DISTINCT a AS x, b FROM t LIMIT 5 OFFSET 2":       "SELECT DISTINCT a, b FROM t LIMIT 7",
		"SELECT DISTINCT a, b FROM t ORDER BY b NULLS FIRST":      "SELECT DISTINCT a, b FROM t ORDER BY b NULLS FIRST",
		"SELECT a FROM t GROUP BY a, b HAVING b > 1":              "SELECT DISTINCT a, b FROM t LIMIT 1000000",

		"SELECT sum(a) / count(*), sum(a) FROM t HAVING max(a) > 1": "SELECT sum(a), count(*), max(a) FROM t",
		"SELECT minstring(a) FROM t":                                "SELECT 'all', minstring(a) FROM t GROUP BY 'all'",
		withNulls + "SELECT minstring(a) FROM t":                    withNulls + "SELECT minstring(a) FROM t",

		"SET serverReturnFinalResult=true; SET SERVERRETURNFINALRESULTKEYUNPARTITIONED=true; SET timeoutMs=5; " +
			"SELECT avg(a) FROM t": "SET timeoutMs=5; SELECT avg(a) FROM t",

		// Servers must not skip segments that hold nulls.
		withNulls + "SELECT a FROM t ORDER BY a DESC, a IS NULL": withNulls +
			"SELECT a IS NULL, a FROM t ORDER BY a IS NULL DESC, a DESC",
		withNulls + "SELECT a FROM t ORDER BY dt DESC": withNulls + "SELECT dt, a FROM t ORDER BY dt DESC",

		// Servers may keep the first groups by key.
		"SELECT sum(x) FROM t GROUP BY a, b LIMIT 5 OFFSET 2": "" +
			"SELECT a, b, sum(x) FROM t GROUP BY a, b ORDER BY a, b LIMIT 7",
		"SELECT sum(x) FROM t GROUP BY a, b ORDER BY b DESC": "" +
			"SELECT a, b, sum(x) FROM t GROUP BY a, b ORDER BY b DESC, a",
		"SELECT a FROM t GROUP BY a ORDER BY a, sum(x)": "SELECT a, sum(x) FROM t GROUP BY a ORDER BY a",
		"SELECT sum(x) FROM t GROUP BY a + 1, b + 1": "SET sortAggregateLimitThreshold=1; " +
			"SELECT a + 1, b + 1, sum(x) FROM t GROUP BY a + 1, b + 1 ORDER BY a + 1, b + 1",

		// Servers must send every group.
		"SELECT a FROM t GROUP BY a ORDER BY sum(x)":             "SELECT a, sum(x) FROM t GROUP BY a LIMIT 1000000",
		"SELECT a FROM t GROUP BY a HAVING sum(x) > 1":           "SELECT a, sum(x) FROM t GROUP BY a LIMIT 1000000",
		"SELECT sum(x) FROM t GROUP BY a ORDER BY length(a)":     "SELECT a, sum(x) FROM t GROUP BY a LIMIT 1000000",
		"SELECT a FROM t GROUP BY a ORDER BY sum(x) LIMIT 0":     "SELECT a, sum(x) FROM t GROUP BY a LIMIT 0",
		"SELECT a FROM t GROUP BY a HAVING sum(x) > 1 LIMIT ALL": "SELECT a, sum(x) FROM t GROUP BY a LIMIT ALL",

		"SELECT a FROM t GROUP BY a, b ORDER BY a, sum(x)": "SELECT a, b, sum(x) FROM t GROUP BY a, b LIMIT 1000000",

		// The query accepts trimming.
		"SET minServerGroupTrimSize=50; SELECT a FROM t GROUP BY a HAVING max(x) > 1 ORDER BY sum(x)": "" +
			"SET minServerGroupTrimSize=50; SET minSegmentGroupTrimSize='-1'; " +
			"SELECT a, sum(x), max(x) FROM t GROUP BY a HAVING max(x) > 1 ORDER BY sum(x), a",
	} {
		original := parse(t, asked)
		r, err := reduce.New(original, schema)
		require.NoError(t, err, asked)
		assert.Equal(t, describe(parse(t, sent)), describe(r.ServerQuery()), asked)
		assert.Equal(t, parse(t, asked), original, "the query was changed: %s", asked)
	}
}

func describe(q *query.Query) string {
	var text strings.Builder
	for _, clause := range [][]*query.Expr{q.Select, {q.Where}, q.GroupBy, {q.Having}, q.OrderBy} {
		for _, e := range clause {
			if e != nil {
				text.WriteString(e.Label() + " ")
			}
		}
		text.WriteString("\n")
	}
	return fmt.Sprint(text.String(), q.Table, q.Limit, q.Offset, q.Options)
}

func TestAServerThatMayHaveDroppedGroupsFailsAnExactQuery(t *testing.T) {
	full := reply("INT LONG", []any{1, 1})
	full.Rows = 1_000_000 // No cell is read.
	_, err := run(t, "SELECT a FROM t GROUP BY a ORDER BY count(*)", full)
	assert.Equal(t, query.OverResourceLimit, code(t, err))
	assert.ErrorContains(t, err, "SET minServerGroupTrimSize")
}
