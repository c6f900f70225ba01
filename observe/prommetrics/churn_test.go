package prommetrics_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
)

// seriesWith returns the series that have some text in their names or labels.
func (b *bench) seriesWith(text string) []string {
	lacks := func(series string) bool { return !strings.Contains(series, text) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.scrape())), lacks)
}

func (b *bench) awaitNone(text string) {
	b.t.Helper()
	gone := func(t *assert.CollectT) { assert.Empty(t, b.seriesWith(text), "series with %s", text) }
	require.EventuallyWithT(b.t, gone, testenv.Patience, testenv.Patience/1000)
}

// federate returns a federation that keeps no idle connection, and a secondary with the
// resource db. The secondary's alias is left to the caller.
func (b *bench) federate(opts ...federation.Option) (*federation.Router, federation.Remote) {
	west := helixtest.NewCluster(b.t, helixtest.WithClusterName("west"))
	ctx := testenv.Context(b.t)
	require.NoError(b.t, west.Admin().AddInstance(ctx, "b_1"))
	size := []admin.ResourceOption{admin.WithPartitions(1), admin.WithReplicas(1)}
	require.NoError(b.t, west.Admin().AddResource(ctx, "db", "OnlineOffline", helix.SemiAuto, size...))
	opts = slices.Insert(opts, 0,
		federation.WithHooks(b.FederationHooks()),
		federation.WithIdle(0, 0),
		federation.WithWait(testenv.Patience),
		federation.WithFederateByDefault())
	f, err := federation.New(b.router(b.cluster()), opts...)
	b.start(f, err)
	b.ObserveFederation(f)
	return f, federation.Remote{Cluster: "west", Connect: west.Server().Addr()}
}

func TestTheSeriesOfRemovedSecondariesGo(t *testing.T) {
	const secondaries = 30
	b, ctx := newBench(t), testenv.Context(t)
	join := func(remote federation.Remote, r *routing.ClusterRouter) (*participant.Participant, error) {
		hooks := participant.WithHooks(b.ParticipantHooks(remote.Alias, "b_1"))
		return participant.New(r.Spectator().Cluster(), "b_1", hooks)
	}
	f, remote := b.federate(federation.WithParticipant(join))
	var plans []*routing.Plan
	for i := range secondaries {
		remote.Alias = fmt.Sprint("passing-", i)
		require.NoError(t, f.SetRemotes(remote))
		plan, err := f.Route(ctx, short)
		require.NoError(t, err)
		plans = append(plans, plan)
	}
	b.await(map[string]float64{"routing_plans_total{cluster=" + remote.Alias + ",outcome=partial}": 1})
	require.NoError(t, f.SetRemotes())
	b.awaitNone("passing-")

	// A plan outlives its clusters, and running it calls their hooks.
	for _, plan := range plans {
		_, err := routing.Scatter(ctx, plan, func(context.Context, routing.Target) (int, error) { return 0, nil })
		require.NoError(t, err)
	}
	b.FederationHooks().FailedOver("passing-0", "east")
	assert.Empty(t, b.seriesWith("passing-"))

	require.NoError(t, f.Close())
	b.await(map[string]float64{"routing_answers_total{cluster=east,outcome=partial}": secondaries})
}

func TestTheSeriesOfAnAttachedSecondaryGoThoughItWasNeverRead(t *testing.T) {
	b := newBench(t)
	f, remote := b.federate()
	remote.Alias = "passing"
	remote.Cluster = "absent"
	ctx, detach := context.WithCancel(testenv.Context(t))
	defer detach()
	_, err := f.Attach(ctx, remote)
	require.NoError(t, err)
	testenv.Eventually(t, func() bool { return len(b.seriesWith("passing")) > 0 }, "an attempt is counted")
	detach()
	b.awaitNone("passing")
}

func TestAnAliasKeepsItsSeriesWhileAnyConnectionHasIt(t *testing.T) {
	b, ctx := newBench(t), testenv.Context(t)
	removed := make(chan string, 2)
	f, remote := b.federate(federation.WithHooks(federation.Hooks{
		Followed: func(cluster string, following bool) {
			if !following {
				removed <- cluster
			}
		},
	}))
	remote.Alias = "moved"
	before := remote
	before.Cluster = "absent"
	require.NoError(t, f.SetRemotes(before))
	require.NoError(t, f.SetRemotes(remote))
	assert.Equal(t, "moved", <-removed)
	_, err := f.Route(ctx, short)
	require.NoError(t, err)
	b.await(map[string]float64{"routing_plans_total{cluster=moved,outcome=partial}": 1})
	assert.NotEmpty(t, b.seriesWith("federation_connects_total{cluster=moved,outcome=succeeded}"))
}

func TestOnlySoManyKindsOfTransitionHaveTheirOwnSeries(t *testing.T) {
	b := newBench(t)
	hooks := b.ParticipantHooks("east", "a_1")
	for i := range 300 {
		transition := participant.Transition{From: "OFFLINE", To: fmt.Sprint("STATE_", i%150)}
		hooks.Transition(transition, participant.Failed, 0)
	}
	assert.Len(t, b.seriesWith("transition_duration_seconds_count"), 101)
	b.await(map[string]float64{
		"participant_transitions_total{cluster=east,from=OFFLINE,member=a_1,outcome=failed,to=STATE_0}": 2,
		"participant_transitions_total{cluster=east,from=other,member=a_1,outcome=failed,to=other}":     100,
	})
}
