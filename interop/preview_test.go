//go:build interop

package interop_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

var countedHops = []string{"OFFLINE>SLAVE", "OFFLINE>DROPPED", "SLAVE>MASTER"}

// foretellsJava compares previews with the transitions that Java's controller then sends.
func foretellsJava(t *testing.T, c *javaNodes) {
	ctx, operator := t.Context(), admin.New(c.strand)
	require.NoError(t, operator.AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(3), admin.WithReplicas(2),
		admin.WithResourceField("REBALANCE_STRATEGY", "CrushEdRebalanceStrategy")))
	require.NoError(t, c.AwaitConverged(ctx))

	// sent counts the transitions so far, as loads, drops and promotions.
	sent := func(ctx context.Context) (counts [3]int, err error) {
		for _, node := range c.nodes {
			log, err := node.Transitions(ctx)
			if err != nil {
				return counts, err
			}
			for _, tr := range log {
				if i := slices.Index(countedHops, tr.From+">"+tr.To); i >= 0 {
					counts[i]++
				}
			}
		}
		return counts, nil
	}
	// try makes a change, and returns what was foretold of it once just that has happened.
	try := func(change func(*admin.Admin) error) admin.Effects {
		t.Helper()
		before, err := sent(ctx)
		require.NoError(t, err)
		preview, err := operator.DryRun(ctx, change)
		require.NoError(t, err)
		e := preview.Effects
		require.True(t, e.Estimated)
		require.NoError(t, change(operator.Allowing(e.Harm())))
		want := [3]int{before[0] + e.Loads, before[1] + e.Drops, before[2] + e.Promotions}
		javaReports(ctx, t, want, func(ctx context.Context) ([3]int, error) {
			if err := c.AwaitConverged(ctx); err != nil {
				return before, err
			}
			return sent(ctx)
		})
		return e
	}
	set := func(opts ...admin.ResourceOption) func(*admin.Admin) error {
		return func(a *admin.Admin) error { return a.UpdateResource(ctx, "db", opts...) }
	}

	for _, mode := range []helix.Mode{helix.SemiAuto, helix.Customized, helix.SemiAuto} {
		require.Equal(t, admin.Effects{Estimated: true}, try(set(admin.WithMode(mode))), mode)
	}
	grown := try(set(admin.WithPartitions(4)))
	require.Equal(t, admin.KeyMove, grown.Harm())
	require.Equal(t, 2, grown.Loads)

	// With nowhere to put a FULL_AUTO replica, Java drops even the last. Helix 1.3 leaves it
	// where it is, so there the preview errs on the safe side.
	if onHelix13() {
		return
	}
	require.NoError(t, operator.DropResource(ctx, "db"))
	require.NoError(t, operator.UpdateInstance(ctx, "node_0", instanceconfig.AddTags("hot")))
	require.NoError(t, operator.AddResource(ctx, "hot", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1), admin.WithGroupTag("hot")))
	javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
		view, err := c.ExternalView(ctx, "hot")
		counts, countErr := sent(ctx)
		return counts[1] == 8 && view["hot_0"]["node_0"] == helix.Master, errors.Join(err, countErr)
	})
	untag := instanceconfig.RemoveTags("hot")
	untagged := try(func(a *admin.Admin) error { return a.UpdateInstance(ctx, "node_0", untag) })
	require.Equal(t, []admin.Partition{{Resource: "hot", Partition: "hot_0"}}, untagged.Lost)
}
