package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/spectator"
)

func TestServiceComesBackFromAnExpiry(t *testing.T) {
	ctx, cluster := t.Context(), helixtest.NewCluster(t) // ZooKeeper and a controller, in memory.
	service, err := join(ctx, cluster.Helix(), "a_7001")
	require.NoError(t, err)
	defer service.Close()
	require.NoError(t, cluster.Admin().AddResource(ctx, "logs", "OnlineOffline", helix.FullAuto,
		admin.WithPartitions(2), admin.WithReplicas(1)))
	require.NoError(t, cluster.WaitConverged(ctx))

	require.NoError(t, cluster.ExpireSession("a_7001"))
	require.NoError(t, cluster.WaitLive(ctx, "a_7001"))
	require.NoError(t, cluster.WaitConverged(ctx))
	require.Equal(t, helix.Online, service.State("logs", "logs_0"))

	snap, err := spectator.New(cluster.Helix()).Read(ctx, capability.Topic())
	require.NoError(t, err)
	require.Equal(t, 2, capability.Read(snap).Revision("a_7001", "REGEX"))
}
