package admin_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

var (
	dayColumn    = pinot.Column{Name: "day", DataType: "INT", Format: "1:DAYS:EPOCH"}
	keyColumn    = pinot.Column{Name: "key", DataType: "STRING"}
	clicksColumn = pinot.Column{Name: "clicks", Type: pinot.Metric, DataType: "LONG"}
	byKey        = pinot.Partitioning{Function: "Murmur", Count: 4}
)

func schemaOf(columns ...pinot.Column) pinot.Schema { return pinot.Schema{Columns: columns} }

func setting(set func(*pinot.TableConfig)) func(*pinot.TableConfig) error {
	return func(c *pinot.TableConfig) error {
		set(c)
		return nil
	}
}

// withTable has four servers, a broker, and one table that is timed by day and partitioned by key.
func withTable(t *testing.T, config pinot.TableConfig) bench {
	b := created(t, "Server_a_1", "Server_b_1", "Server_c_1", "Server_d_1", "Broker_e_1")
	b.Admin = b.Allowing(admin.AnyHarm)
	config.TimeColumn = "day"
	config.Partitioning = map[string]pinot.Partitioning{"key": byKey}
	require.NoError(t, b.AddTable(t.Context(), config, schemaOf(dayColumn, keyColumn, clicksColumn)))
	return b
}

func property[T any](b bench, path helix.Path, parse func(*helix.Record) (T, error)) T {
	b.t.Helper()
	parsed, err := helix.Get(b.t.Context(), b.Cluster().PropertyStore(), path, parse)
	require.NoError(b.t, err)
	return parsed
}

func (b bench) tableConfig(table string) pinot.TableConfig {
	return property(b, pinot.TableConfigPath(table), pinot.ParseTableConfig)
}

func (b bench) schema(table string) pinot.Schema {
	return property(b, pinot.SchemaPath(table), pinot.ParseSchema)
}

func TestBadValuesOfTablesAreRefused(t *testing.T) {
	const table = "t_OFFLINE"
	b, ctx := withTable(t, pinot.TableConfig{Name: table}), t.Context()
	type (
		adm    = *admin.Admin
		config = pinot.TableConfig
	)
	set := func(edit func(*config)) func(adm) error {
		return func(a adm) error { return a.UpdateTable(ctx, table, setting(edit)) }
	}
	add := func(c config, columns ...pinot.Column) func(adm) error {
		return func(a adm) error { return a.AddTable(ctx, c, schemaOf(columns...)) }
	}
	columns := func(columns ...pinot.Column) func(adm) error {
		return func(a adm) error { return a.SetSchema(ctx, "t", schemaOf(columns...)) }
	}
	column := func(c pinot.Column) func(adm) error { return columns(dayColumn, keyColumn, c) }
	groups := func(groups ...[]string) func(adm) error {
		return func(a adm) error { return a.SetInstancePartitions(ctx, table, pinot.InstancePartitions{groups}) }
	}
	logical := func(l pinot.LogicalTable) func(adm) error {
		return func(a adm) error { return a.SetLogicalTable(ctx, l, logsSchema) }
	}
	timed := func(format string) pinot.Column { return pinot.Column{Name: "at", DataType: "LONG", Format: format} }
	numericKey := pinot.Column{Name: "key", DataType: "INT"}
	for text, change := range map[string]func(adm) error{
		"did you mean replicaGroup?": set(func(c *config) { c.Selector = "replicaGroups" }),
		"did you mean partition?":    set(func(c *config) { c.Pruners = []pinot.Pruner{"partitions"} }),
		"did you mean Murmur?": set(func(c *config) {
			c.Partitioning["key"] = pinot.Partitioning{Function: "Murmer", Count: 2}
		}),
		"-1 replicas":                         set(func(c *config) { c.Replicas = -1 }),
		`no column "Day"; did you mean day?`:  set(func(c *config) { c.TimeColumn = "Day" }),
		`no column "user"`:                    set(func(c *config) { c.Partitioning["user"] = byKey }),
		`"key" cannot be the time column`:     set(func(c *config) { c.TimeColumn = "key" }),
		`no column "ts"`:                      add(config{Name: "u_OFFLINE", TimeColumn: "ts"}, keyColumn),
		"cannot hold a space":                 add(config{Name: "u v_OFFLINE"}, keyColumn),
		"cannot hold __":                      add(config{Name: "u__v_OFFLINE"}, keyColumn),
		"share a time column":                 add(config{Name: "t_REALTIME", TimeColumn: "at"}, timed("EPOCH")),
		`column "key" as DIMENSION STRING`:    add(config{Name: "t_REALTIME"}, numericKey),
		`must keep column "day"`:              columns(keyColumn),
		`must keep column "key"`:              columns(dayColumn),
		`column "day" needs a time format`:    columns(keyColumn, pinot.Column{Name: "day", DataType: "LONG"}),
		"did you mean STRING?":                column(pinot.Column{Name: "k", DataType: "VARCHAR(20)"}),
		"did you mean DOUBLE?":                column(pinot.Column{Name: "k", DataType: "duoble"}),
		"holds a space":                       column(pinot.Column{Name: "k 2", DataType: "INT"}),
		`"key" and "KEY" have the same name`:  column(pinot.Column{Name: "KEY", DataType: "INT"}),
		"JSON column cannot have many values": column(pinot.Column{Name: "k", DataType: "JSON", MultiValue: true}),
		"did you mean DAYS?":                  column(timed("1:DAY:EPOCH")),
		"did you mean EPOCH?":                 column(timed("1:DAYS:EPOC")),
		"would take for UTC":                  column(timed("SIMPLE_DATE_FORMAT|yyyyMMdd|UTC+8")),
		`unknown time zone "Asia/Tokio"`:      column(timed("1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd tz(Asia/Tokio)")),
		"from the year down":                  column(timed("SIMPLE_DATE_FORMAT|ddMMyyyy")),
		"did you mean Server_a_1?":            groups([]string{"server_a_1"}),
		"is a broker and not a server":        groups([]string{"Broker_e_1"}),
		"names a server twice":                groups([]string{"Server_a_1"}, []string{"Server_a_1"}),
		"a replica group with no server":      groups([]string{"Server_a_1"}, nil),
		"is a server and not a broker":        func(a adm) error { return a.AssignBrokers(ctx, table, "Server_a_1") },
		"not in database":                     logical(pinot.LogicalTable{Name: "db.l", Tables: []string{table}}),
		"is not an offline member": logical(pinot.LogicalTable{
			Name: "l", Tables: []string{table}, RefOffline: "u_OFFLINE",
		}),
	} {
		b.refuses(helix.ErrInvalid, text, change)
	}
	b.refuses(helix.ErrNotFound, "did you mean t_OFFLINE?",
		logical(pinot.LogicalTable{Name: "l", Tables: []string{"T_OFFLINE"}}))
	b.refuses(helix.ErrNotFound, "u_OFFLINE", func(a adm) error { return a.AssignBrokers(ctx, "u_OFFLINE") })
	require.NoError(t, logical(pinot.LogicalTable{Name: "l", Tables: []string{table}})(b.Admin))
	b.refuses(helix.ErrExists, "LOGICAL/TABLE/l", add(config{Name: "l_OFFLINE"}, keyColumn))

	b.edit("PROPERTYSTORE/CONFIGS/TABLE/"+table, func(r *helix.Record) {
		r.Simple["fieldConfigList"] = `[{"name":"clicks"}]`
	})
	b.refuses(helix.ErrInvalid, `must keep column "clicks"`, columns(dayColumn, keyColumn))
}

