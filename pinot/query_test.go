package pinot_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
)

var limited = fields{
	"query": `{"disableGroovy":false,"useApproximateFunction":"true","maxQueryResponseSizeBytes":1000,
		"maxServerResponseSizeBytes":"200","expressionOverrideMap":{"a+b":"c"},"other":1}`,
	"quota": `{"storage":"1G","maxQueriesPerSecond":"2.5"}`,
}

func TestQuerySettings(t *testing.T) {
	want := pinot.QuerySettings{
		Groovy:                 new(true),
		Approximate:            new(true),
		MaxResponseBytes:       1000,
		MaxServerResponseBytes: 200,
		Overrides:              map[string]string{"a+b": "c"},
		QueriesPerSecond:       2.5,
	}
	reads(t, pinot.ParseTableConfig, table(limited), pinot.TableConfig{Name: "logs_OFFLINE", Query: want})

	logical := record("all", limited, fields{"tableName": "all"})
	logical.SetEntry("physicalTableConfigMap", "logs_OFFLINE", "{}")
	reads(t, pinot.ParseLogicalTable, logical,
		pinot.LogicalTable{Name: "all", Tables: []string{"logs_OFFLINE"}, Query: want})
}

func TestOnlyAskingLiftsALimit(t *testing.T) {
	r := table(limited)
	config := pinot.TableConfig{Name: "logs_OFFLINE"}
	require.NoError(t, config.Apply(r))
	assert.Equal(t, table(limited), r)

	config.Query = pinot.QuerySettings{
		Groovy:                 new(false),
		MaxResponseBytes:       -1,
		MaxServerResponseBytes: 300,
		Overrides:              map[string]string{},
		QueriesPerSecond:       -1,
	}
	require.NoError(t, config.Apply(r))
	assert.JSONEq(t,
		`{"disableGroovy":true,"useApproximateFunction":"true","maxServerResponseSizeBytes":300,"other":1}`,
		r.Simple["query"])
	assert.JSONEq(t, `{"storage":"1G"}`, r.Simple["quota"])
}

func TestBadQuerySettingsForbidGroovyAndKeepTheTable(t *testing.T) {
	for _, bad := range []string{`"no"`, `-1`, `[false]`, `{"x":false}`, `"NaN"`} {
		r := table(fields{
			"query": `{"disableGroovy":` + bad + `,"maxQueryResponseSizeBytes":` + bad +
				`,"expressionOverrideMap":` + bad + `,"timeoutMs":5}`,
			"quota": `{"maxQueriesPerSecond":` + bad + `}`,
		})
		reads(t, pinot.ParseTableConfig, r, pinot.TableConfig{
			Name:    "logs_OFFLINE",
			Timeout: 5 * time.Millisecond,
			Query:   pinot.QuerySettings{Groovy: new(false)},
		})
	}
	reads(t, pinot.ParseTableConfig, table(fields{"quota": "{"}), pinot.TableConfig{Name: "logs_OFFLINE"})
}

func TestClusterSettings(t *testing.T) {
	defaults := pinot.ClusterSettings{Log2m: 8, DefaultLimit: 10, MaxLimit: math.MaxInt32, Timeout: 10 * time.Second}
	assert.Equal(t, defaults, pinot.ParseClusterSettings(nil))
	assert.Equal(t, defaults, pinot.ParseClusterSettings(record("east", fields{
		"default.hyperloglog.log2m":                  "many",
		"pinot.broker.query.response.limit":          "4294967296",
		"pinot.broker.timeoutMs":                     "-5",
		"pinot.broker.disable.query.groovy":          "no",
		"pinot.broker.max.query.response.size.bytes": "B",
		"databaseMaxQueriesPerSecond":                "-1",
	})))

	got := pinot.ParseClusterSettings(record("east", fields{
		"default.hyperloglog.log2m":                         "0",
		"pinot.broker.default.query.limit":                  "50",
		"pinot.broker.query.response.limit":                 " 500 ",
		"pinot.broker.enable.query.limit.override":          "TRUE",
		"pinot.broker.timeout-ms":                           "1500",
		"pinot.all.disable.query.groovy":                    "false",
		"pinot.broker.use.approximate.function":             "true",
		"enable.distinct.count.bitmap.override":             "true",
		"pinot.query.sse.parsing.legacy.literal.unescaping": "false",
		"pinot.broker.max.query.response.size.bytes":        "1.5mb",
		"pinot.broker.max.server.response.size.bytes":       "900",
		"pinot.broker.query.enable.null.handling":           "true",
		"databaseMaxQueriesPerSecond":                       "100",
		"applicationMaxQueriesPerSecond":                    "0.5",
	}))
	assert.Equal(t, pinot.ClusterSettings{
		DefaultLimit:                50,
		QueryLimit:                  500,
		MaxLimit:                    500,
		Timeout:                     1500 * time.Millisecond,
		MaxResponseBytes:            3 << 19,
		MaxServerResponseBytes:      900,
		Options:                     map[string]string{"enableNullHandling": "true"},
		DatabaseQueriesPerSecond:    100,
		ApplicationQueriesPerSecond: 0.5,
		Groovy:                      true,
		Approximate:                 true,
		BitmapDistinctCount:         true,
		UnescapeOnce:                true,
	}, got)
}

func TestFieldSettings(t *testing.T) {
	got := pinot.ParseFieldSettings(table(fields{"fieldConfigList": `[
		{"name":"ts","timestampConfig":{"granularities":["DAY","WEEK"]},"properties":null},
		{"name":"id","timestampConfig":null,"properties":{"isSegmentPartitioned":"true"}}]`}))
	want := pinot.FieldSettings{TimestampColumns: []string{"$ts$DAY", "$ts$WEEK"}, SegmentPartitioned: []string{"id"}}
	assert.Equal(t, want, got)
	assert.Zero(t, pinot.ParseFieldSettings(table(fields{"fieldConfigList": "{"})))
}
