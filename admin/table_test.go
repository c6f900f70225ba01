package admin_test

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/pinot"
)

var logsSchema = pinot.Schema{Columns: []pinot.Column{{Name: "app", DataType: "STRING"}}}

func TestManySegmentsTakeFewWritesAndMetadataComesFirst(t *testing.T) {
	const table, count = "logs_OFFLINE", 9000
	b, ctx := created(t, "Server_a_1", "Server_b_1", "Server_c_1", "Broker_d_1"), t.Context()
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: table, Replicas: 2}, logsSchema))
	segments := make([]admin.Segment, count)
	for i := range segments {
		segments[i].Metadata = pinot.Segment{Name: fmt.Sprint("logs_", i), Start: 1, End: 2, Docs: 3}
	}
	var described, stored atomic.Int64 // The segments with metadata: so far, and when they are placed.
	defer b.server.Intercept(func(r helixtest.Request) error {
		switch {
		case r.Op == helixtest.OpCreate && strings.HasPrefix(r.Path, "/demo/PROPERTYSTORE/SEGMENTS/"+table+"/"):
			described.Add(1)
		case r.Op == helixtest.OpSet && r.Path == "/demo/IDEALSTATES/"+table:
			stored.Store(described.Load())
		}
		return nil
	})()
	require.LessOrEqual(t, b.writes(func() { require.NoError(t, b.AddSegments(ctx, table, segments...)) }), 5)
	require.EqualValues(t, count, stored.Load())

	load := map[string]int{}
	for _, replicas := range b.ideal(table).View().All() {
		for server := range replicas.All() {
			load[server]++
		}
	}
	require.Equal(t, map[string]int{"Server_a_1": 6000, "Server_b_1": 6000, "Server_c_1": 6000}, load)
	require.Zero(t, b.writes(func() { require.NoError(t, b.AddSegments(ctx, table, segments[:50]...)) }))
}

func TestATablesLife(t *testing.T) {
	b, ctx := created(t), t.Context()
	const offline, realtime = "logs_OFFLINE", "logs_REALTIME"
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: offline}, logsSchema))
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: realtime}, pinot.Schema{}))
	require.Contains(t, b.record("PROPERTYSTORE/SCHEMAS/logs").Simple["schemaJSON"], `"app"`)
	require.ErrorIs(t, b.AddTable(ctx, pinot.TableConfig{Name: offline}, logsSchema), helix.ErrExists)
	require.ErrorIs(t, b.AddTable(ctx, pinot.TableConfig{Name: "raw"}, logsSchema), helix.ErrInvalid)

	segment := admin.Segment{
		Metadata: pinot.Segment{Name: "s", Status: pinot.SegmentInProgress},
		Servers:  []string{"a_1"},
	}
	unplaced := admin.Segment{Metadata: pinot.Segment{Name: "t"}}
	require.Zero(t, b.writes(func() {
		require.ErrorIs(t, b.AddSegments(ctx, realtime, segment, segment), helix.ErrInvalid)
		require.ErrorIs(t, b.AddSegments(ctx, realtime, segment, unplaced), helix.ErrInvalid)
		require.ErrorIs(t, b.AddSegments(ctx, "other_OFFLINE", segment), helix.ErrNotFound)
	}))
	require.NoError(t, b.AddInstance(ctx, "a_1"))
	placed := func() map[string]string { return maps.Collect(b.ideal(realtime).View().Replicas("s").All()) }
	require.NoError(t, b.AddSegments(ctx, realtime, segment))
	require.Equal(t, map[string]string{"a_1": pinot.Consuming}, placed())
	done := admin.Segment{Metadata: pinot.Segment{Name: "s", Status: pinot.SegmentDone}}
	require.NoError(t, b.AddSegments(ctx, realtime, done))
	require.Equal(t, map[string]string{"a_1": helix.Online}, placed())
	require.NoError(t, b.DropSegments(ctx, realtime, "s", "s", "gone"))
	require.Empty(t, placed())
	require.Empty(t, b.server.Children("/demo/PROPERTYSTORE/SEGMENTS/"+realtime))

	require.NoError(t, b.UpdateTable(ctx, offline, func(c *pinot.TableConfig) error {
		c.Selector = pinot.ReplicaGroup
		return nil
	}))
	require.ErrorIs(t, b.UpdateTable(ctx, offline, func(*pinot.TableConfig) error { return io.EOF }), io.EOF)
	require.Contains(t, b.record("PROPERTYSTORE/CONFIGS/TABLE/" + offline).Simple["routing"], "replicaGroup")
	entry := pinot.LineageEntry{To: []string{"m"}, State: pinot.LineageInProgress}
	require.NoError(t, b.SetLineage(ctx, offline, "1", entry))
	require.NoError(t, b.SetInstancePartitions(ctx, offline, pinot.InstancePartitions{{{"a_1"}}}))
	require.NoError(t, b.AddInstance(ctx, "Broker_b_1"))
	require.NoError(t, b.AssignBrokers(ctx, offline, "Broker_b_1"))
	require.Equal(t, []string{offline}, b.ideal(pinot.BrokerResource).Partitions())
	clashing := pinot.LogicalTable{Name: "logs", Tables: []string{offline}}
	require.ErrorIs(t, b.SetLogicalTable(ctx, clashing, logsSchema), helix.ErrExists)
	require.NoError(t, b.SetLogicalTable(ctx, pinot.LogicalTable{Name: "all", Tables: []string{offline}}, logsSchema))

	require.NoError(t, b.SetLogicalTable(ctx, pinot.LogicalTable{Name: "all", Tables: []string{realtime}}, logsSchema))
	require.NoError(t, b.DropTable(ctx, offline))
	require.Equal(t, []string{"all", "logs"}, b.server.Children("/demo/PROPERTYSTORE/SCHEMAS"))
	require.NoError(t, b.DropLogicalTable(ctx, "all"))
	require.NoError(t, b.DropResource(ctx, realtime))
	require.NoError(t, b.DropTable(ctx, realtime), "the remains")
	require.ErrorIs(t, b.DropTable(ctx, realtime), helix.ErrNotFound)
	require.Empty(t, b.ideal(pinot.BrokerResource).Partitions())
	for _, path := range b.tree("/demo/PROPERTYSTORE") {
		require.Empty(t, must(b.server.Get(path)), path)
	}
}
