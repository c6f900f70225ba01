package rewrite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checkFilters(t *testing.T, options string, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		q := mustBind(t, options+"SELECT i FROM t WHERE "+c[0], testTable)
		assert.Equal(t, c[1], show(q.Where), c[0])
		assert.Equal(t, c[1] == "false", NeverMatches(q), c[0])
	}
}

func TestLiteralsAreFitted(t *testing.T) {
	checkFilters(t, "", [][2]string{
		{"i > 1.5", ">(i, 1)"},
		{"i > -1.5", ">=(i, -1)"},
		{"i = 2.0", "=(i, 2)"},
		{"i = 1.5", "false"},
		{"i IN (1.5, 1.5)", "false"},
		{"i < 3000000000", ""},
		{"i BETWEEN 0.5 AND 3000000000", ">(i, 0)"},
		{"l > 1e19", "false"},
		{"l > -99999999999999999999", ""},
		{"l >= 1234567890123456800.0", ">=(l, 1234567890123456800)"},
		{"l < 1.0 / 0", ""},
		{"d = 9007199254740993", "false"},
		{"d = 1152921504606846976", "=(d, 1.152921504606847E18)"},
		{"d > 9007199254740993", ">(d, 9.007199254740992E15)"},
		{"f > 0.1", ">(f, 0.1)"},
		{"f > -1e300", ">=(f, -3.4028234663852886E38)"}, // Which -Infinity is not.
		{"CAST(d AS BIGINT) <= 1.5", "<=(cast(d, 'LONG'), 1)"},

		// These fail on a server, as through Pinot's broker.
		{"i IN (1.5, 2)", "IN(i, 1.5, 2)"},
		{"nums > 1.5", ">(nums, 1.5)"},
		{"i > 'x' AND i < 5", "AND(>(i, 'x'), <(i, 5))"},
	})
}

func TestLiteralsHaveTheirStoredText(t *testing.T) {
	checkFilters(t, "", [][2]string{
		{"i IN ('007', '+8')", "IN(i, 7, 8)"},
		{"s = '007'", "=(s, '007')"},
		{"d NOT IN (1, '2')", "NOT_IN(d, 1.0, 2.0)"},
		{"flag", "=(flag, 1)"},
		{"bin = 'AB'", "=(bin, ab)"},
		{"ts = '1970-01-01 00:00:01'", "=(ts, 1000)"},
		{"ts < '1970-01-01T01:00:02+01:00'", "<(ts, 2000)"},
	})
}

func TestPredicatesMerge(t *testing.T) {
	checkFilters(t, "", [][2]string{
		{"i = 1 OR j = 1 OR (true AND (i IN (2, 3) OR i = 1.5))", "OR(IN(i, 1, 2, 3), =(j, 1))"},
		{"NOT (nums = 1 OR nums = 2)", "NOT(IN(nums, 1, 2))"},
		{"i >= 1 AND j = 1 AND i <= 9 AND i <= 7", "AND(BETWEEN(i, 1, 7), =(j, 1))"},
		{"i >= 1 AND i > '1' AND i BETWEEN 0 AND 7", "RANGE(i, '(1..7]')"},
		{"d >= 1 AND d < 2.5", "RANGE(d, '[1.0..2.5)')"},
		{"nums > 9 AND nums < 1", "AND(>(nums, 9), <(nums, 1))"},
		{"i = i AND NOT j <> j", ""},
		{"NOT (i = 1 OR NULL)", "false"},
	})
}

func TestExpressionsAreCompared(t *testing.T) {
	checkFilters(t, "", [][2]string{
		{"i < j", "<(minus(i, j), 0)"},
		{"l < d", "<(minus(l, d), 0)"},
		{"rand() = rand()", "=(minus(rand(), rand()), 0)"},
		{"s > upper(userName)", ">(strcmp(s, upper(userName)), 0)"},
		{"CAST(i AS VARCHAR) < coalesce(s, 'a')", "<(strcmp(cast(i, 'STRING'), coalesce(s, 'a')), 0)"},
		{"s - userName > 5", ">(minus(s, userName), 5)"},
		{"l = ts", "=(=(l, ts), true)"},
		{"f <= d", "=(<=(f, d), true)"},
		{"CASE WHEN d > 1 THEN l ELSE 0 END > l", "=(>(case(>(d, 1), l, 0), l), true)"},
		{"jsonExtractScalar(s, '$.a', 'long') > l", "=(>(jsonextractscalar(s, '$.a', 'long'), l), true)"},
		{"least(l, d) > l", ">(minus(least(l, d), l), 0)"},
		{"s BETWEEN '*' AND 'b'", "AND(>=(strcmp(s, '*'), 0), <=(strcmp(s, 'b'), 0))"},
	})
}

