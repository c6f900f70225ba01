package sql_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

// tableCases has queries, and the tables that each reads.
var tableCases = [][2]string{
	{"SELECT 1", ""},
	{`SELECT a, b FROM db."T""1" WHERE c GROUP BY d, e ORDER BY f, g LIMIT 1, 2`, `db.T"1`},
	{"SELECT * FROM a x, b AS y (c, d), a", "a b"},
	{"SELECT * FROM a LEFT OUTER JOIN b USING (x, y), c CROSS APPLY d OUTER APPLY e", "a b c d e"},
	{"SELECT * FROM ((a JOIN b ON x) JOIN (SELECT y, z FROM c) ON x), LATERAL (TABLE d)", "a b c d"},
	{"SELECT * FROM a JOIN b ON f(x) WITHIN GROUP (ORDER BY y, z) = ARRAY[1, 2], c", "a b c"},
	{"SELECT * FROM a /*+ h(x='y'), i */, UNNEST((SELECT x FROM b)) WITH ORDINALITY AS u (v, w), c", "a b c"},
	{"SELECT (SELECT x FROM a) FROM b WHERE y IN (SELECT 1 FROM c) ORDER BY f(TABLE d)", "a b c d"},
	{"(SELECT x FROM a) UNION ALL SELECT x, y FROM b EXCEPT TABLE c MINUS VALUES (1), (2)", "a b c"},
	{"SELECT EXTRACT(DAY FROM x), TRIM(y FROM z), x IS NOT DISTINCT FROM y FROM a", "a"},
	{"EXPLAIN PLAN WITHOUT IMPLEMENTATION FOR WITH w AS (TABLE a) TABLE w", "a"},

	// Comments and strings.
	{"SELECT 'FROM x', \"FROM y\" /* FROM z */ FROM a -- , b", "a"},
	{"SELECT 1 -- '\rFROM a // '\n, b", "a b"},
	{"SELECT 1 /***/ ' */ FROM a -- '", "a"},
	{"SELECT 1 /* /* */ FROM a -- */", "a"},
	{`SELECT '\' FROM a -- '`, "a"},
	{`SELECT E'\'' FROM a -- '`, "a"},
	{`SELECT 1e'\' FROM a -- '`, "a"},
	{"SELECT 1.FROM a", "a"},
	{"SELECT 1 FROM aOPTION(x=1)", "a"},

	// WITH hides a table only where its item is sure to be meant.
	{"WITH w (x, y) AS (TABLE a), v AS (TABLE w) SELECT x, y FROM v, w WHERE x IN (TABLE w)", "a"},
	{"WITH w AS (TABLE w) TABLE w", "w"},
	{"WITH v AS (TABLE w), w AS (SELECT 1) TABLE v", "w"},
	{"WITH RECURSIVE w AS (TABLE w) TABLE w", "w"},
	{"WITH w AS (SELECT 1) SELECT * FROM W, db.w", "W db.w"},
	{`WITH "db.w" AS (SELECT 1) TABLE db.w`, "db.w"},
	{"SELECT * FROM (WITH w AS (SELECT 1) TABLE w), w", "w"},
	{"WITH w AS (SELECT 1) SELECT * FROM (WITH w AS (SELECT 2) TABLE w), w", ""},
	{"SELECT x IN (WITH w AS (SELECT 1) SELECT 1 FROM a WHERE y, (TABLE w))", "a w"},
	{"WITH w AS (SELECT 1) TABLE w UNION TABLE w ORDER BY (TABLE w)", "w"},
	{"WITH w AS (SELECT 1) SELECT lookUp('w', 'x', 'y', z) FROM w", "w"},

	// Tables within strings.
	{`SELECT "Look_Up"('a', 'x', 'y', lookup('b', 'x', 'y', (SELECT 1 FROM c))) FROM d`, "a b c d"},
	{"SELECT 1 FROM a WHERE IN_SUBQUERY(f(x, y), 'SELECT ID_SET(x) FROM b WHERE y = ''z''') = 1", "a b"},
	{"SELECT inPartitionedSubquery(x, 'SELECT inSubquery(y, ''SELECT 1 FROM a'') FROM b')", "a b"},
	{"SELECT ınSubquery(x, 'SELECT 1 FROM a\u1680')", "a"},
	{"SELECT distinctCountThetaSketch(x, '', 'lookUp(''a'', ''x'', ''y'', z) = 1', '$1') FROM b", "a b"},
}

func TestSurveyFindsTables(t *testing.T) {
	for _, c := range tableCases {
		outline, err := sql.Survey(c[0])
		if assert.NoError(t, err, c[0]) {
			assert.Equal(t, c[1], strings.Join(outline.Tables, " "), c[0])
		}
	}
}

func TestSurveyTellsLookupsApart(t *testing.T) {
	outline, err := sql.Survey("SELECT lookUp('a', 'x', 'y', z), IN_SUBQUERY(x, 'SELECT lookUp(''b'') FROM c') FROM a")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, outline.Tables)
	assert.Equal(t, []string{"a", "b"}, outline.Lookups)
}

