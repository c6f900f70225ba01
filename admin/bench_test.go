package admin_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

// BenchmarkDryRun foretells an evacuation among 50 instances and 30,000 FULL_AUTO replicas,
// with the reading of the cluster.
func BenchmarkDryRun(b *testing.B) {
	ctx, cluster := b.Context(), helixtest.NewCluster(b)
	succeed := func(context.Context, participant.Transition) error { return nil }
	model := participant.WithModel("MasterSlave", succeed)
	for i := range 50 {
		member, err := participant.New(cluster.Helix(), fmt.Sprint("node_", i), model)
		require.NoError(b, err)
		require.NoError(b, member.Start(ctx))
		b.Cleanup(func() { require.NoError(b, member.Close()) })
	}
	operator := cluster.Admin()
	for i := range 10 {
		err := operator.AddResource(ctx, fmt.Sprint("db", i), "MasterSlave", helix.FullAuto, sized(1000, 3)...)
		require.NoError(b, err)
	}
	require.NoError(b, operator.WaitConverged(ctx))

	evacuate := func(a *admin.Admin) error { return a.SetOperation(ctx, "node_0", instanceconfig.Evacuate, "") }
	for b.Loop() {
		preview, err := operator.DryRun(ctx, evacuate)
		require.NoError(b, err)
		require.Equal(b, 600, preview.Effects.Drops)
	}
}
