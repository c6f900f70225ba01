package helixtest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

// docs/testing.md quotes this test.
func TestFailOver(t *testing.T) {
	ctx, cluster := t.Context(), helixtest.NewCluster(t)
	start := func(id string) *participant.Participant {
		p, err := participant.New(cluster.Helix(), id,
			participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error {
				return nil // Your service's handler goes here.
			}))
		require.NoError(t, err)
		require.NoError(t, p.Start(ctx))
		t.Cleanup(func() { require.NoError(t, p.Close()) })
		return p
	}
	a, b := start("a_7001"), start("b_7001")
	require.NoError(t, cluster.Admin().AddResource(ctx, "db", "MasterSlave", helix.SemiAuto,
		admin.WithPreference("db_0", "a_7001", "b_7001")))
	require.NoError(t, cluster.WaitConverged(ctx))
	require.Equal(t, helix.Master, a.State("db", "db_0"))

	require.NoError(t, a.Close())
	require.NoError(t, cluster.WaitConverged(ctx))
	require.Equal(t, helix.Master, b.State("db", "db_0"))
}
