package pinot_test

import (
	"maps"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

type fields = map[string]string

func record(id string, simple ...fields) *helix.Record {
	r := helix.NewRecord(id)
	for _, more := range simple {
		maps.Copy(r.Simple, more)
	}
	return r
}

type writable interface{ Apply(*helix.Record) error }

// reads requires that a record parses to want, that writing want back changes
// nothing, and that want survives being written into an empty record.
func reads[T writable](t *testing.T, parse func(*helix.Record) (T, error), r *helix.Record, want T) {
	t.Helper()
	got, err := parse(r)
	require.NoError(t, err)
	require.Equal(t, want, got)
	rewritten := r.Clone()
	require.NoError(t, got.Apply(rewritten))
	require.Equal(t, r, rewritten)
	writes(t, parse, helix.NewRecord(r.ID), want)
}

func writes[T writable](t *testing.T, parse func(*helix.Record) (T, error), r *helix.Record, value T) {
	t.Helper()
	require.NoError(t, value.Apply(r))
	got, err := parse(r)
	require.NoError(t, err)
	require.Equal(t, value, got)
}

func refuses[T any](t *testing.T, parse func(*helix.Record) (T, error), r *helix.Record, field string) {
	t.Helper()
	_, err := parse(r)
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorContains(t, err, field)
}

func table(more fields) *helix.Record {
	return record("logs_OFFLINE", fields{
		"tableName":        "logs_OFFLINE",
		"tableType":        "OFFLINE",
		"segmentsConfig":   "{}",
		"tenants":          "{}",
		"tableIndexConfig": "{}",
		"metadata":         "{}",
	}, more)
}

// appPartitions returns a map of partitions in which the column "app" has some members.
func appPartitions(members string) string { return `{"columnPartitionMap":{"app":{` + members + `}}}` }

func TestTableConfig(t *testing.T) {
	partitions := appPartitions(`"functionName":"Murmur3","numPartitions":4,"functionConfig":{"seed":"9001","x":"y"}`)
	r := table(fields{
		"segmentsConfig":   `{"timeColumnName":"ts","replication":2,"segmentPushFrequency":"DAILY","retention":1.50}`,
		"tenants":          `{"broker":"B","server":"S","tagOverrideConfig":null}`,
		"tableIndexConfig": `{"segmentPartitionConfig":` + partitions + `}`,
		"routing": `{"instanceSelectorType":"replicaGroup",
			"segmentPrunerTypes":["Time","partition"],"useFixedReplica":false}`,
		"ingestionConfig": `{"batchIngestionConfig":{"segmentIngestionFrequency":"HOURLY"}}`,
		"upsertConfig":    `{}`,
		"dedupConfig":     `{"hashFunction":"NONE"}`,
		"isDimTable":      "true",
		"query":           `{"timeoutMs":1500}`,
		"quota":           "kept",
	})
	reads(t, pinot.ParseTableConfig, r, pinot.TableConfig{
		Name:          "logs_OFFLINE",
		TimeColumn:    "ts",
		Replicas:      2,
		BrokerTenant:  "B",
		ServerTenant:  "S",
		Selector:      pinot.ReplicaGroup,
		Pruners:       []pinot.Pruner{pinot.PruneTime, pinot.PrunePartition},
		FixedReplica:  new(false),
		Partitioning:  map[string]pinot.Partitioning{"app": {Function: "Murmur3", Count: 4, Seed: 9001}},
		Upsert:        true,
		Dedup:         true,
		PushFrequency: "HOURLY",
		Dimension:     true,
		Timeout:       1500 * time.Millisecond,
	})

	writes(t, pinot.ParseTableConfig, r, pinot.TableConfig{
		Name: "logs_OFFLINE", TimeColumn: "day", Selector: pinot.Balanced,
		Partitioning: map[string]pinot.Partitioning{"app": {Function: "Murmur3", Count: 8}},
	})
	require.Equal(t, `{"retention":1.50,"timeColumnName":"day"}`, r.Simple["segmentsConfig"])
	require.Contains(t, r.Simple["tableIndexConfig"], `"functionConfig":{"x":"y"}`)
	require.Equal(t, "kept", r.Simple["quota"])
}

func TestTableConfigImplications(t *testing.T) {
	for _, c := range []struct {
		stored fields
		want   pinot.TableConfig
	}{
		{
			stored: fields{"routing": `{"routingTableBuilderName":"partitionawareoffline"}`},
			want:   pinot.TableConfig{Selector: pinot.ReplicaGroup, Pruners: []pinot.Pruner{"partition"}},
		},
		{
			stored: fields{"routing": `{"routingTableBuilderName":"PartitionAwareOffline",
				"instanceSelectorType":"balanced","segmentPrunerTypes":[]}`},
			want: pinot.TableConfig{Selector: pinot.Balanced},
		},
		{stored: fields{"routing": `{"routingTableBuilderName":"PartitionAwareRealtime"}`}},
		{
			stored: fields{"tableIndexConfig": `{"streamConfigs":{"streamType":"kinesis"}}`},
			want:   pinot.TableConfig{Pruners: []pinot.Pruner{"empty"}},
		},
		{
			stored: fields{"ingestionConfig": `{"streamIngestionConfig":
				{"streamConfigMaps":[{"streamType":"kafka"},{"streamType":"kinesis"}]}}`},
			want: pinot.TableConfig{Pruners: []pinot.Pruner{"empty"}},
		},
		{stored: fields{"upsertConfig": `{"mode":"NONE"}`, "dedupConfig": `{"dedupEnabled":false}`, "routing": "null"}},
		{
			stored: fields{"segmentsConfig": `{"segmentPushFrequency":"hourly"}`},
			want:   pinot.TableConfig{PushFrequency: "hourly"},
		},
	} {
		c.want.Name = "logs_OFFLINE"
		reads(t, pinot.ParseTableConfig, table(c.stored), c.want)
	}
	for field, text := range (fields{
		"tableType": "", "routing": "{", "segmentsConfig": `{"replication":[]}`, "query": `{"timeoutMs":"soon"}`,
		"tableIndexConfig": `{"segmentPartitionConfig":{"columnPartitionMap":{"app":{"numPartitions":0}}}}`,
	}) {
		refuses(t, pinot.ParseTableConfig, table(fields{field: text}), field)
	}
}

func TestSchema(t *testing.T) {
	r := record("logs", fields{"schemaJSON": `{"schemaName":"logs","primaryKeyColumns":["app"],
		"dimensionFieldSpecs":[
			{"name":"app","dataType":"STRING","notNull":true},
			{"name":"tags","dataType":"STRING","singleValueField":false}],
		"metricFieldSpecs":[{"name":"n","dataType":"LONG"}],
		"dateTimeFieldSpecs":[{"name":"ts","dataType":"TIMESTAMP","format":"1:DAYS:EPOCH","granularity":"1:HOURS"}],
		"complexFieldSpecs":[{"name":"m","dataType":"MAP"}]}`})
	want := pinot.Schema{Name: "logs", Columns: []pinot.Column{
		{Name: "app", Type: pinot.Dimension, DataType: "STRING"},
		{Name: "tags", Type: pinot.Dimension, DataType: "STRING", MultiValue: true},
		{Name: "n", Type: pinot.Metric, DataType: "LONG"},
		{Name: "ts", Type: pinot.DateTime, DataType: "TIMESTAMP", Format: "1:DAYS:EPOCH", Granularity: "1:HOURS"},
		{Name: "m", Type: pinot.Complex, DataType: "MAP"},
	}}
	reads(t, pinot.ParseSchema, r, want)
	f, err := want.Columns[3].TimeFormat()
	require.NoError(t, err)
	require.Equal(t, "TIMESTAMP", f.String())

	want.Columns[0].DataType = "JSON"
	writes(t, pinot.ParseSchema, r, pinot.Schema{Name: "logs", Columns: want.Columns[:3]})
	require.Contains(t, r.Simple["schemaJSON"], `"notNull":true`)
	require.Contains(t, r.Simple["schemaJSON"], `"primaryKeyColumns":["app"]`)

	for _, bad := range [][]pinot.Column{
		{{Name: "a"}}, {want.Columns[0], want.Columns[0]},
		{{Name: "a", DataType: "INT", Format: "soon"}}, {{Name: "a", DataType: "INT", Type: pinot.LegacyTime}},
	} {
		require.ErrorIs(t, pinot.Schema{Name: "logs", Columns: bad}.Apply(r), helix.ErrInvalid)
	}
	for _, text := range []string{"", "[", `{"metricFieldSpecs":{}}`, `{"metricFieldSpecs":[{}]}`} {
		refuses(t, pinot.ParseSchema, record("logs", fields{"schemaJSON": text}), "schemaJSON")
	}
}

func TestLegacyTimeColumn(t *testing.T) {
	const incoming = `"incomingGranularitySpec":{"name":"in","dataType":"LONG","timeType":"MINUTES","timeUnitSize":5}`
	const outgoing = `"outgoingGranularitySpec":
		{"name":"out","dataType":"INT","timeType":"DAYS","timeFormat":"SIMPLE_DATE_FORMAT:yyyyMMdd"}`
	for spec, want := range map[string]pinot.Column{
		incoming: {Name: "in", DataType: "LONG", Format: "5:MINUTES:EPOCH", Granularity: "5:MINUTES"},
		incoming + "," + outgoing: {
			Name: "out", DataType: "INT", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", Granularity: "1:DAYS",
		},
	} {
		r := record("logs", fields{"schemaJSON": `{"timeFieldSpec":{` + spec + `}}`})
		want.Type = pinot.LegacyTime
		added := pinot.Column{Name: "a", Type: pinot.Metric, DataType: "INT"}
		writes(t, pinot.ParseSchema, r, pinot.Schema{Name: "logs", Columns: []pinot.Column{added, want}})
	}
}

const murmur8 = `"functionName":"Murmur","numPartitions":8`

var storedSegment = fields{
	"segment.start.time": "20454", "segment.end.time": "20455", "segment.total.docs": "120", "segment.crc": "7",
	"segment.creation.time": "5", "segment.offline.push.time": "6", "segment.realtime.status": "DONE",
	"segment.partition.metadata": appPartitions(murmur8 + `,"partitionRanges":"[5 5],[0 1]","functionConfig":null`),
}

func TestSegment(t *testing.T) {
	r := record("logs_7", storedSegment)
	want := pinot.Segment{
		Name:    "logs_7",
		Start:   1767225600000,
		End:     1767312000000,
		Docs:    120,
		Created: 5,
		Pushed:  6,
		Status:  pinot.SegmentDone,
		Partitions: []pinot.SegmentPartitions{
			{Column: "app", Partitioning: pinot.Partitioning{Function: "Murmur", Count: 8}, IDs: []int{0, 1, 5}},
		},
	}
	reads(t, pinot.ParseSegment, r, want)
	require.EqualValues(t, 6, want.Added())

	want.Partitions[0].IDs = []int{2}
	want.Docs = 0
	want.Empty = true
	want.Start = 0
	writes(t, pinot.ParseSegment, r, want)
	writes(t, pinot.ParseSegment, r, pinot.Segment{Name: "logs_7"})
	require.Equal(t, "7", r.Simple["segment.crc"])
}

func TestALegalRangeCostsByItsText(t *testing.T) {
	const field = "segment.partition.metadata"
	for ranges, listed := range map[string]int{"[0 127]": 128, "[0 65534]": 0, "[5 5],[0 2147483646]": 0} {
		stored := appPartitions(`"functionName":"Murmur","numPartitions":2147483647,"partitionRanges":"` + ranges + `"`)
		r := record("s", fields{field: stored})
		s, err := pinot.ParseSegment(r)
		require.NoError(t, err)
		require.Len(t, s.Partitions[0].IDs, listed, ranges)
		require.NoError(t, s.Apply(r))
		require.Contains(t, r.Simple[field], ranges)
	}
}

func TestASegmentInDoubtHoldsEverything(t *testing.T) {
	doubtful := fields{"segment.start.time": "-1", "segment.end.time": "3", "segment.time.unit": "WEEKS"}
	for field, text := range doubtful {
		s, _ := pinot.ParseSegment(record("s", storedSegment, fields{field: text}))
		start, end := s.Range()
		require.Equal(t, []int64{0, math.MaxInt64}, []int64{start, end}, field)
	}
	const field = "segment.partition.metadata"
	for _, rest := range []string{
		``,
		`,"partitionRanges":"[0 2000000000]"`,
		`,"partitionRanges":"[0 65534]"`,
		`,"partitionRanges":"[0 1],[8 8]"`,
		`,"partitionRanges":"[-1 1]"`,
		`,"partitions":[1,8]`,
		`,"partitions":[-1]`,
		`,"partitionRanges":"[2 1]"`,
		`,"partitions":3`,
	} {
		r := record("s", storedSegment, fields{field: appPartitions(murmur8 + rest)})
		refuses(t, pinot.ParseSegment, r, field)
		s, _ := pinot.ParseSegment(r)
		require.Empty(t, s.Partitions)
		require.EqualValues(t, 120, s.Docs)
	}
}

func BenchmarkParseSegment(b *testing.B) {
	partitioned := appPartitions(`"functionName":"Murmur","numPartitions":4,"partitions":[2],"functionConfig":null`)
	for name, partitions := range (fields{"plain": "", "partitioned": partitioned}) {
		r := record("s", storedSegment, fields{"segment.partition.metadata": partitions})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := pinot.ParseSegment(r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestLineage(t *testing.T) {
	r := record("logs_OFFLINE")
	r.Lists = map[string][]string{
		"1": {"a,b", "m", "COMPLETED", "7", "true"},
		"2": {"", "n", "IN_PROGRESS", "8"},
		"3": {"c", "o", "REVERTED", "9"},
	}
	want := pinot.Lineage{
		"1": {From: []string{"a", "b"}, To: []string{"m"}, State: pinot.LineageCompleted, Time: 7},
		"2": {From: []string{}, To: []string{"n"}, State: pinot.LineageInProgress, Time: 8},
		"3": {From: []string{"c"}, To: []string{"o"}, State: pinot.LineageReverted, Time: 9},
	}
	reads(t, pinot.ParseLineage, r, want)
	require.Equal(t, map[string]bool{"a": true, "b": true, "n": true, "o": true}, want.Hidden())
	for _, bad := range [][]string{{"a", "b"}, {"a", "b", "LOST", "1"}, {"a", "b", "COMPLETED", "now"}} {
		r.Lists["bad"] = bad
		refuses(t, pinot.ParseLineage, r, "bad")
	}
}

func TestInstancePartitions(t *testing.T) {
	r := record("logs_OFFLINE")
	r.Lists = map[string][]string{"0_0": {"a"}, "0_1": {"b"}, "1_0": {"c", "d"}, "1_1": {"e"}}
	reads(t, pinot.ParseInstancePartitions, r, pinot.InstancePartitions{{{"a"}, {"b"}}, {{"c", "d"}, {"e"}}})
	r.Lists["999999999_0"] = nil
	refuses(t, pinot.ParseInstancePartitions, r, "2_0")
}

func TestLogicalTable(t *testing.T) {
	r := record("all", fields{
		"tableName":            "all",
		"brokerTenant":         "B",
		"refOfflineTableName":  "a_OFFLINE",
		"refRealtimeTableName": "b_REALTIME",
		"timeBoundaryConfig":   `{"boundaryStrategy":"min","parameters":{"includedTables":["a_OFFLINE"]}}`,
	})
	r.Maps["physicalTableConfigMap"] = fields{
		"a_OFFLINE":  `{"multiCluster":false,"x":1}`,
		"b_REALTIME": `{"multiCluster":true}`,
	}
	reads(t, pinot.ParseLogicalTable, r, pinot.LogicalTable{
		Name: "all", Tables: []string{"a_OFFLINE", "b_REALTIME"}, MultiCluster: []string{"b_REALTIME"},
		RefOffline: "a_OFFLINE", RefRealtime: "b_REALTIME", BoundaryTables: []string{"a_OFFLINE"}, BrokerTenant: "B",
	})
	refuses(t, pinot.ParseLogicalTable, record("all"), "physicalTableConfigMap")
}

func TestAddress(t *testing.T) {
	stored := fields{"HELIX_HOST": "h", "HELIX_PORT": "1", "grpcPort": "2", "queryServerPort": "3", "adminPort": "-1"}
	reads(t, pinot.ParseAddress, record("x", stored), pinot.Address{Host: "h", Port: 1, GRPCPort: 2, QueryPort: 3})
	for _, r := range []*helix.Record{
		record("Server_a_8098"),
		record("a_8098_x"),
		record("x", fields{"HELIX_HOST": "Server_a", "HELIX_PORT": "8098"}),
	} {
		a, err := pinot.ParseAddress(r)
		require.NoError(t, err)
		require.Equal(t, pinot.Address{Host: "a", Port: 8098}, a)
	}
	refuses(t, pinot.ParseAddress, record("Server_a"), "HELIX_PORT")
}

func TestNames(t *testing.T) {
	names := fields{"logs": "logs", "Default.logs": "logs", "db.logs": "db.logs", "a.b.c": "", ".a": "", "a/b": ""}
	for name, want := range names {
		stored, err := pinot.StoredName(name)
		require.Equal(t, want, stored)
		require.Equal(t, want == "", err != nil)
	}
	require.EqualValues(t, "SCHEMAS/db.logs", pinot.SchemaPath("db.logs_REALTIME"))
	require.EqualValues(t, "INSTANCE_PARTITIONS/logs_CONSUMING", pinot.InstancePartitionsPath("logs_REALTIME"))

	name, ok := pinot.ParseRealtimeName("logs__3__17__20260101T0930Z")
	require.True(t, ok)
	created := time.Date(2026, 1, 1, 9, 30, 0, 0, time.UTC)
	require.Equal(t, pinot.RealtimeName{Table: "logs", Partition: 3, Sequence: 17, Created: created}, name)
	require.Equal(t, "logs__3__17__20260101T0930Z", name.String())
	_, ok = pinot.ParseRealtimeName("logs__3__x__20260101T0930Z")
	require.False(t, ok)
}

func TestModelsDropDirectly(t *testing.T) {
	require.Equal(t, helix.Dropped, pinot.SegmentModel().Next(pinot.Consuming, helix.Dropped))
	require.Equal(t, helix.Offline, pinot.SegmentModel().Next(helix.Online, pinot.Consuming))
	require.Equal(t, helix.Dropped, pinot.BrokerModel().Next(helix.Online, helix.Dropped))
}
