package admin_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
)

const (
	pinotController = "Controller_p_9000"
	leadResource    = "leadControllerResource"
	consumingName   = "logs__0__1__20260101T0000Z"
)

// withTables has a hybrid table, a logical one over its offline half, and a plain resource.
func withTables(t *testing.T) bench {
	b, ctx := created(t, "Server_a_1", "Server_b_1", "Server_idle_1", "Broker_c_1"), t.Context()
	onA := []string{"Server_a_1"}
	consuming := pinot.Segment{Name: consumingName, Status: pinot.SegmentInProgress}
	require.NoError(t, errors.Join(
		b.AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, logsSchema),
		b.AddTable(ctx, pinot.TableConfig{Name: "logs_REALTIME"}, logsSchema),
		b.AddSegments(ctx, "logs_OFFLINE", admin.Segment{Metadata: pinot.Segment{Name: "s"}, Servers: onA}),
		b.AddSegments(ctx, "logs_REALTIME", admin.Segment{Metadata: consuming, Servers: onA}),
		b.SetLogicalTable(ctx, pinot.LogicalTable{Name: "all", Tables: []string{"logs_OFFLINE"}}, logsSchema),
		b.AssignBrokers(ctx, "logs_OFFLINE", "Broker_c_1"),
		b.AddResource(ctx, "db", "OnlineOffline", helix.Customized),
	))
	b.Admin = b.Allowing(admin.AnyHarm)
	return b
}

// underPinot adds what a Pinot controller leaves behind when it is down.
func underPinot(t *testing.T) bench {
	b := withTables(t)
	require.NoError(t, b.AddResource(t.Context(), leadResource, "MasterSlave", helix.FullAuto))
	require.NoError(t, b.AddInstance(t.Context(), pinotController))
	return b
}

// refuses checks that a change writes nothing, and fails in the same way in a dry run.
func (b bench) refuses(want error, text string, change func(*admin.Admin) error) {
	b.t.Helper()
	require.Zero(b.t, b.writes(func() {
		_, rehearsed := b.DryRun(b.t.Context(), change)
		for _, err := range []error{rehearsed, change(b.Admin)} {
			require.ErrorIs(b.t, err, want, text)
			require.ErrorContains(b.t, err, text)
		}
	}), text)
}

