package sql_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

func showQuery(q *query.Query) string {
	text := show(q.Select...)
	if q.Table != "" {
		text += " from " + q.Table
	}
	if q.Where != nil {
		text += " where " + show(q.Where)
	}
	if q.GroupBy != nil {
		text += " group " + show(q.GroupBy...)
	}
	if q.Having != nil {
		text += " having " + show(q.Having)
	}
	if q.OrderBy != nil {
		text += " order " + show(q.OrderBy...)
	}
	return fmt.Sprintf("%s rows %d+%d", text, q.Offset, q.Limit)
}

func assertBadSQL(t *testing.T, err error, want string) {
	t.Helper()
	refusal, ok := errors.AsType[*query.Error](err)
	if assert.True(t, ok, "wanted %q, got %v", want, err) {
		assert.Equal(t, query.BadSQL, refusal.Code)
		assert.Contains(t, refusal.Message, want)
	}
}

func assertRefused(t *testing.T, messages map[string]string) {
	t.Helper()
	for text, want := range messages {
		_, err := sql.Parse(text)
		assertBadSQL(t, err, want)
	}
}

func TestParse(t *testing.T) {
	for _, c := range [][2]string{
		{"select 1", "#1 rows 0+10"},
		{`SELECT ALL * FROM db."t-1";;`, "* from db.t-1 rows 0+10"},
		{`SELECT a AS x, b y, c 'z 1', d AS d FROM t`, "as(a, x), as(b, y), as(c, z 1), d from t rows 0+10"},
		{"SELECT a format, b contains FROM t", "as(a, format), as(b, contains) from t rows 0+10"},
		{"SELECT DISTINCT a, b AS c FROM t", "distinct(a, as(b, c)) from t rows 0+10"},
		{"SELECT /*+ h(a='b') */ a FROM t", "a from t rows 0+10"},
		{
			"SELECT a, max(b) FROM t WHERE c GROUP BY a, 2 HAVING d ORDER BY a, b DESC",
			"a, max(b) from t where c group a, #2 having d order asc(a), desc(b) rows 0+10",
		},
		{
			"SELECT a FROM t ORDER BY a ASC NULLS FIRST, b DESC NULLS LAST",
			"a from t order nullsfirst(asc(a)), nullslast(desc(b)) rows 0+10",
		},
		{"SELECT a FROM t LIMIT 0", "a from t rows 0+0"},
		{"SELECT a FROM t LIMIT 2, 3", "a from t rows 2+3"},
		{"SELECT a FROM t LIMIT 3.9 OFFSET 2", "a from t rows 2+3"},
		{"SELECT a FROM t OFFSET 2 LIMIT 3", "a from t rows 2+3"},
		{"SELECT a FROM t OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY", "a from t rows 2+3"},
		{"SELECT a FROM t FETCH FIRST 1 ROW ONLY", "a from t rows 0+1"},
		{"-- it's\rSELECT/**/a // \"\n, /* ' */ b /***/ , c */ FROM t --", "a, b from t rows 0+10"},
		{"\ufeffSELECT a\r\n\u00a0\r\n\r\nFROM\u00a0t\u2003;\r\n\u00a0\r\n", "a from t rows 0+10"},
		{"SELECT '\u00a0',\u00a0\"\u00a0\" -- '\u00a0", "'\u00a0', \u00a0 rows 0+10"},
	} {
		q, err := sql.Parse(c[0])
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], showQuery(q), c[0])
		}
	}
}

func TestParseTellsWhetherALimitWasGiven(t *testing.T) {
	for clause, want := range map[string]bool{
		"":                      false,
		"OFFSET 1":              false,
		"LIMIT 10":              true,
		"FETCH NEXT 1 ROW ONLY": true,
	} {
		q, err := sql.Parse("SELECT a FROM t " + clause)
		require.NoError(t, err)
		assert.Equal(t, want, q.HasLimit, clause)
	}
}

