package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestColumnNames(t *testing.T) {
	inDatabase := Table{Name: "db.t", Schema: testSchema}
	exact := Table{Name: "t", Schema: testSchema, ExactCase: true}
	small := Table{Name: "t", Schema: &pinot.Schema{Columns: []pinot.Column{{Name: "t.b"}, {Name: "a"}, {Name: "Z"}}}}
	for _, c := range []struct {
		table      Table
		text, want string
	}{
		{testTable, "USERNAME, T.username AS I", "userName, as(userName, I)"},
		{testTable, "$SEGMENTNAME, $ts$DAY", "$segmentName, $ts$DAY"},
		{testTable, "lookUp('dim', 'a', 'b', I)", "lookup('dim', 'a', 'b', I)"},
		{inDatabase, "db.t.I, t.J", "i, j"},
		{exact, "t.userName", "userName"},
		{small, "A, *, T.B", "a, Z, a, t.b, t.b"},
		{Table{Name: "t"}, "*, Any_Name", "*, Any_Name"},
		{Table{Name: "t", Schema: &pinot.Schema{}, Upsert: true}, "*", "*"},
	} {
		assert.Equal(t, c.want, showQuery(mustBind(t, "SELECT "+c.text+" FROM t", c.table)))
	}
	for _, text := range []string{
		"username FROM t", "T.i FROM t", "u.i FROM t", "i AS a FROM t WHERE a = 1", "i FROM t ORDER BY x",
		"count(*) FROM t GROUP BY x", "count(*) FROM t GROUP BY i HAVING sum(x) > 1", "i FROM t WHERE false AND x = 1",
	} {
		_, err := bindText(t, "SELECT "+text, exact)
		assert.Equal(t, query.UnknownColumn, codeOf(err), text)
	}
}

func TestManyNamesAreFoundLikeFew(t *testing.T) {
	q := mustBind(t, "SELECT I"+strings.Repeat(", USERNAME, $docid", maxScans)+" FROM t", testTable)
	assert.Equal(t, "i"+strings.Repeat(", userName, $docId", maxScans), showQuery(q))
}

func TestColumns(t *testing.T) {
	const text = "SELECT count(*) AS n, $segmentName FROM t WHERE I > 1 GROUP BY s, 2 ORDER BY sum(i + d)"
	q := mustBind(t, text, testTable)
	assert.Equal(t, []string{"d", "i", "s"}, Columns(q))
	assert.Len(t, Columns(mustBind(t, "SELECT * FROM t", testTable)), len(testSchema.Columns))
}

func TestDistinctOnAnUpsertTableHasAFilter(t *testing.T) {
	upserts := testTable
	upserts.Upsert = true
	for text, want := range map[string]string{
		"SELECT DISTINCT i FROM t":               "is_not_null($docId)",
		"SELECT i FROM t WHERE 1 = 1 GROUP BY i": "is_not_null($docId)",
		"SELECT DISTINCT i FROM t WHERE i = 1":   "equals(i,'1')",
	} {
		assert.Equal(t, want, mustBind(t, text, upserts).Where.Label(), text)
	}
	assert.Nil(t, mustBind(t, "SELECT i FROM t", upserts).Where)
	assert.Nil(t, mustBind(t, "SELECT DISTINCT i FROM t", testTable).Where)
}

func TestAggregationVariants(t *testing.T) {
	approximate, bitmap := testTable, testTable
	approximate.Approximate = true
	bitmap.BitmapDistinctCount = true
	bitmap.SegmentPartitioned = []string{"s"}
	for _, c := range []struct {
		table      Table
		text, want string
	}{
		{testTable, "sum(nums) / count(nums)", "divide(summv(nums), countmv(nums))"},
		{testTable, "percentile(nums, 5)", "percentile(nums, 5)"},
		{testTable, "distinctCountHLL(nums)", "distinctcounthllmv(nums, 8)"},
		{testTable, "distinctCountHLL(i, 9)", "distinctcounthll(i, 9)"},
		{Table{Schema: testSchema}, "distinctCountHLL(i)", "distinctcounthll(i)"},
		{testTable, "max(nums) FILTER (WHERE i > 1)", "filter(maxmv(nums), >(i, 1))"},
		{approximate, "count(DISTINCT nums), sum(i)", "distinctcountsmarthll(nums), sum(i)"},
		{approximate, "percentile95mv(nums)", "percentilesmarttdigest(nums, 95)"},
		{approximate, "percentile(i, 5), percentileEst5(i)", "percentilesmarttdigest(i, 5), percentileest5(i)"},
		{bitmap, "count(DISTINCT s)", "segmentpartitioneddistinctcount(s)"},
		{bitmap, "count(DISTINCT nums)", "distinctcountbitmapmv(nums)"},
	} {
		assert.Equal(t, c.want, showQuery(mustBind(t, "SELECT "+c.text+" FROM t", c.table)))
	}

	const typed = "SET autoRewriteAggregationType=true; " +
		"SELECT min(s), max(ts), sum(i), sum(d), sum(l) AS n FROM t GROUP BY j ORDER BY 1, n"
	assert.Equal(t,
		"minstring(s), maxlong(ts), sumint(i), sum(d), as(sum(l), n) GROUP BY j "+
			"ORDER BY asc(minstring(s)), asc(sum(l))",
		showQuery(mustBind(t, typed, testTable)))
}

