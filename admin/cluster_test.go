package admin_test

import (
	"slices"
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

func TestCreateClusterMakesJavasTreeInOneWrite(t *testing.T) {
	java, b := loaded(t, "empty-cluster"), connect(t, helixtest.NewServer(t), "")
	require.Equal(t, 1, b.writes(func() { require.NoError(t, b.CreateCluster(t.Context())) }))

	want := slices.DeleteFunc(java.tree("/demo"), func(path string) bool { return path == "/demo/STATEMODELDEFS/Task" })
	require.Equal(t, want, b.tree("/demo"))
	for _, path := range []helix.Path{"CONFIGS/CLUSTER/demo", "CONTROLLER/HISTORY"} {
		require.True(t, java.record(path).Equal(b.record(path)), path)
	}
	require.ErrorIs(t, b.CreateCluster(t.Context()), helix.ErrExists)
}

func TestClustersUnderANewChroot(t *testing.T) {
	b := connect(t, helixtest.NewServer(t), "/prod/helix")
	names, err := admin.Clusters(t.Context(), b.Cluster().Client())
	require.NoError(t, err)
	require.Empty(t, names)

	require.NoError(t, b.CreateCluster(t.Context(), admin.WithAutoJoin()))
	b.server.Put("/prod/helix/kafka/brokers", nil)
	names, err = admin.Clusters(t.Context(), b.Cluster().Client())
	require.NoError(t, err)
	require.Equal(t, []string{"demo"}, names)

	require.NoError(t, b.SetClusterField(t.Context(), "DELAY_REBALANCE_TIME", "5"))
	require.NoError(t, b.SetClusterField(t.Context(), "allowParticipantAutoJoin", ""))
	config, err := b.ClusterConfig(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[string]string{"DELAY_REBALANCE_TIME": "5"}, config.Simple)
}

func TestAMissingClusterIsNamedAndNotMade(t *testing.T) {
	b, ctx := connect(t, helixtest.NewServer(t), ""), t.Context()
	_, listErr := b.Tables(ctx)
	_, stopErr := b.CanStop(ctx, 0, "a_1")
	for i, err := range []error{
		listErr, stopErr, b.AddInstance(ctx, "a_1"), b.DropInstance(ctx, "a_1"), b.DropCluster(ctx),
		b.Pause(ctx, ""), b.Resume(ctx),
		b.AddResource(ctx, "db", "MasterSlave", helix.FullAuto), b.AddStateModel(ctx, pinot.BrokerModel()),
		b.AddTable(ctx, pinot.TableConfig{Name: "t_OFFLINE"}, pinot.Schema{}),
		b.WaitConverged(ctx), b.ExitMaintenance(ctx),
	} {
		require.ErrorIs(t, err, helix.ErrNoCluster, i)
	}
	require.NotContains(t, b.server.Children("/"), "demo")
}

func TestBadNamesReachNothing(t *testing.T) {
	b, ctx := created(t, "a_1"), t.Context()
	before := b.tree("/demo")
	for _, name := range []string{"", "..", "a/b", "x\n"} {
		for i, err := range []error{
			b.AddInstance(ctx, name), b.DropInstance(ctx, name), b.DropResource(ctx, name), b.DropStateModel(ctx, name),
			b.AddResource(ctx, name, "MasterSlave", helix.FullAuto), b.DropLogicalTable(ctx, name),
			admin.New(b.Cluster().Client().Cluster(name)).DropCluster(ctx),
		} {
			require.ErrorIs(t, err, helix.ErrInvalid, "%q, call %d", name, i)
		}
	}
	require.Equal(t, before, b.tree("/demo"))
}

func TestDropCluster(t *testing.T) {
	b := loaded(t, "master-slave-semi-auto")
	require.ErrorContains(t, b.DropCluster(t.Context()), "server-1_12000")
	for _, id := range b.server.Children("/demo/LIVEINSTANCES") {
		b.server.Delete("/demo/LIVEINSTANCES/" + id)
	}
	require.ErrorIs(t, b.DropCluster(t.Context()), admin.ErrInUse, "a controller leads")
	require.NoError(t, b.Cluster().Check(t.Context()))
	b.server.Delete("/demo/CONTROLLER/LEADER")

	allow := b.server.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpDelete && strings.Contains(r.Path, "STATEMODELDEFS") {
			return helixtest.ErrDeny
		}
		return nil
	})
	require.ErrorIs(t, b.DropCluster(t.Context()), helix.ErrDenied)
	allow()
	require.NoError(t, b.DropCluster(t.Context()), "the remains")
	require.NotContains(t, b.server.Children("/"), "demo")

	b.server.Put("/demo/ASSIGNMENT_METADATA/BASELINE/LAST_WRITE", []byte("0"))
	require.NoError(t, b.DropCluster(t.Context()), "what a Java controller wrote as its cluster went")

	b.server.Put("/demo/brokers/ids", nil)
	require.ErrorIs(t, b.DropCluster(t.Context()), helix.ErrNoCluster)
	require.Len(t, b.tree("/demo"), 2, "someone else's tree")
}

// once runs f before the first request of a kind, and answers as f does.
func (b bench) once(op helixtest.Op, f func() error) {
	var done atomic.Bool
	b.t.Cleanup(b.server.Intercept(func(r helixtest.Request) error {
		if r.Op == op && !done.Swap(true) {
			return f()
		}
		return nil
	}))
}

