//go:build interop

package restore_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/interop/internal/java"
)

func TestJavasZooKeeper(t *testing.T) {
	runDrills(t, func(t *testing.T) (addr string, wipe func()) {
		server := java.NewZooKeeper(t)
		return server.Addr(), func() { require.NoError(t, server.Wipe(t.Context())) }
	})
}

func TestJavasMembersJoinOnlyAWholeCluster(t *testing.T) {
	ctx, server := t.Context(), helixtest.NewServer(t)
	zookeeper, err := helix.NewClient(server.Addr())
	require.NoError(t, err)
	defer zookeeper.Close()
	restorer := admin.New(zookeeper.Cluster("demo")).Allowing(admin.Unforeseen)
	dump, err := admin.ReadDump(recorded.Open("bucketized"))
	require.NoError(t, err)

	// A controller that starts with no cluster leaves its state models behind.
	cluster := java.NewPeer(t, server.Addr()).Cluster("demo")
	_, err = cluster.StartController(ctx, "controller")
	require.ErrorContains(t, err, "not set up")

	mend := server.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpDelete && r.Path == "/demo/STRAND_RESTORING" {
			return errors.New("the last transaction fails")
		}
		return nil
	})
	_, err = restorer.Restore(ctx, dump)
	require.ErrorContains(t, err, "system error")
	mend()
	_, err = cluster.StartParticipant(ctx, "server-1_12000")
	require.ErrorContains(t, err, "not set up")
	_, err = cluster.StartController(ctx, "controller")
	require.ErrorContains(t, err, "not set up")
	require.NotContains(t, server.Children("/demo"), "CONTROLLER")
	require.Empty(t, server.Children("/demo/INSTANCES/server-1_12000/MESSAGES"))

	_, err = restorer.Restore(ctx, dump)
	require.NoError(t, err)
	for _, id := range []string{"server-1_12000", "server-2_12000"} {
		_, err = cluster.StartParticipant(ctx, id)
		require.NoError(t, err)
	}
	_, err = cluster.StartController(ctx, "controller")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		view, err := cluster.ExternalView(ctx, "cache")
		return err == nil && view["cache_4"]["server-2_12000"] == helix.Online
	}, patience, patience/1000)
}