func TestHoistedSumDoesNotOverflow(t *testing.T) {
	q := mustBind(t, "SELECT sum(TS - 1700000000000) FROM t GROUP BY s ORDER BY 1", testTable)
	const computed = "sub(sum(ts), mult(1.7E12, count(ts)))"
	const name = "sub(sum(ts),mult('1700000000000',count(ts)))"
	assert.Equal(t, "as("+computed+", "+name+") GROUP BY s ORDER BY asc("+computed+")", showQuery(q))
}

func TestHavingComparesExpressions(t *testing.T) {
	q := mustBind(t, "SELECT s FROM t GROUP BY s, userName HAVING NOT min(i) < max(j) OR s = userName", testTable)
	assert.Equal(t, "OR(NOT(<(minus(min(i), max(j)), 0)), =(strcmp(s, userName), 0))", show(q.Having))
}

func TestExpressionOverrides(t *testing.T) {
	table := testTable
	table.Overrides = map[string]string{"upper(s)": "userName", "userName": "lower(s)", "not (valid": "i", "j": ""}
	q := mustBind(t, "SELECT UPPER(S) AS userName, j FROM t WHERE upper(s) = 'A' ORDER BY length(upper(s))", table)
	assert.Equal(t, "as(userName, userName), j WHERE =(userName, 'A') ORDER BY asc(length(userName))", showQuery(q))
}

func TestTimestampHints(t *testing.T) {
	table := testTable
	table.TimestampColumns = []string{"$ts$DAY"}
	q := mustBind(t, "SELECT dateTrunc('day', TS), dateTrunc('hour', ts), dateTrunc('day', ts, 'SECONDS'), "+
		"dateTrunc('day', ts, 'MILLISECONDS', 'Asia/Tokyo') FROM t ORDER BY 1", table)
	require.Len(t, q.Overrides, 1)
	assert.Equal(t, "datetrunc('day', ts)", show(q.Overrides[0].Expr))
	assert.Equal(t, "$ts$DAY", show(q.Overrides[0].With))
}

func TestWithTimeBound(t *testing.T) {
	for where, want := range map[string]string{
		"true":                     "?(dt, '7')",
		"i = 1 OR j = 1":           "AND(OR(=(i, 1), =(j, 1)), ?(dt, '7'))",
		"i = 1 AND j = 1 AND true": "AND(=(i, 1), =(j, 1), ?(dt, '7'))",
	} {
		q := mustBind(t, "SELECT i FROM t WHERE "+where, testTable)
		offline := WithTimeBound(q, routing.TimeBound{Column: "dt", Op: "<=", Value: "7"})
		realtime := WithTimeBound(q, routing.TimeBound{Column: "dt", Op: ">", Value: "7"})
		assert.Equal(t, strings.Replace(want, "?", "<=", 1), show(offline.Where))
		assert.Equal(t, strings.Replace(want, "?", ">", 1), show(realtime.Where))
	}
}

func BenchmarkRewrite(b *testing.B) {
	for name, text := range map[string]string{
		"count":  "SELECT count(*) FROM t",
		"groups": "SELECT s, sum(d) AS n FROM t WHERE dt > 1 AND dt < 9 AND i IN (1, 2) GROUP BY s ORDER BY n DESC",
	} {
		parsed, err := sql.Parse(text)
		require.NoError(b, err)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				compiled, _ := Compile(parsed, testNow)
				bound, _ := Bind(compiled, testTable)
				Filter(bound, testSchema)
				Columns(bound)
			}
		})
	}
}
