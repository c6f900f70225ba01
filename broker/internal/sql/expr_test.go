package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

// show writes a tree as calls. A literal other than an INT, a string or null has its type.
func show(list ...*query.Expr) string {
	var parts []string
	for _, e := range list {
		switch {
		case e.Kind == query.Function:
			parts = append(parts, e.Name+"("+show(e.Args...)+")")
		case e.Kind == query.Identifier:
			parts = append(parts, e.Name)
		case e.Value.IsNull():
			parts = append(parts, "<null>")
		case e.Value.Type() == query.Int:
			parts = append(parts, fmt.Sprintf("#%s", e.Value))
		case e.Value.Type() == query.String:
			parts = append(parts, "'"+e.Value.Text()+"'")
		default:
			parts = append(parts, fmt.Sprintf("%s:%s", e.Value.Type(), e.Value))
		}
	}
	return strings.Join(parts, ", ")
}

func assertTrees(t *testing.T, trees map[string]string) {
	t.Helper()
	for text, want := range trees {
		e, err := sql.ParseExpr(text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, show(e), text)
		}
	}
}

func TestLiterals(t *testing.T) {
	assertTrees(t, map[string]string{
		"007":                   "#7",
		"7.":                    "#7",
		"2147483647":            "#2147483647",
		"2147483648":            "LONG:2147483648",
		"-2147483648":           "#-2147483648",
		"-9223372036854775808":  "LONG:-9223372036854775808",
		"- -(+3)":               "#3",
		"7.0":                   "DOUBLE:7.0",
		".5":                    "DOUBLE:0.5",
		"-25e-1":                "DOUBLE:-2.5",
		"-0.0":                  "DOUBLE:0.0",
		"1E999":                 "DOUBLE:Infinity",
		"True":                  "BOOLEAN:true",
		"false":                 "BOOLEAN:false",
		"null":                  "<null>",
		"''":                    "''",
		`'it''s \ "so" -- é'`:   `'it's \ "so" -- é'`,
		"'a''''b'":              "'a'b'",
		"DATE '2026-01-31'":     "'2026-01-31'",
		"timestamp '2026 noon'": "'2026 noon'",
		"ARRAY[1, 'a']":         "arrayvalueconstructor(#1, 'a')",
		"array[]":               "arrayvalueconstructor()",
	})
}

func TestNames(t *testing.T) {
	assertTrees(t, map[string]string{
		"userId":       "userId",
		"$segmentName": "$segmentName",
		"5xx":          "5xx",
		"1e":           "1e",
		"größe":        "größe",
		"ſelect":       "ſelect",
		"count":        "count",
		"final":        "final",
		`"from"`:       "from",
		`"a ""b"" c"`:  `a "b" c`,
		`db."t 1".c`:   "db.t 1.c",
		"(a).b.c":      "a.b.c",
		"t.*":          "*",
		"m['k'][0]":    "item(item(m, 'k'), #0)",
	})
}

func TestOperators(t *testing.T) {
	assertTrees(t, map[string]string{
		"a - b - c * d / e % f":          "minus(minus(a, b), mod(divide(times(c, d), e), f))",
		"a + b || c":                     "plus(a, ||(b, c))",
		"-a[1] * +b":                     "times(minusprefix(item(a, #1)), plusprefix(b))",
		"a<1 OR a<=2 OR a>3":             "OR(LESS_THAN(a, #1), LESS_THAN_OR_EQUAL(a, #2), GREATER_THAN(a, #3))",
		"a>=-1 = b":                      "EQUALS(GREATER_THAN_OR_EQUAL(a, #-1), b)",
		"a != b <> c":                    "NOT_EQUALS(NOT_EQUALS(a, b), c)",
		"a OR b AND NOT c = d":           "OR(a, AND(b, NOT(EQUALS(c, d))))",
		"(a AND b) AND (c AND (d OR e))": "AND(a, b, c, OR(d, e))",
		"NOT a = b IS NULL":              "NOT(IS_NULL(EQUALS(a, b)))",
		"a IS NOT UNKNOWN":               "IS_NOT_NULL(a)",
		"a is true and b is not false":   "AND(istrue(a), isnotfalse(b))",
		"a IS DISTINCT FROM b + 1":       "isdistinctfrom(a, plus(b, #1))",
		"a IS NOT DISTINCT FROM b = c":   "EQUALS(isnotdistinctfrom(a, b), c)",
		"a + 1 IN (1, (2))":              "IN(plus(a, #1), #1, #2)",
		"(a, b) NOT IN ((1, 2))":         "NOT_IN(row(a, b), row(#1, #2))",
		"a BETWEEN 1 AND b + 2 AND c":    "AND(BETWEEN(a, #1, plus(b, #2)), c)",
		"a NOT BETWEEN 1 AND 2":          "NOT(BETWEEN(a, #1, #2))",
		"a NOT LIKE 'x' ESCAPE '!'":      "NOT(LIKE(a, 'x', '!'))",
		"a ILIKE 'x' || b":               "LIKE(a, ||('x', b))",
		"a + 1 AT TIME ZONE 'UTC' = b":   "EQUALS(attimezone(plus(a, #1), 'UTC'), b)",

		"CASE WHEN a THEN 1 WHEN b THEN 2 ELSE 3 END": "case(a, #1, b, #2, #3)",
		"CASE a WHEN 1 THEN b WHEN 2, 3 THEN c END":   "case(EQUALS(a, #1), b, IN(a, #2, #3), c, <null>)",
		"CASE WHEN a THEN sum(b) END":                 "case(a, sum(b), <null>)",
	})
}

