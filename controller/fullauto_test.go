package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

// The first letter of an id names its zone.
func TestFullAutoWithRealParticipants(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), helixtest.NewCluster(t, helixtest.WithSetup(
		admin.WithClusterField("TOPOLOGY_AWARE_ENABLED", "true"),
		admin.WithClusterField("TOPOLOGY", "/zone/host"),
		admin.WithClusterField("FAULT_ZONE_TYPE", "zone")))
	var warmUps atomic.Int32
	members := map[string]*participant.Participant{}
	join := func(id, tag string, revision int) error {
		registry, err := capability.NewRegistry([]capability.Capability{{Name: "INDEX", Revision: revision}})
		require.NoError(t, err)
		p, err := participant.New(cluster.Helix(), "Server_"+id, participant.WithCapabilities(registry),
			participant.WithConfig(instanceconfig.Tags(tag),
				instanceconfig.Domain(fmt.Sprintf("zone=%c,host=%s", id[0], id))),
			participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }),
			participant.WithWarmUp(func(context.Context, participant.WarmUp) error { warmUps.Add(1); return nil }))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, p.Close()) })
		members[id] = p
		return p.Start(ctx)
	}
	ends := func(want string, errs ...error) {
		t.Helper()
		require.NoError(t, errors.Join(append(errs, cluster.WaitConverged(ctx))...))
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			for pair := range strings.FieldsSeq(want) {
				id, _, _ := strings.Cut(pair, "=")
				held := 0
				for range members[id].Replicas() {
					held++
				}
				assert.Equal(t, pair, fmt.Sprint(id, "=", held))
			}
		}, patience, tick)
	}
	a := cluster.Admin()
	ends("a1_1=12 b1_1=12 old_1=0 cold_1=0",
		join("a1_1", "hot", 2), join("b1_1", "hot", 2), join("old_1", "hot", 1), join("cold_1", "cold", 2),
		a.AddResource(ctx, "db", "MasterSlave", helix.FullAuto, admin.WithPartitions(12), admin.WithReplicas(2),
			admin.WithGroupTag("hot"), admin.WithRebalanceDelay(time.Hour), admin.WithMinActiveReplicas(1),
			admin.WithRequiredCapabilities(capability.Capability{Name: "INDEX", Revision: 2}), admin.WithWarmUp(true)))
	ends("a1_1=6 a2_1=6 b1_1=12", join("a2_1", "hot", 2))
	require.Positive(t, warmUps.Load())

	ends("a1_1=6 b1_1=12", members["a2_1"].Close())
	verdict, err := a.CanStop(ctx, 0, "Server_b1_1")
	require.NoError(t, err)
	require.Len(t, verdict.Risks, 6)

	next, err := controller.New(cluster.Helix(), "next")
	require.NoError(t, err)
	defer next.Close()
	ends("a1_1=6 b1_1=12", cluster.Controller().Close(), next.Start(ctx))
	ends("a1_1=6 a2_1=6 b1_1=12", join("a2_1", "hot", 2))
	ends("a1_1=0 a2_1=12 b1_1=12 old_1=0 cold_1=0", a.SetOperation(ctx, "Server_a1_1", instanceconfig.Evacuate, ""))
	ends("a2_1=12 b1_1=12 old_1=0", a.SetHold(ctx, "INDEX", 1, "rolling back"))
	require.Empty(t, next.Status().Problems)
}
