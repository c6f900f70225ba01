//go:build interop

package interop_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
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
				// The first replica of a new partition to load may lead until the listed one has.
				// A preview counts only where they end.
				if tr.From == helix.Master && tr.Partition == "db_3" {
					counts[2]--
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

	// Java drops the replica that leaves a list at once, and the other serves meanwhile.
	ideal, err := operator.IdealState(ctx, "db")
	require.NoError(t, err)
	list := ideal.Preference("db_0")
	listed := func(node java.Participant) bool { return slices.Contains(list, node.Name()) }
	spare := slices.DeleteFunc(slices.Clone(c.nodes), listed)[0]
	moved := try(set(admin.WithPreference("db_0", list[0], spare.Name())))
	require.Equal(t, admin.Effects{Loads: 1, Drops: 1, Estimated: true}, moved)
}