func TestCalls(t *testing.T) {
	assertTrees(t, map[string]string{
		"now()":                            "now()",
		"Distinct_Count_HLL(a, 12)":        "distinctcounthll(a, #12)",
		`x."regexpLike"(a, 'b')`:           "REGEXP_LIKE(a, 'b')",
		"left(a, 1)":                       "left(a, #1)",
		"COUNT(*) FILTER (WHERE a)":        "filter(count(*), a)",
		"count(ALL a)":                     "count(a)",
		"count(DISTINCT a)":                "distinctcount(a)",
		"AVG(distinct a)":                  "distinctavg(a)",
		"jsonExtractScalar(a, '$', 'INT')": "jsonextractscalar(a, '$', 'INT')",
		"CAST(a AS int)":                   "cast(a, 'INTEGER')",
		"CAST(a AS LONG)":                  "cast(a, 'BIGINT')",
		"CAST(a AS DOUBLE PRECISION)":      "cast(a, 'DOUBLE')",
		"CAST(a AS big_decimal(9, 2))":     "cast(a, 'DECIMAL')",
		"CAST(a AS CHARACTER VARYING(5))":  "cast(a, 'VARCHAR')",
		"CAST(a AS string)":                "cast(a, 'VARCHAR')",
		"CAST(a AS BYTES)":                 "cast(a, 'VARBINARY')",
		"CAST(a AS timestamp)":             "cast(a, 'TIMESTAMP')",
		"CAST(a AS Json)":                  "cast(a, 'Json')",
		"CAST(a AS INT ARRAY)":             "cast(a, 'ARRAY')",
		"EXTRACT(dayOfWeek FROM a)":        "extract('DOW', a)",
		"EXTRACT(Weeks FROM a)":            "extract('`Weeks`', a)",
		"TRIM(a)":                          "trim('BOTH', ' ', a)",
		"TRIM('x' FROM a)":                 "trim('BOTH', 'x', a)",
		"TRIM(leading FROM a)":             "trim('LEADING', ' ', a)",
		"TRIM(TRAILING 'x' FROM a)":        "trim('TRAILING', 'x', a)",
		"SUBSTRING(a FROM 1 FOR 2)":        "substring(a, #1, #2)",
		"substring(a, 1)":                  "substring(a, #1)",
		"POSITION('x' IN a FROM 2)":        "position('x', a, #2)",
		"ceiling(a)":                       "ceil(a)",
		"FLOOR(a TO day)":                  "floor(a, 'DAY')",
		"timestampAdd(hour, 1, a)":         "timestampadd('HOUR', #1, a)",
		"DATE_TRUNC(week, a, 'SECONDS')":   "datetrunc('WEEK', a, 'SECONDS')",
		"date_trunc('week', a)":            "datetrunc('week', a)",
	})
}

// Pinot accepts each of these, and reads it as something else.
func TestWhatPinotMisreads(t *testing.T) {
	assertTrees(t, map[string]string{
		"x'00Ff'":                     "BYTES:00ff",
		"018446744073709551617":       "BIG_DECIMAL:18446744073709551617",
		"-18446744073709551617":       "BIG_DECIMAL:-18446744073709551617",
		"- -9223372036854775808":      "BIG_DECIMAL:9223372036854775808",
		"sum(value + 10)":             "sum(plus(value, #10))",
		"a BETWEEN SYMMETRIC 2 AND 1": "OR(BETWEEN(a, #2, #1), BETWEEN(a, #1, #2))",
	})
	for _, limit := range []string{"ALL", "4294967297", "1e400"} {
		q, err := sql.Parse("SELECT a FROM t LIMIT " + limit)
		require.NoError(t, err)
		assert.Equal(t, 1<<31-1, q.Limit, limit)
	}
	assertRefused(t, map[string]string{
		"SELECT now() - INTERVAL '1' DAY":            "INTERVAL needs the multi-stage engine",
		"SELECT ARRAY_AGG(DISTINCT a, 'INT') FROM t": "only COUNT, SUM and AVG take DISTINCT",
	})
}

func TestParseExprReadsTheWholeText(t *testing.T) {
	_, err := sql.ParseExpr("a + 1 b")
	assertBadSQL(t, err, `column 7: expected the end, but found "b"`)
}