func TestParseRefuses(t *testing.T) {
	assertRefused(t, map[string]string{
		"":                                  "line 1, column 1: expected a query, but the SQL ends",
		"SET a = 1":                         "column 10: expected a query",
		"SELECT a\r\nFROM t\rWHERE é = \n)": `line 4, column 1: expected an expression, but found ")"`,
		"SELECT é, date FROM t":             `column 11: expected an expression, but found the reserved word "date"`,
		"SELECT a, table FROM t":            `reserved word "table"`,
		"SELECT a FROM t; SELECT b FROM t":  "column 18: only one query",
		"SELECT 1 WHERE true":               "expected the end of the statement",
		"SELECT 'a":                         `column 8: the quote or comment in "'a" is not closed`,
		"SELECT \"a\nb\"":                   "is not closed",
		"SELECT 1 /* a":                     "is not closed",
		`SELECT ""`:                         "a name cannot be empty",
		"SELECT `a`":                        "double quotes, not in backticks",
		"SELECT a::INT":                     `but found ":"`,
		"SELECT a == 1":                     `expected an expression, but found "="`,
		"SELECT ?":                          `but found "?"`,
		"SELECT \x1b[2J":                    `unexpected character "\x1b"`,
		"SELECT '\xff'":                     "not valid UTF-8",
		"SELECT x'abc'":                     "not pairs of hexadecimal digits",
		"SELECT unknown":                    "UNKNOWN can only follow IS",
		"SELECT a IS 1":                     "expected NULL, TRUE",
		"SELECT a NOT 1":                    "expected IN, BETWEEN or LIKE",
		"SELECT a IN ()":                    "expected an expression",
		"SELECT a BETWEEN 1":                `expected "AND"`,
		"SELECT a[0].b":                     "only a name can be followed by a dot",
		"SELECT CASE a END":                 `expected "WHEN"`,
		"SELECT CASE WHEN a THEN 1 ELSE -max(b) END": "ELSE cannot hold an aggregation",
		"SELECT max(DISTINCT a)":                     "only COUNT, SUM and AVG",
		"SELECT DISTINCT * FROM t":                   "not *",
		"SELECT DISTINCT max(a) FROM t":              "DISTINCT cannot select an aggregation",
		"SELECT DISTINCT a FROM t GROUP BY a":        "DISTINCT cannot be used with GROUP BY",
		"SELECT json_extract_scalar(a, '$')":         "jsonExtractScalar takes",
		"SELECT jsonExtractKey(a, b)":                "jsonExtractKey takes",
		"SELECT date_trunc('day', a, b)":             "expected a string",
		"SELECT CAST(a AS VARCHAR(1.5))":             "expected a size",
		"SELECT a FROM t LIMIT -1":                   "expected a number of rows",
		"SELECT a FROM t WHRE a = 1":                 `column 17: "WHRE" is read as the table's alias`,
		"SELECT a FROM t AS u":                       `"u" is read as the table's alias`,
		"SELECT a FROM t, WHERE b":                   `expected a name, but found the reserved word "WHERE"`,
	})
}

func TestParseLeavesToPinot(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT a FROM t, u":                       "a join",
		"SELECT a FROM t x LEFT JOIN u y ON b":     "a join",
		"SELECT a FROM (SELECT a FROM t)":          "a subquery",
		"SELECT a FROM t WHERE b IN (SELECT 1)":    "a subquery",
		"SELECT a FROM t WHERE EXISTS (SELECT 1)":  "EXISTS",
		"SELECT a FROM t WHERE b > ALL (SELECT 1)": "a comparison with ALL",
		"(SELECT 1)":                                          "a query in parentheses",
		"with u AS (SELECT 1) SELECT a FROM u":                "WITH",
		"SELECT a FROM t UNION SELECT a FROM u":               "UNION",
		"EXPLAIN PLAN FOR SELECT a FROM t":                    "EXPLAIN",
		"SELECT rank() OVER (ORDER BY a) FROM t":              "a window",
		"SELECT a FROM t GROUP BY ROLLUP(a)":                  "grouping sets",
		"SELECT a FROM UNNEST(ARRAY[1])":                      "UNNEST",
		"SELECT a FROM t /*+ h */":                            "a hint",
		"SELECT listagg(a) WITHIN GROUP (ORDER BY a)":         "WITHIN after a call",
		"SELECT f(x -> x)":                                    "a lambda",
		"SELECT a NOT SIMILAR TO 'b'":                         "the operator SIMILAR",
		"SELECT a IS JSON":                                    "IS JSON",
		"SELECT a IN (1) + 2":                                 "no parentheses",
		"SELECT a BETWEEN 1 AND 2 = b":                        "no parentheses",
		"SELECT 'a' 'b'":                                      "a string in several parts",
		`SELECT E'\''`:                                        "a string with a prefix",
		"SELECT _ISO-8859-1'a'":                               "a string with a prefix",
		"SELECT {d '2026-01-31'}":                             "a JDBC escape",
		"SELECT TRY_CAST(a AS INT)":                           "TRY_CAST",
		"SELECT CAST(a AS TIME WITH TIME ZONE)":               "a CAST to a type",
		"SELECT a FROM t u; SET usemultistageengine = 'TRUE'": "the multi-stage engine",
	} {
		_, err := sql.Parse(text)
		unsupported, ok := errors.AsType[*query.Unsupported](err)
		if assert.True(t, ok, "%s: %v", text, err) {
			assert.Contains(t, unsupported.What, want, text)
		}
	}
}