func TestSurveyFindsFunctions(t *testing.T) {
	for _, text := range []string{
		"SELECT GROOVY('a', 'b') FROM t",
		"SELECT _gro_ovy /* */ ('a', 'b') FROM t, u",
		`SELECT 1 FROM t JOIN u ON x."Groovy"('a', 'b')`,
		"SELECT {fn groovy('a', 'b')}",
		"WITH w AS (SELECT max(a) OVER (ORDER BY groovy('a', 'b')) FROM t) TABLE w",
		"SELECT lookUp('t', 'a', 'b', groovy('a', 'b'))",
		"SELECT IN_SUBQUERY(a, 'SELECT groovy(''a'', ''b'') FROM t')",
		"SELECT DISTINCT_COUNT_RAW_THETA_SKETCH(a, '', 'b = 1', 'groovy(''a'', ''b'') = 1', '$1')",
	} {
		outline, err := sql.Survey(text)
		require.NoError(t, err, text)
		assert.Contains(t, outline.Functions, "groovy", text)
		checkAgreement(t, text)
	}

	outline, err := sql.Survey("SELECT groovy, 'groovy(', text_match(a, 'b'), f(f(1)) /* groovy() */ FROM t")
	require.NoError(t, err)
	assert.Equal(t, []string{"TEXT_MATCH", "f"}, outline.Functions)
}

func TestSurveyRefusesWhatItCannotTell(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT lookUp(concat('a', 'b'), 'x', 'y', z)", "cannot tell what lookup reads"},
		{"SELECT lookUp('a' 'b', 'x', 'y', z)", "cannot tell what lookup reads"},
		{"SELECT IN_SUBQUERY(x, E'SELECT 1')", "cannot tell what insubquery reads"},
		{"SELECT IN_SUBQUERY(x, 'SELECT ''''a FROM t''''')", "four quotes in a row"},
		{"SELECT IN_SUBQUERY(x, 'DELETE FROM t')", "in the string given to insubquery: line 1, column 1"},
		{"SELECT IN_SUBQUERY(x, 'SET database = ''d''; TABLE t')", "its own clusters or database"},
		{"SELECT IN_SUBQUERY(x, 'TABLE t OPTION(enablemulticlusterrouting=true)')", "its own clusters"},
		{"SELECT lookUp('a', SELECT 1 FROM b)", "a bare subquery"},
		{"SELECT distinctCountThetaSketch(x, '', 'a) b', '$1')", "expected the end"},
		{`SELECT U&"gr\006fovy"('a', 'b')`, "Unicode escapes"},
		{`SELECT * FROM U&"\0061"`, "Unicode escapes"},
		{"SELECT * FROM TABLE(f('a'))", "a table function"},
		{"SELECT * FROM f('a')", "a table function"},
		{"SELECT * FROM a JOIN b ON x MULTISET UNION y, c", "MULTISET"},
		{"SELECT * FROM a, 1", "expected a name"},
		{"SELECT (1] FROM a", `expected ")"`},
		{"SELECT 1) FROM a", "expected the end of the statement"},
	} {
		_, err := sql.Survey(c[0])
		assertBadSQL(t, err, c[1])
	}
}

func TestSurveyTreeRefusesAComputedTable(t *testing.T) {
	q, err := sql.Parse("SELECT lookUp(concat('a', 'b'), 'x', 'y', z) FROM t")
	require.NoError(t, err)
	_, err = sql.SurveyTree(q)
	assertBadSQL(t, err, "cannot tell what lookup reads")
}

// To Pinot a non-breaking space is a letter, which would make w another name
// than that of the WITH item.
func TestSurveyGivesTheTextThatItRead(t *testing.T) {
	outline, err := sql.Survey("\ufeffWITH w\u00a0AS (SELECT '\u00a0') TABLE w")
	require.NoError(t, err)
	assert.Empty(t, outline.Tables)
	assert.Equal(t, "WITH w AS (SELECT '\u00a0') TABLE w", outline.Text)
}

func FuzzParseAndSurveyAgree(f *testing.F) {
	for _, c := range tableCases {
		f.Add(c[0])
	}
	f.Add("SET a = -1.5; SELECT DISTINCT CASE a WHEN x'ff' THEN -b[1] END c FROM t WHERE d NOT LIKE 'e' OPTION(f=g)")
	f.Add("SELECT CAST(a AS DEC(1, 2)), sum(DISTINCT b) FILTER (WHERE c BETWEEN 1 AND 2e3) FROM t OFFSET 1 ROW")
	f.Fuzz(checkAgreement)
}

// checkAgreement holds Parse, Survey and SurveyTree to one another.
func checkAgreement(t *testing.T, text string) {
	q, parseErr := sql.Parse(text)
	outline, surveyErr := sql.Survey(text)
	if surveyErr != nil {
		assertBadSQL(t, surveyErr, "")
		_, unsupported := errors.AsType[*query.Unsupported](parseErr)
		require.False(t, unsupported, "a query to forward has no outline")
		return
	}
	again, err := sql.Survey(outline.Text)
	require.NoError(t, err)
	require.Equal(t, outline, again)
	if parseErr != nil {
		return
	}
	fromTree, err := sql.SurveyTree(q)
	require.NoError(t, err)
	require.Equal(t, outline.Options, fromTree.Options)
	require.Equal(t, outline.Tables, fromTree.Tables)
	require.Equal(t, outline.Lookups, fromTree.Lookups)
	for _, name := range []string{"groovy", "lookup", "insubquery", "inpartitionedsubquery"} {
		require.Equal(t, slices.Contains(outline.Functions, name), slices.Contains(fromTree.Functions, name), name)
	}
}