func TestPinotsRecordsAreLeftToItsController(t *testing.T) {
	b, ctx := underPinot(t), t.Context()
	type adm = *admin.Admin
	add := func(table string, s pinot.Segment, servers ...string) func(adm) error {
		return func(a adm) error { return a.AddSegments(ctx, table, admin.Segment{Metadata: s, Servers: servers}) }
	}
	set := func(resource, name, value string) func(adm) error {
		return func(a adm) error { return a.UpdateResource(ctx, resource, admin.WithResourceField(name, value)) }
	}
	wider := pinot.Schema{Columns: []pinot.Column{logsSchema.Columns[0], {Name: "n", DataType: "INT"}}}
	realtimeOnly := []string{"logs_REALTIME"}
	for _, c := range []struct {
		advice string
		change func(adm) error
	}{
		{"DELETE /tables/logs?type=REALTIME", func(a adm) error { return a.DropTable(ctx, "logs_REALTIME") }},
		{"DELETE /tables/logs?type=OFFLINE", func(a adm) error { return a.DropResource(ctx, "logs_OFFLINE") }},
		{"POST /tables", func(a adm) error { return a.AddTable(ctx, pinot.TableConfig{Name: "t_OFFLINE"}, wider) }},
		{"POST /tables", func(a adm) error { return a.AddResource(ctx, "t_OFFLINE", "MasterSlave", helix.FullAuto) }},
		{"PUT /tables/logs_OFFLINE", func(a adm) error {
			return a.UpdateTable(ctx, "logs_OFFLINE", setting(func(c *pinot.TableConfig) { c.Replicas = 2 }))
		}},
		{"PUT /tables/logs_OFFLINE, then POST /tables/logs/rebalance", set("logs_OFFLINE", "REPLICAS", "2")},
		{"relies on EXTERNAL_VIEW_DISABLED", set("logs_OFFLINE", "EXTERNAL_VIEW_DISABLED", "true")},
		{"relies on REBALANCE_MODE", set("logs_OFFLINE", "REBALANCE_MODE", "FULL_AUTO")},
		{"pauseConsumption", set("logs_REALTIME", "isTablePaused", "true")},
		{"PUT /schemas/logs", func(a adm) error { return a.SetSchema(ctx, "logs", wider) }},
		{"POST /logicalTables", func(a adm) error {
			return a.SetLogicalTable(ctx, pinot.LogicalTable{Name: "new", Tables: realtimeOnly}, wider)
		}},
		{"PUT /logicalTables/all", func(a adm) error {
			return a.SetLogicalTable(ctx, pinot.LogicalTable{Name: "all", Tables: realtimeOnly}, wider)
		}},
		{"DELETE /logicalTables/all", func(a adm) error { return a.DropLogicalTable(ctx, "all") }},
		{"POST /v2/segments?tableName=logs&tableType=OFFLINE", add("logs_OFFLINE", pinot.Segment{Name: "new"})},
		{"POST /v2/segments?tableName=logs&tableType=OFFLINE", add("logs_OFFLINE", pinot.Segment{Name: "s", Docs: 1})},
		{"POST /tables/logs/rebalance?type=OFFLINE", add("logs_OFFLINE", pinot.Segment{Name: "s"}, "Server_b_1")},
		{"forceCommit", add("logs_REALTIME", pinot.Segment{Name: consumingName, Status: pinot.SegmentDone})},
		{"resumeConsumption", add("logs_REALTIME", pinot.Segment{Name: "new", Status: pinot.SegmentInProgress})},
		{"DELETE /segments/logs_OFFLINE/s", func(a adm) error { return a.DropSegments(ctx, "logs_OFFLINE", "s") }},
		{"forceCommit, and once", func(a adm) error { return a.DropSegments(ctx, "logs_REALTIME", consumingName) }},
		{"startReplaceSegments?type=OFFLINE", func(a adm) error {
			entry := pinot.LineageEntry{From: []string{"s"}, To: []string{"m"}, State: pinot.LineageInProgress}
			return a.SetLineage(ctx, "logs_OFFLINE", "1", entry)
		}},
		{"PUT /tables/logs/instancePartitions", func(a adm) error {
			return a.SetInstancePartitions(ctx, "logs_REALTIME", pinot.InstancePartitions{{{"Server_a_1"}}})
		}},
		{"/logs_OFFLINE/rebuildBrokerResource", func(a adm) error { return a.AssignBrokers(ctx, "logs_OFFLINE") }},
		{"needs brokerResource", func(a adm) error { return a.DropResource(ctx, pinot.BrokerResource) }},
		{"needs brokerResource", func(a adm) error { return a.DisableResource(ctx, pinot.BrokerResource) }},
		{"needs " + leadResource, func(a adm) error { return a.DropResource(ctx, leadResource) }},
		{"needs " + leadResource, set(leadResource, "REPLICAS", "2")},
		{"then DELETE /instances/Server_a_1", func(a adm) error { return a.DropInstance(ctx, "Server_a_1") }},
		{"updateBrokerResource=true", func(a adm) error { return a.DropInstance(ctx, "Broker_c_1") }},
	} {
		b.refuses(admin.ErrPinotOwned, c.advice, c.change)
	}
}

func TestTheRemainsOfATableAreLeftToPinotToo(t *testing.T) {
	b, ctx := underPinot(t), t.Context()
	for _, resource := range []string{"logs_OFFLINE", "logs_REALTIME"} {
		require.NoError(t, b.Cluster().Store().Delete(ctx, helix.Path("IDEALSTATES").Child(resource)))
	}
	b.refuses(admin.ErrPinotOwned, "DELETE /tables/logs?type=REALTIME", func(a *admin.Admin) error {
		return a.DropTable(ctx, "logs_REALTIME")
	})
	b.refuses(admin.ErrPinotOwned, "needs state model", func(a *admin.Admin) error {
		return a.DropStateModel(ctx, pinot.SegmentModel().Name())
	})
}

