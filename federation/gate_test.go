package federation_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

var gated = routing.Request{Table: "logs", Federate: routing.On, Require: needsX2}

// upgradedSite is a logSite whose servers all meet needsX2.
func upgradedSite(t *testing.T, alias string) *site {
	s := logSite(t, alias)
	s.server("a", 2)
	s.server("b", 2)
	return s
}

func TestPlanFormatChangeWaitsForEveryServerOfEveryCluster(t *testing.T) {
	t.Parallel()
	east, west, elsewhere := logSite(t, "east"), logSite(t, "west"), newSite(t, "elsewhere")
	east.server("c", 1)
	b := east.broker(remotes(west, elsewhere))
	blockedBy := func(want ...string) {
		t.Helper()
		waitFor(t, "the blockers", func() bool {
			require.Equal(t, "east/a[s1] west/a[s1]", b.show(strictly), "queries in the old format go on")
			return slices.Equal(want, blockersOf(b.refusal(gated)))
		})
	}
	west.server("a", 2)
	blockedBy("east/Server_a", "east/Server_b", "east/Server_c", "west/Server_b")
	west.server("b", 2)
	east.server("a", 2)
	blockedBy("east/Server_b", "east/Server_c")
	east.server("b", 2)
	blockedBy("east/Server_c")
	east.server("c", 2)
	b.reaches(gated, "east/a[s1] west/a[s1]")

	// The old server comes before its segment, so no gated plan may ever have it.
	west.server("old", 1)
	west.place("logs_OFFLINE", "s1:old")
	for showPlan(b.plan(logs)) != "east/a[s1] west/old[s1]" {
		if plan, err := b.Route(t.Context(), gated); err == nil {
			require.Equal(t, 2, plan.Revision("X"))
		}
	}
	require.ErrorIs(t, b.refusal(gated), capability.ErrUnmet)
	require.EqualError(t, b.refusal(gated), `federate "logs": route "logs" in cluster west: `+
		"capability unmet: X=2 is blocked by Server_old in west (offline: has 1)")
	require.Equal(t, "east/a[s1]", b.show(only(gated, "east")))
}

func blockersOf(err error) []string {
	var names []string
	if unmet, ok := errors.AsType[*capability.UnmetError](err); ok {
		for _, blocker := range unmet.Blockers {
			names = append(names, blocker.Cluster+"/"+blocker.Instance)
		}
	}
	return names
}

func TestInvalidNeedOpensNoFederatedGate(t *testing.T) {
	t.Parallel()
	b := logSite(t, "east").broker(remotes(logSite(t, "west")))
	for _, invalid := range []capability.Capability{
		{Name: "X", Revision: math.MaxInt32 + 1},
		{Name: " ", Revision: 1},
		{Name: "pinotVersion", Revision: 1},
	} {
		req := with(logs, func(r *routing.Request) { r.Require = append([]capability.Capability{invalid}, needsX2...) })
		require.ErrorIs(t, b.refusal(req), helix.ErrInvalid, invalid)
		_, err := b.RouteStages(t.Context(), routing.StageRequest{Request: req})
		require.ErrorIs(t, err, helix.ErrInvalid, invalid)
		_, err = b.Explain(t.Context(), req)
		require.ErrorIs(t, err, helix.ErrInvalid, invalid)
	}
}

func TestCapabilitiesLapseBeforeTheStaleView(t *testing.T) {
	t.Parallel()
	remote, network := upgradedSite(t, "west").proxied()
	b := newSite(t, "east").broker(federation.WithRemotes(remote), shortSessions)
	b.reaches(gated, "west/a[s1]")
	network.Cut()
	require.ErrorContains(t, b.comesToRefuse(gated, capability.ErrUnmet), "west")
	require.Equal(t, "west/a[s1] west:stale", b.show(logs))
}

func TestClusterWhoseCapabilitiesHaveLapsedIsLeftOutOfGatedQueries(t *testing.T) {
	t.Parallel()
	remote, network := upgradedSite(t, "west").proxied()
	b := upgradedSite(t, "east").broker(federation.WithRemotes(remote), shortSessions)
	b.reaches(gated, "east/a[s1] west/a[s1]")
	network.Cut()

	const without = "east/a[s1] west:unavailable"
	b.reaches(gated, without)
	require.Equal(t, without, b.show(with(gated, func(r *routing.Request) { r.CapableOnly = true })))
	require.Equal(t, "east/a[s1] west/a[s1] west:stale", b.show(strictly), "an ungated query uses the last view")
	result, err := b.ask(gated)
	require.NoError(t, err)
	require.Equal(t, without, showResult(result))
	require.ErrorContains(t, result.Check(), "cluster west is unavailable")

	stages, err := b.RouteStages(t.Context(), routing.StageRequest{Request: gated})
	require.NoError(t, err)
	require.Equal(t, without, showPlan(stages.Leaves[0].Plan))
	require.Empty(t, stages.Near("west"))
	explanation, err := b.Explain(t.Context(), gated)
	require.NoError(t, err)
	require.Equal(t, without, showPlan(explanation.Plan))
	require.Len(t, explanation.Segments, 1, "nothing is routed to west")

	require.ErrorIs(t, b.refusal(with(gated, func(r *routing.Request) { r.Strict = true })), helix.ErrUnavailable)
	remote.Required = true
	require.NoError(t, b.SetRemotes(remote))
	require.ErrorIs(t, b.refusal(gated), helix.ErrUnavailable)

	network.Restore()
	b.reaches(gated, "east/a[s1] west/a[s1]")
}

func TestCopyStandsInForAClusterWhoseCapabilitiesHaveLapsed(t *testing.T) {
	t.Parallel()
	west, network := upgradedSite(t, "west").proxied()
	spare := upgradedSite(t, "spare")
	copies := federation.WithRemotes(west, copyOf("west", 1, spare.remote()))
	b := upgradedSite(t, "east").broker(copies, shortSessions)
	b.reaches(gated, "east/a[s1] west/a[s1] spare>west")
	network.Cut()
	b.reaches(gated, "east/a[s1] spare/a[s1] west:stale>spare")

	// Even a copy that lacks a segment is better than none.
	spare.place("logs_OFFLINE", "s1:a s2:b!")
	b.reaches(gated, "east/a[s1] spare/a[s1] !spare/s2 west:unavailable>spare")
	spare.server("b", 1)
	require.Equal(t, []string{"spare/Server_b"}, blockersOf(b.comesToRefuse(gated, capability.ErrUnmet)))
}
