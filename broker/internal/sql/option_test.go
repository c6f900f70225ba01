package sql_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/sql"
)

func TestOptionsInAQuery(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"SELECT 1":                                         nil,
		"set TIMEOUTMS = 050; SELECT 1":                    {"timeoutMs": "50"},
		"SET \"s\u212aipUpsert\" = TRUE; SELECT 1":         {"skipUpsert": "true"},
		"SET Mine = 'it''s'; SELECT 1; SET b = -.50;":      {"Mine": "it's", "b": "-0.50"},
		"SET a = 1; SET a = 2; SELECT 1":                   {"a": "2"},
		"SET timeoutms = 1; SET timeoutMs = 1; SELECT 1":   {"timeoutMs": "1"},
		"SELECT 1 option ( timeoutms = 5, b=x y#,) ; \r\n": {"timeoutMs": "5", "b": "x y#"},
		"SELECT 1 OPTION\u00a0(a='b')\u00a0":               {"a": "'b'"},
		"SET a = 1; SELECT 1 OPTION(a=2, b=3)":             {"a": "1", "b": "3"},
		"/* SET a = 1; */ SELECT 1 /* OPTION(b=2) */":      nil,
		"SELECT 'OPTION(a=1)'":                             nil,
		"SELECT option(a = 1), 2":                          nil,
		// Pinot finds the clause even here.
		"SELECT 1 -- OPTION(useMultistageEngine=true)": {"useMultistageEngine": "true"},
	} {
		q, err := sql.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, q.Options, text)
		outline, err := sql.Survey(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, outline.Options, text)
	}
}

func TestBadOptionsInAQuery(t *testing.T) {
	assertRefused(t, map[string]string{
		"SET a = b; SELECT 1":                                    "column 9: expected a number, TRUE, FALSE",
		"SET a = 1 SELECT 1":                                     "expected the end of the statement",
		"SELECT 1 OPTION(a)":                                     `column 10: OPTION takes name=value, not "a"`,
		"SELECT 1 OPTION(a=b=c)":                                 "OPTION takes name=value",
		"SET timeoutms = 1; SET timeoutMs = 2; SELECT 1":         "in other letter case",
		"SELECT 1 OPTION(timeoutms=1, timeoutMs=1, timeoutms=2)": "in other letter case",
	})
}

func TestParseOptions(t *testing.T) {
	options, err := sql.ParseOptions(" ENABLENULLHANDLING=true;; Mine = a,b ;empty=;\r\n")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"enableNullHandling": "true", "Mine": "a,b", "empty": ""}, options)

	for text, want := range map[string]string{
		"a":                       `name=value, not "a"`,
		"a=1,b=2":                 "name=value",
		"timeoutMs=1;timeoutms=2": `"timeoutMs" has two values`,
	} {
		_, err := sql.ParseOptions(text)
		assertBadSQL(t, err, want)
	}
}
