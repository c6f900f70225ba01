package main

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

// site runs a cluster whose one server has a revision, and returns its ZooKeeper's address.
func site(t *testing.T, name string, revision int) string {
	ctx, cluster := t.Context(), helixtest.NewCluster(t, helixtest.WithClusterName(name))
	capabilities, err := capability.NewRegistry([]capability.Capability{{Name: "REGEX", Revision: revision}})
	require.NoError(t, err)
	server, err := participant.New(cluster.Helix(), "a_7001", participant.WithCapabilities(capabilities),
		participant.WithModel("OnlineOffline", func(context.Context, participant.Transition) error { return nil }))
	require.NoError(t, err)
	require.NoError(t, server.Start(ctx))
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	require.NoError(t, cluster.Admin().AddResource(ctx, "logs", "OnlineOffline", helix.FullAuto,
		admin.WithPartitions(2), admin.WithReplicas(1)))
	require.NoError(t, cluster.WaitConverged(ctx))
	return cluster.Server().Addr()
}

func TestBrokerPlansOverBothClustersOrNamesTheOldServer(t *testing.T) {
	east := site(t, "east", 2)
	var out strings.Builder
	require.NoError(t, run(east, "east", "west=west@"+site(t, "west", 2), &out))
	assert.Equal(t, "ask a:7001 in east for [logs_0 logs_1]\nask a:7001 in west for [logs_0 logs_1]\n", out.String())

	err := run(east, "east", "west=west@"+site(t, "west", 1), io.Discard)
	assert.ErrorIs(t, err, capability.ErrUnmet)
	assert.ErrorContains(t, err, "a_7001 in west")
}