func TestATimeColumnHasATypeThatCanHoldATime(t *testing.T) {
	b, ctx := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"}), t.Context()
	for _, dataType := range []string{"boolean", "JSON", "BYTES"} {
		day := pinot.Column{Name: "day", DataType: dataType, Format: dayColumn.Format}
		b.refuses(helix.ErrInvalid, "holds no time", func(a *admin.Admin) error {
			return a.AddTable(ctx, pinot.TableConfig{Name: "u_OFFLINE", TimeColumn: "day"}, schemaOf(day))
		})
		b.refuses(helix.ErrInvalid, "holds no time", func(a *admin.Admin) error {
			return a.SetSchema(ctx, "t", schemaOf(day, keyColumn))
		})
	}
}

func TestTheNamesOfTablesDifferInMoreThanCase(t *testing.T) {
	b, ctx := withTable(t, pinot.TableConfig{Name: "logs_OFFLINE"}), t.Context()
	typed := func(name string) func(*admin.Admin) error {
		return func(a *admin.Admin) error { return a.AddTable(ctx, pinot.TableConfig{Name: name}, schemaOf(keyColumn)) }
	}
	logical := func(name string) func(*admin.Admin) error {
		table := pinot.LogicalTable{Name: name, Tables: []string{"logs_OFFLINE"}}
		return func(a *admin.Admin) error { return a.SetLogicalTable(ctx, table, schemaOf(keyColumn)) }
	}
	matchAnyCase := func(value string) {
		b.edit("CONFIGS/CLUSTER/demo", func(r *helix.Record) { r.Simple["enable.case.insensitive"] = value })
	}
	require.NoError(t, logical("all")(b.Admin))
	for _, change := range []func(*admin.Admin) error{
		typed("LOGS_OFFLINE"), typed("Logs_REALTIME"), typed("ALL_OFFLINE"), logical("All"), logical("LOGS"),
	} {
		b.refuses(helix.ErrExists, "only in letter case", change)
	}

	matchAnyCase("false")
	require.NoError(t, typed("LOGS_OFFLINE")(b.Admin))
	require.NoError(t, logical("All")(b.Admin))

	// A pair that is stored already blocks nothing.
	matchAnyCase("true")
	require.NoError(t, typed("LOGS_REALTIME")(b.Admin))
	require.NoError(t, logical("All")(b.Admin))
}

