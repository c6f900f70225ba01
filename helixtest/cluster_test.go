package helixtest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/pinot"
)

func TestClustersShareAServer(t *testing.T) {
	server := helixtest.NewServer(t)
	east := helixtest.NewCluster(t, helixtest.WithServer(server), helixtest.WithClusterName("east"))
	west := helixtest.NewCluster(t, helixtest.WithServer(server), helixtest.WithClusterName("west"),
		helixtest.WithSetup(admin.WithStateModels(pinot.SegmentModel())))
	require.Contains(t, server.Children("/west/STATEMODELDEFS"), pinot.SegmentModel().Name())

	_, err := helixtest.StartCluster(t.Context(), helixtest.WithServer(server), helixtest.WithClusterName("east"))
	require.ErrorIs(t, err, helix.ErrExists)

	other, err := east.Connect()
	require.NoError(t, err)
	require.NoError(t, other.Check(t.Context()))
	require.NotEqual(t, east.Helix().Client().Status().Session, other.Client().Status().Session)

	require.NoError(t, east.Close())
	require.Equal(t, helix.Closed, other.Client().Status().Connection)
	_, err = east.Connect()
	require.ErrorIs(t, err, helix.ErrClosed)
	require.NoError(t, west.WaitConverged(t.Context()), "the server stays up")
}

func TestClusterNamesAnInstanceThatIsDown(t *testing.T) {
	cluster := helixtest.NewCluster(t)
	require.ErrorIs(t, cluster.ExpireSession("a_1"), helix.ErrNotFound)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorContains(t, cluster.WaitLive(ctx, "a_1"), `"a_1"`)
}
