package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func filterOf(t *testing.T, where string, schema *pinot.Schema) string {
	t.Helper()
	q := mustBind(t, "SELECT count(*) FROM t WHERE "+where, Table{Name: "t", Schema: schema})
	return strings.ReplaceAll(Filter(q, schema).String(), "\"", "")
}

func TestFilter(t *testing.T) {
	for where, want := range map[string]string{
		"true":                         "?",
		"I = 1.0":                      "i IN (1)",
		"i IN ('007', 8) AND j + 1= 2": "(i IN (7, 8) AND ?)",
		"s = 7 OR s = '007'":           "s IN (7, 007)",
		"flag AND bin = 'AB'":          "(flag IN (1) AND bin IN (ab))",
		"ts = '1970-01-01 00:00:01.5'": "ts IN (1500)",
		"dt > 1.5":                     "dt > 1",
		"dt > 1 AND dt <= 5":           "(dt > 1 AND dt <= 5)",
		"NOT (dt < 5 AND d > 1)":       "NOT (dt < 5 AND ?)",
		"dt NOT IN (1, 2)":             "NOT dt IN (1, 2)",

		"timeConvert(dt, 'DAYS', 'HOURS') >= 48": "dt >= 2",
	} {
		assert.Equal(t, want, filterOf(t, where, testSchema), where)
	}
	for _, where := range []string{
		"i > 1", "i <> 1", "i IN (1, 'x')", "i IN (1, 3000000000)", "s = 1.5", "f = 1", "d = 1", "amount = 1",
		"nums = 1", "$segmentName = 'a'", "$time > 1", "dt > 'x'", "ts = 'soon'", "dt IS NULL", "dt = i",
	} {
		assert.Equal(t, "?", filterOf(t, where, testSchema), where)
	}
	assert.Equal(t, "?", filterOf(t, "i = 1", nil))
}

// The router knows where a server's order of a time column is not that of time.
func TestFilterHandsOnTimesAsTheyAreWritten(t *testing.T) {
	for _, c := range []struct{ dataType, format, where, want string }{
		{"INT", "SIMPLE_DATE_FORMAT|yyyyMMdd", "x < 20200201", "x < 20200201"},
		{"STRING", "SIMPLE_DATE_FORMAT|yyyy-MM-dd|Asia/Tokyo", "x = '2020-01-05'", "x IN (2020-01-05)"},
		{"STRING", "SIMPLE_DATE_FORMAT|yyyy-MM-dd", "x < '2020-1-5'", "x < 2020-1-5"},
	} {
		schema := &pinot.Schema{Columns: []pinot.Column{{Name: "x", DataType: c.dataType, Format: c.format}}}
		assert.Equal(t, c.want, filterOf(t, c.where, schema), "%s with %s", c.where, c.format)
	}
}

func TestFilterPastTheRoutersLimitsIsUnknown(t *testing.T) {
	assert.Equal(t, "?", filterOf(t, "i IN (2"+strings.Repeat(",1", routing.MaxFilterSize)+")", testSchema))
	assert.Equal(t, "?", filterOf(t, strings.Repeat("NOT ", routing.MaxFilterDepth)+"dt = 1", testSchema))
}