func TestNullsPassNoComparison(t *testing.T) {
	checkFilters(t, nullHandling, [][2]string{
		{"i < 3000000000", "IS_NOT_NULL(i)"},
		{"i = i", "IS_NOT_NULL(i)"},
		{"i = 1.5", "false"},
		{"NOT i = 1.5", "IS_NOT_NULL(i)"},
		{"NOT i <> 1.5", "false"},
		{"i NOT BETWEEN 1 AND 2", "AND(IS_NOT_NULL(i), NOT(BETWEEN(i, 1, 2)))"},
		{"NOT (i IS NULL OR NOT j = 1)", "AND(IS_NOT_NULL(i), =(j, 1))"},
		{"NOT (i IS NOT NULL AND text_match(s, 'a'))", "OR(IS_NULL(i), NOT(TEXT_MATCH(s, 'a')))"},
	})
}

func TestNegationsAreProtectedBesideAFilteredAggregation(t *testing.T) {
	for where, want := range map[string]string{
		"s NOT LIKE 'a%'":            "AND(NOT(LIKE(s, 'a%')), NOT(LIKE(s, 'a%')))",
		"i = 1 OR NOT NOT j = 1":     "OR(=(i, 1), AND(NOT(NOT(=(j, 1))), NOT(NOT(=(j, 1)))))",
		"i <> 1 AND NOT rand() > .5": "AND(<>(i, 1), NOT(>(rand(), 0.5)))",
	} {
		q := mustBind(t, "SELECT count(*) FILTER (WHERE i > 1) FROM t WHERE "+where, testTable)
		assert.Equal(t, want, show(q.Where))
	}
}

func TestNullsPassNoNegationWithinFilter(t *testing.T) {
	const text = "SELECT count(*) FILTER (WHERE NOT (i = 1 AND flag)) FROM t"
	assert.Equal(t, "filter(count(*), OR(AND(IS_NOT_NULL(i), NOT(=(i, 1))), AND(IS_NOT_NULL(flag), NOT(flag))))",
		showQuery(GuardFilters(mustBind(t, nullHandling+text, testTable))))
	assert.Equal(t, "filter(count(*), NOT(AND(=(i, 1), flag)))", showQuery(GuardFilters(mustBind(t, text, testTable))))
}

func TestConvertedTimesBecomeRanges(t *testing.T) {
	checkFilters(t, "", [][2]string{
		{"timeConvert(dt, 'days', 'HOURS') > 25", ">=(dt, 2)"},
		{"timeConvert(l, 'SECONDS', 'MINUTES') = 2", "RANGE(l, '[120..180)')"},
		{"timeConvert(i, 'SECONDS', 'DAYS') < 30000", ""},
		{"dateTimeConvert(ts, 'TIMESTAMP', 'EPOCH|SECONDS|5', '1:MINUTES') <= 13", "<(ts, 120000)"},
		{"dateTrunc('month', dt, 'DAYS') = 31", "RANGE(dt, '[31..59)')"},
		{"dateTrunc('week', dt, 'DAYS') BETWEEN 5 AND 11", "RANGE(dt, '[11..18)')"},
		{"dateTrunc('day', ts) >= 1 AND ts < 100000000", "RANGE(ts, '[86400000..100000000)')"},
	})
	for _, where := range []string{
		"timeConvert(l, 'SECONDS', 'MINUTES') >= 0",
		"timeConvert(l, 'NANOSECONDS', 'DAYS') > 200000",
		"timeConvert(d, 'SECONDS', 'MINUTES') > 5",
		"timeConvert(l, 'SECONDS', 'WEEKS') > 5",
		"timeConvert(l, 'SECONDS', 'MINUTES') <> 5",
		"dateTrunc('day', ts, 'MILLISECONDS', 'Asia/Tokyo') > 5",
		"dateTrunc('decade', ts) > 5",
		"dateTimeConvert(l, '1:DAYS:EPOCH', '1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd', '1:DAYS') = 20200101",
	} {
		compiled, err := compileText(t, "SELECT i FROM t WHERE "+where)
		require.NoError(t, err)
		checkFilters(t, "", [][2]string{{where, show(compiled.Where)}})
	}
}

func TestLongFilter(t *testing.T) {
	const terms = 10_000
	var text strings.Builder
	for n := range terms {
		fmt.Fprintf(&text, "i = %d OR j + %d = 1 OR ", n, n)
	}
	q := mustBind(t, "SELECT i FROM t WHERE "+text.String()+"false", testTable)
	require.Len(t, q.Where.Args, 1+terms)
	assert.Len(t, q.Where.Args[0].Args, 1+terms)
}