func TestOnlyQueriesPass(t *testing.T) {
	for _, text := range []string{
		"INSERT INTO t FROM FILE 'x'",
		"SET useMultistageEngine = true; DELETE FROM t",
		"SELECT a FROM t, u; INSERT INTO t FROM FILE 'x'",
		"EXPLAIN PLAN FOR UPDATE t SET a = 1",
		"WITH u AS (SELECT 1) UPSERT INTO t SELECT * FROM u",
		"ALTER SYSTEM SET a = 1; SELECT 1",
	} {
		_, err := sql.Parse(text)
		assertBadSQL(t, err, "quer")
		_, err = sql.Survey(text)
		assertBadSQL(t, err, "quer")
	}
}

func TestErrorsQuoteLittle(t *testing.T) {
	_, err := sql.Parse("SELECT 'a\n\u202e" + strings.Repeat("b", 1000))
	assertBadSQL(t, err, `"'a\n\u202ebbb`)
	assert.Less(t, len(err.Error()), 150)
}

func TestLimits(t *testing.T) {
	const many = 50_000
	nested := func(open, inner, closing string, n int) string {
		return "SELECT " + strings.Repeat(open, n) + inner + strings.Repeat(closing, n)
	}
	for want, texts := range map[string][]string{
		"the limit is 1048576": {"SELECT 1" + strings.Repeat(" ", sql.MaxLength)},
		"limit of 1024 characters": {
			"SELECT " + strings.Repeat("é", sql.MaxNameLength+1),
			nested("(", "a", ").long", 300),
			"SELECT " + strings.Repeat("1", sql.MaxNameLength+1),
		},
		"limit of 500 levels": {
			nested("(", "a", ")", many),
			nested("f(", "a", ")", many),
			nested("NOT ", "a", "", many),
			nested("- ", "a", "", many),
			nested("ARRAY[", "a", "]", many),
			nested("POSITION(", "a", " IN b)", many),
			nested("CASE ", "a", "", many),
			nested("", "a", "+a", many),
			nested("", "a", "+a", sql.MaxDepth),
			nested("", "a", "[1]", many),
			nested("", "a", " IS NULL", many),
			nested("(", "a", strings.Repeat("+a", 100)+")", 100),
			nested("* FROM (SELECT ", "a", ")", many),
			"SELECT * FROM " + strings.Repeat("(", many),
			"SELECT * FROM t, u WHERE " + strings.Repeat("lookUp(", many),
		},
		"written out for each WHEN or bound": {
			nested("CASE ", "a", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 60),
			nested("(", "a", " BETWEEN SYMMETRIC 1 AND 2)", 60),
		},
	} {
		for _, text := range texts {
			_, err := sql.Parse(text)
			assertBadSQL(t, err, want)
		}
	}

	for _, text := range []string{
		nested("", "a", "+a", sql.MaxDepth-1),
		nested("f(", "a", ")", sql.MaxDepth-1),
		"SELECT " + strings.Repeat("é", sql.MaxNameLength),
		"SELECT 1" + strings.Repeat(" ", sql.MaxLength-len("SELECT 1")),
	} {
		_, err := sql.Parse(text)
		assert.NoError(t, err)
	}
	for _, text := range []string{
		nested("a = 1 AND b OR ", "c", "", many),
		nested("(a) AND ", "c", "", many),
		"SELECT a IN (" + strings.Repeat("1, ", many-1) + "1)",
	} {
		q, err := sql.Parse(text)
		require.NoError(t, err)
		assert.Len(t, q.Select[0].Args, many+1)
	}
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"count": "SELECT count(*) FROM events",
		"groups": "SELECT service, sum(qty) AS total FROM events WHERE region IN ('eu', 'us') AND ts > 1700000000000 " +
			"GROUP BY service ORDER BY total DESC LIMIT 10000",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := sql.Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