func TestATableIsStoredAsPinotSpellsIt(t *testing.T) {
	b, ctx := created(t), t.Context()
	typed := pinot.TableConfig{
		Name:         "t_OFFLINE",
		TimeColumn:   "at",
		Selector:     "STRICT_REPLICA_GROUP",
		Pruners:      []pinot.Pruner{"Time", "time"},
		Partitioning: map[string]pinot.Partitioning{"hour": {Function: "MODULO", Count: 2}},
	}
	require.NoError(t, b.AddTable(ctx, typed, schemaOf(
		pinot.Column{Name: "at", DataType: "timestamp"},
		pinot.Column{Name: "hour", DataType: "long", Format: "epoch|hours|2"})))
	config := b.record("PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE").Simple
	require.JSONEq(t, `{"instanceSelectorType":"strictReplicaGroup","segmentPrunerTypes":["time"]}`, config["routing"])
	require.Contains(t, config["tableIndexConfig"], `"Modulo"`)
	require.JSONEq(t, `{"schemaName":"t","dateTimeFieldSpecs":[
		{"name":"at","fieldType":"DATE_TIME","dataType":"TIMESTAMP","format":"TIMESTAMP",
			"granularity":"1:MILLISECONDS"},
		{"name":"hour","fieldType":"DATE_TIME","dataType":"LONG","format":"EPOCH|HOURS|2","granularity":"2:HOURS"}]}`,
		b.record("PROPERTYSTORE/SCHEMAS/t").Simple["schemaJSON"])

	for _, own := range []pinot.Selector{"byName", "com.example.ReplicaGroup"} {
		require.NoError(t, b.UpdateTable(ctx, "t_OFFLINE", setting(func(c *pinot.TableConfig) { c.Selector = own })))
		require.Equal(t, own, b.tableConfig("t_OFFLINE").Selector)
	}
}

func TestAStoredFaultOfATableBlocksNoOtherChange(t *testing.T) {
	b := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"})
	b.edit("PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE", func(r *helix.Record) {
		r.Simple["routing"] = `{"instanceSelectorType":"replicaGroups","segmentPrunerTypes":["clock"]}`
		r.Simple["segmentsConfig"] = `{"timeColumnName":"gone"}`
	})
	require.NoError(t, b.UpdateTable(t.Context(), "t_OFFLINE", setting(func(c *pinot.TableConfig) { c.Replicas = 3 })))
	require.Equal(t, "3", b.record("IDEALSTATES/t_OFFLINE").Simple["REPLICAS"])
	require.NoError(t, b.SetSchema(t.Context(), "t", schemaOf(keyColumn)))
}

func TestTheHalvesOfATableShareASchemaAndATimeColumn(t *testing.T) {
	b, ctx := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"}), t.Context()
	before := b.schema("t")
	plainClicks := pinot.Column{Name: "clicks", DataType: "long"}
	at := pinot.Column{Name: "at", Type: pinot.DateTime, DataType: "LONG", Format: "EPOCH", Granularity: "1:SECONDS"}
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: "t_REALTIME"}, schemaOf(plainClicks, at)))
	require.ElementsMatch(t, append(before.Columns, at), b.schema("t").Columns)
	require.Equal(t, "day", b.tableConfig("t_REALTIME").TimeColumn)

	require.Zero(t, b.writes(func() {
		require.NoError(t, b.SetSchema(ctx, "t", schemaOf(dayColumn, keyColumn, plainClicks, at)))
	}), "a metric stays one")
	require.NoError(t, b.UpdateTable(ctx, "t_REALTIME", setting(func(c *pinot.TableConfig) { c.TimeColumn = "at" })))
	require.Equal(t, "at", b.tableConfig("t_OFFLINE").TimeColumn)
}

func TestALogicalTableGetsWhatPinotDemands(t *testing.T) {
	b, ctx := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"}), t.Context()
	given := pinot.LogicalTable{
		Name: "l", Tables: []string{"far_REALTIME", "t_OFFLINE"}, MultiCluster: []string{"far_REALTIME"},
	}
	require.NoError(t, errors.Join(b.SetLogicalTable(ctx, given, logsSchema), b.AssignBrokers(ctx, "l", "Broker_e_1")))
	given.RefOffline, given.RefRealtime, given.BoundaryTables = "t_OFFLINE", "far_REALTIME", []string{"t_OFFLINE"}
	require.Equal(t, given, property(b, pinot.LogicalTablePath("l"), pinot.ParseLogicalTable))
}

func TestASelectorThatRoutesByGroupsNeedsThem(t *testing.T) {
	b, ctx := withTable(t, pinot.TableConfig{Name: "t_OFFLINE"}), t.Context()
	byGroups := func(a *admin.Admin) error {
		choose := setting(func(c *pinot.TableConfig) { c.Selector = "MultiStageReplicaGroup" })
		return a.UpdateTable(ctx, "t_OFFLINE", choose)
	}
	b.refuses(helix.ErrInvalid, "set those first", byGroups)
	require.NoError(t, b.SetInstancePartitions(ctx, "t_OFFLINE", pinot.InstancePartitions{{{"Server_a_1"}}}))
	require.NoError(t, byGroups(b.Admin))
}