func TestALostReplyIsNotAFailure(t *testing.T) {
	b, ctx := connect(t, helixtest.NewServer(t), ""), t.Context()
	lose := func(op helixtest.Op) { b.once(op, func() error { return helixtest.ErrLoseReply }) }
	lose(helixtest.OpCreate)
	require.NoError(t, b.CreateCluster(ctx))
	lose(helixtest.OpCreate)
	require.NoError(t, b.AddInstance(ctx, "a_1"))
	lose(helixtest.OpCreate)
	require.NoError(t, b.AddResource(ctx, "db", "MasterSlave", helix.FullAuto))
	lose(helixtest.OpDelete)
	require.NoError(t, b.DropInstance(ctx, "a_1"))
	lose(helixtest.OpDelete)
	require.NoError(t, b.DropCluster(ctx))
}

func TestInstances(t *testing.T) {
	const id = "server-1_12000"
	java, b, ctx := loaded(t, "master-slave-semi-auto"), created(t, id), t.Context()
	require.True(t, java.record("CONFIGS/PARTICIPANT/"+id).Equal(b.record("CONFIGS/PARTICIPANT/"+id)))
	require.Equal(t, java.server.Children("/demo/INSTANCES/"+id), b.server.Children("/demo/INSTANCES/"+id))
	require.ErrorIs(t, b.AddInstance(ctx, id), helix.ErrExists)
	require.ErrorIs(t, java.DropInstance(ctx, id), admin.ErrInUse)

	require.NoError(t, b.DisableInstance(ctx, id, "disk"))
	require.NoError(t, b.EnableInstance(ctx, id))
	byAutomation := instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByAutomation, "")
	require.NoError(t, b.UpdateInstance(ctx, id, byAutomation))
	require.ErrorIs(t, b.EnableInstance(ctx, id), admin.ErrInUse)
	require.ErrorIs(t, java.DisablePartitions(ctx, id, "db", "db_9"), helix.ErrNotFound)

	b.server.Delete("/demo/CONFIGS/PARTICIPANT/" + id)
	require.NoError(t, b.DropInstance(ctx, id), "the remains")
	require.Empty(t, b.server.Children("/demo/INSTANCES"))
	require.ErrorIs(t, b.DropInstance(ctx, id), helix.ErrNotFound)
}

func TestAnInstanceThatGoesLiveMeanwhileIsNotDropped(t *testing.T) {
	b := created(t, "a_1")
	b.once(helixtest.OpDelete, func() error {
		b.server.Put("/demo/LIVEINSTANCES/a_1", []byte(`{"id":"a_1"}`))
		return nil
	})
	require.ErrorIs(t, b.DropInstance(t.Context(), "a_1"), admin.ErrInUse)
	ids, err := b.Instances(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"a_1"}, ids)
}

func TestStateModels(t *testing.T) {
	b, ctx := loaded(t, "master-slave-semi-auto"), t.Context()
	require.NoError(t, b.AddStateModel(ctx, helix.MasterSlave()), "Java's is the same")
	unlike := helix.OnlineOffline()
	other, err := helix.NewStateModel("MasterSlave", helix.Offline, unlike.States(), unlike.Hops())
	require.NoError(t, err)
	require.ErrorIs(t, b.AddStateModel(ctx, other), helix.ErrExists)

	require.ErrorContains(t, b.DropStateModel(ctx, "MasterSlave"), "IDEALSTATES/db")
	require.NoError(t, b.DropResource(ctx, "db"))
	require.ErrorIs(t, b.DropStateModel(ctx, "MasterSlave"), admin.ErrInUse, "replicas remain")
	require.NoError(t, b.DropStateModel(ctx, "LeaderStandby"))
	names, err := b.StateModels(ctx)
	require.NoError(t, err)
	require.NotContains(t, names, "LeaderStandby")
}

func TestSignals(t *testing.T) {
	java, b, ctx := loaded(t, "maintenance"), created(t), t.Context()
	require.NoError(t, b.EnterMaintenance(ctx, "rack move"))
	want, got := java.record("CONTROLLER/MAINTENANCE"), b.record("CONTROLLER/MAINTENANCE")
	delete(want.Simple, "ticket")
	want.Simple["TIMESTAMP"] = got.Simple["TIMESTAMP"]
	require.Equal(t, want, got)
	require.Zero(t, b.writes(func() { require.NoError(t, b.EnterMaintenance(ctx, "rack move")) }))

	for range 15 {
		require.NoError(t, b.EnterMaintenance(ctx, ""))
		require.NoError(t, b.ExitMaintenance(ctx))
	}
	history := b.record("CONTROLLER/HISTORY").Lists["MAINTENANCE_HISTORY"]
	require.Len(t, history, 20)
	require.Contains(t, history[19], `"OPERATION_TYPE":"EXIT"`)

	require.NoError(t, b.Pause(ctx, "why"))
	require.Equal(t, "pause", b.record("CONTROLLER/PAUSE").ID)
	require.NoError(t, b.Resume(ctx))
	require.Equal(t, []string{"ERRORS", "HISTORY", "MESSAGES", "STATUSUPDATES"}, b.server.Children("/demo/CONTROLLER"))
}

func TestHolds(t *testing.T) {
	b, ctx := created(t), t.Context()
	require.NoError(t, b.SetHold(ctx, "PLAN", 1, "rollback"))
	holds, err := b.Holds(ctx)
	require.NoError(t, err)
	require.Len(t, holds, 1)
	require.Equal(t, "rollback", holds[0].Reason)
	require.NoError(t, b.ReleaseHold(ctx, "PLAN"))
	holds, err = b.Holds(ctx)
	require.NoError(t, err)
	require.Empty(t, holds)
}