func TestWhatIsNotPinotsCanBeChangedBesideIt(t *testing.T) {
	b, ctx := underPinot(t), t.Context()
	require.NoError(t, errors.Join(
		b.SetHold(ctx, "FAST_SCAN", 1, "rollback"),
		b.EnterMaintenance(ctx, "upgrade"),
		b.ExitMaintenance(ctx),
		b.AddInstance(ctx, "Server_go_1"),
		b.UpdateInstance(ctx, "Server_a_1", instanceconfig.AddTags("DefaultTenant_OFFLINE")),
		b.DisableInstance(ctx, "Server_a_1", "new disk"),
		b.DisablePartitions(ctx, "Server_a_1", "logs_OFFLINE", "s"),
		b.DropInstance(ctx, "Server_idle_1"),
		b.DisableResource(ctx, "logs_OFFLINE"),
		b.EnableResource(ctx, "logs_OFFLINE"),
		b.UpdateResource(ctx, "logs_OFFLINE", admin.WithStorage(admin.RebuildableStorage),
			admin.WithMinActiveReplicas(1), admin.WithResourceField("HYBRID_TABLE_TIME_BOUNDARY", "1767225600000")),
		b.DropResource(ctx, "db"),
	))
	_, err := b.DryRun(ctx, func(a *admin.Admin) error { return a.DropCluster(ctx) })
	require.NoError(t, err)
	require.NoError(t, b.DropCluster(ctx))
}

func TestWhichControllersArePinots(t *testing.T) {
	for name, c := range map[string]struct {
		change func(bench) error
		owned  bool
	}{
		"one that is live": {owned: true, change: liveAt("1.3.2")},
		"one whose resource was lost": {owned: true, change: func(b bench) error {
			return errors.Join(
				b.UpdateInstance(b.t.Context(), pinotController, instanceconfig.AddTags("controller")),
				b.Cluster().Store().Delete(b.t.Context(), "IDEALSTATES/"+leadResource))
		}},
		"a member of Strand's with the prefix": {change: liveAt("1.4.3-strand")},
		"the prefix alone": {change: func(b bench) error {
			return b.Cluster().Store().Delete(b.t.Context(), "IDEALSTATES/"+leadResource)
		}},
		"one that was dropped": {change: func(b bench) error { return b.DropInstance(b.t.Context(), pinotController) }},
	} {
		t.Run(name, func(t *testing.T) {
			b := underPinot(t)
			require.NoError(t, c.change(b))
			err := b.DropTable(t.Context(), "logs_REALTIME")
			if c.owned {
				require.ErrorIs(t, err, admin.ErrPinotOwned)
			} else {
				require.NoError(t, err)
			}
		})
	}
}

func liveAt(version string) func(bench) error {
	return func(b bench) error {
		b.edit("LIVEINSTANCES/"+pinotController, func(r *helix.Record) { r.Simple["HELIX_VERSION"] = version })
		return nil
	}
}

func TestTheGuardReadsNothingForOtherChanges(t *testing.T) {
	b := underPinot(t)
	var reads atomic.Int64
	defer b.server.Intercept(func(r helixtest.Request) error {
		if strings.Contains(r.Path, "/CONFIGS/PARTICIPANT") || strings.Contains(r.Path, "/PROPERTYSTORE/LOGICAL") {
			reads.Add(1)
		}
		return nil
	})()
	require.NoError(t, b.DropResource(t.Context(), "db"))
	require.Zero(t, reads.Load())
}

func TestAMemberOfALogicalTableIsNotDropped(t *testing.T) {
	b, ctx := withTables(t), t.Context()
	const why = `member of logical table "all"`
	b.refuses(admin.ErrInUse, why, func(a *admin.Admin) error { return a.DropTable(ctx, "logs_OFFLINE") })
	b.refuses(admin.ErrInUse, why, func(a *admin.Admin) error { return a.DropResource(ctx, "logs_OFFLINE") })
	_, err := b.DryRun(ctx, func(a *admin.Admin) error {
		return errors.Join(a.DropLogicalTable(ctx, "all"), a.DropTable(ctx, "logs_OFFLINE"))
	})
	require.NoError(t, err)
	require.NoError(t, b.DropCluster(ctx))
}
