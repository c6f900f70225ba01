package participant_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

func TestBrokerInTwoClusters(t *testing.T) {
	server := helixtest.NewServer(t)
	model := pinot.BrokerModel()
	for _, name := range []string{"east", "west"} {
		cluster := helixtest.NewCluster(t, helixtest.WithServer(server), helixtest.WithClusterName(name))
		broker, err := participant.New(cluster.Helix(), "Broker_a_8099", participant.WithReadiness(),
			participant.WithModel(model.Name(), succeed))
		require.NoError(t, err)
		require.NoError(t, broker.Start(t.Context()))
		t.Cleanup(func() { broker.Close() })

		table := name + "_OFFLINE"
		require.NoError(t, cluster.Admin().AddStateModel(t.Context(), model))
		placement := admin.WithPlacement(table, map[string]string{broker.ID(): helix.Online})
		err = cluster.Admin().AddResource(t.Context(), pinot.BrokerResource, model.Name(), helix.Customized, placement)
		require.NoError(t, err)
		require.NoError(t, cluster.WaitConverged(t.Context()))
		require.Equal(t, helix.Online, broker.State(pinot.BrokerResource, table))
	}
}

func TestServiceRecoversFromExpiry(t *testing.T) {
	ctx, cluster := t.Context(), helixtest.NewCluster(t)
	p, err := participant.New(cluster.Helix(), "db1_7000",
		participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }))
	require.NoError(t, err)
	require.NoError(t, p.Start(ctx))
	defer p.Close()
	require.NoError(t, cluster.Admin().AddResource(ctx, "users", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(4), admin.WithReplicas(1)))
	require.NoError(t, cluster.WaitConverged(ctx))

	require.NoError(t, cluster.ExpireSession(p.ID()))
	require.NoError(t, cluster.WaitLive(ctx, p.ID()))
	require.NoError(t, cluster.WaitConverged(ctx))
	require.Equal(t, helix.Master, p.State("users", "users_0"))
}

func TestClusterFollowsAReplacedModel(t *testing.T) {
	ctx, cluster := t.Context(), helixtest.NewCluster(t)
	p, err := participant.New(cluster.Helix(), "db1_7000", participant.WithModel("Own", succeed))
	require.NoError(t, err)
	require.NoError(t, p.Start(ctx))
	defer p.Close()
	for _, hop := range []helix.Hop{{From: "OFFLINE", To: "ONLINE"}, {From: "COLD", To: "HOT"}} {
		states := []helix.State{{Name: hop.To, Count: 1}, {Name: hop.From, Count: helix.Unassigned}}
		model, err := helix.NewStateModel("Own", hop.From, states, []helix.Hop{hop, {From: hop.To, To: hop.From}})
		require.NoError(t, err)
		require.NoError(t, cluster.Admin().AddStateModel(ctx, model))
		require.NoError(t, cluster.Admin().AddResource(ctx, "db", "Own", helix.FullAuto,
			admin.WithPartitions(1), admin.WithReplicas(1)))
		require.NoError(t, cluster.WaitConverged(ctx))
		require.Equal(t, hop.To, p.State("db", "db_0"))

		require.NoError(t, cluster.Admin().DropResource(ctx, "db"))
		dropped := func() bool { return cluster.Admin().DropStateModel(ctx, "Own") == nil }
		testenv.Eventually(t, dropped, "the model is out of use")
	}
}
