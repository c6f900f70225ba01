//go:build interop

package interop_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/zksuite"
	"github.com/strand/strand/interop/internal/java"
)

func TestEmbeddedServerAgreesWithZooKeeper(t *testing.T) {
	addr := java.NewZooKeeper(t).Addr()
	// The comparison goes first, since the suite leaves sessions to expire.
	t.Run("RandomRequests", func(t *testing.T) { zksuite.Compare(t, addr, helixtest.NewServer(t).Addr()) })
	t.Run("Suite", func(t *testing.T) { zksuite.Run(t, addr) })
}

func TestJavaHelixRunsOnTheEmbeddedServer(t *testing.T) {
	server := helixtest.NewServer(t)
	cluster := java.NewPeer(t, server.Addr()).Cluster("embedded")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()

	require.NoError(t, cluster.Create(ctx))
	require.NoError(t, cluster.AddInstance(ctx, "node_0"))
	_, err := cluster.StartParticipant(ctx, "node_0")
	require.NoError(t, err)
	_, err = cluster.StartController(ctx, "controller_0")
	require.NoError(t, err)

	// A new resource comes online only if the watches of both members are in place.
	serves := func(resource string) {
		require.NoError(t, cluster.SetIdealState(ctx, java.Record{
			ID:     resource,
			Simple: idealFields("CUSTOMIZED", "OnlineOffline", 1, 1),
			Maps:   map[string]map[string]string{"p": {"node_0": "ONLINE"}},
		}))
		require.Eventually(t, func() bool {
			view, err := cluster.ExternalView(ctx, resource)
			return err == nil && view["p"]["node_0"] == "ONLINE"
		}, time.Minute, 50*time.Millisecond, resource)
	}
	const live = "/embedded/LIVEINSTANCES/node_0"
	serves("first")
	session := server.Owner(live)

	require.NoError(t, server.Restart())
	serves("afterRestart")
	require.Equal(t, session, server.Owner(live))

	server.ExpireSession(session)
	serves("afterExpiry")
	require.NotContains(t, []int64{0, session}, server.Owner(live))
}
