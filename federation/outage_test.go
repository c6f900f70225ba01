package federation_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

var shortSessions = federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
	return []helix.Option{helix.WithSessionTimeout(time.Second)}, nil
})

func TestSilentRemoteAtStartDelaysNothingLocalAndJoinsLater(t *testing.T) {
	t.Parallel()
	remote, network := logSite(t, "west").proxied()
	network.Silence()
	b := logSite(t, "east").broker(federation.WithRemotes(remote), federation.WithWait(time.Hour))
	local, err := b.primary.Route(t.Context(), routing.Request{Table: "logs"})
	require.NoError(t, err)
	require.Equal(t, local, b.plan(routing.Request{Table: "logs"}))

	network.Restore()
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(logs))
}

func TestResultsCarryEachClustersStatusAndClearOnRecovery(t *testing.T) {
	t.Parallel()
	west, toWest := logSite(t, "west").proxied()
	north, toNorth := logSite(t, "north").proxied()
	toWest.Cut()
	toNorth.Cut()
	b := logSite(t, "east").broker(
		federation.WithRemotes(west, north),
		federation.WithWait(briefly),
		federation.WithMaxStaleness(briefly),
	)
	answers := func(want string, partial bool) {
		t.Helper()
		b.reaches(logs, want)
		result, err := b.ask(logs)
		require.NoError(t, err)
		require.Equal(t, want, showResult(result))
		require.Equal(t, partial, result.Partial())
		require.Len(t, result.Clusters, 3)
	}
	answers("east/a[s1] north:unavailable west:unavailable", true)
	toWest.Restore()
	toNorth.Restore()
	answers("east/a[s1] north/a[s1] west/a[s1]", false)
	toWest.Cut()
	answers("east/a[s1] north/a[s1] west:unavailable", true)
	toWest.Restore()
	answers("east/a[s1] north/a[s1] west/a[s1]", false)
}

func TestHungClusterHasItsOwnDeadlineAndIsNamed(t *testing.T) {
	t.Parallel()
	first := logSite(t, "asia").remote()
	first.Timeout = briefly
	b := logSite(t, "east").broker(federation.WithRemotes(first), remotes(logSite(t, "west")))
	ctx := testenv.Context(t)
	hangInAsia := func(ctx context.Context, target routing.Target) (string, error) {
		if target.Cluster == "asia" {
			<-ctx.Done()
		}
		return target.Host, ctx.Err()
	}
	result, err := routing.Scatter(ctx, b.plan(logs), hangInAsia)
	require.NoError(t, err)
	require.NoError(t, ctx.Err())
	require.Equal(t, "east/a[s1] west/a[s1] !asia/s1 asia:unavailable", showResult(result))
}

func TestClusterDownPastEveryExpiryStaysExpectedUntilRemoved(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	remote, network := west.proxied()
	b := logSite(t, "east").broker(
		federation.WithRemotes(remote),
		shortSessions,
		federation.WithMaxStaleness(briefly),
		federation.WithIdle(0, 0),
	)
	b.reaches(strictly, "east/a[s1] west/a[s1]")
	network.Cut()
	west.hasSessions(0)

	b.reaches(logs, "east/a[s1] west:unavailable")
	require.ErrorIs(t, b.refusal(strictly), helix.ErrUnavailable)
	require.ErrorContains(t, b.refusal(strictly), "cluster west")
	require.ErrorIs(t, b.refusal(table("unknown")), helix.ErrUnavailable, "west may have gained the table")
	require.NoError(t, b.SetRemotes())
	require.Equal(t, "east/a[s1]", b.show(strictly))
}

func TestRequiredClusterFailsRouteAndScatter(t *testing.T) {
	t.Parallel()
	remote, network := logSite(t, "west").proxied()
	remote.Required = true
	b := logSite(t, "east").broker(federation.WithRemotes(remote), federation.WithMaxStaleness(0))
	_, err := b.ask(logs, ".west")
	require.ErrorIs(t, err, helix.ErrUnavailable)

	network.Cut()
	require.ErrorContains(t, b.comesToRefuse(logs, helix.ErrUnavailable), "cluster west")
	require.Equal(t, "east/a[s1]", b.show(only(logs, "east")))
}

func TestNoClusterAnsweringIsAnError(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	b := east.broker(remotes(logSite(t, "west"), newSite(t, "empty")))
	_, err := b.ask(logs, ".east", ".west")
	require.ErrorIs(t, err, helix.ErrUnavailable)
}

func TestLostPrimaryMakesAPartialAnswer(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	b := east.broker(remotes(logSite(t, "west")), federation.WithMaxStaleness(0))
	b.reaches(logs, "east/a[s1] west/a[s1]")
	east.Stop()
	b.reaches(logs, "west/a[s1] east:unavailable")
	require.Equal(t, "east/a[s1] east:stale", b.show(routing.Request{Table: "logs"}))
}

func TestBadRecordSpoilsOnlyItsCluster(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	west.Put("/east/PROPERTYSTORE/"+string(pinot.TableConfigPath("logs_OFFLINE")), []byte("{"))
	b := logSite(t, "east").broker(remotes(west))
	require.Equal(t, "east/a[s1] west:unavailable", b.show(logs))
	require.ErrorIs(t, b.refusal(strictly), helix.ErrBadRecord)
	require.ErrorContains(t, b.refusal(strictly), "cluster west")
}

func TestSilentSecondaryIsWaitedForOnlyWhileNewAndWithinTheDeadline(t *testing.T) {
	t.Parallel()
	remote, network := logSite(t, "west").proxied()
	network.Silence()
	east := logSite(t, "east")

	patient := east.broker(federation.WithRemotes(remote), federation.WithWait(time.Hour))
	patient.plan(routing.Request{Table: "logs"})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	plan, err := patient.Route(ctx, logs)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west:unavailable", showPlan(plan))

	// A request that had to wait would notice that its context has ended.
	b := east.broker(federation.WithRemotes(remote), federation.WithWait(briefly))
	b.plan(logs)
	cancel()
	plan, err = b.Route(ctx, logs)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west:unavailable", showPlan(plan))
}

func TestWaitGivesOneShotCallersEveryClusterSideBySide(t *testing.T) {
	t.Parallel()
	silent, network := logSite(t, "asia").proxied()
	network.Silence()
	west := logSite(t, "west")
	absent := federation.Remote{Alias: "typo", Cluster: "eats", Connect: west.Addr()}
	b := logSite(t, "east").broker(federation.WithRemotes(silent, absent), remotes(west), federation.WithWait(0))

	// West is built although asia, which comes first, takes up all of the time.
	testenv.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		err := b.Wait(ctx, logs)
		return errors.Is(err, helix.ErrNoCluster) &&
			!strings.Contains(err.Error(), "cluster west") &&
			!strings.Contains(err.Error(), "cluster east")
	}, "only asia and typo to be missing")
	require.Equal(t, "east/a[s1] west/a[s1] asia:unavailable typo:unavailable", b.show(logs))

	require.NoError(t, b.SetRemotes(absent))
	require.ErrorIs(t, b.Wait(t.Context(), logs), helix.ErrNoCluster, "a refusal ends the wait")
}

func TestFailedAttemptsAreReportedAndRetried(t *testing.T) {
	t.Parallel()
	sealed := errors.New("the vault is sealed")
	var open atomic.Bool
	var failures, successes atomic.Int64
	b := logSite(t, "east").broker(remotes(logSite(t, "west")),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
			if !open.Load() {
				return nil, sealed
			}
			return nil, nil
		}),
		federation.WithHooks(federation.Hooks{Connected: func(_ string, err error) {
			if err != nil {
				failures.Add(1)
			} else {
				successes.Add(1)
			}
		}}))
	require.ErrorIs(t, b.refusal(strictly), sealed)
	open.Store(true)
	b.reaches(strictly, "east/a[s1] west/a[s1]")
	require.NoError(t, b.Close())
	require.Positive(t, failures.Load())
	require.EqualValues(t, 1, successes.Load())
}

func TestClusterThatVanishesIsMissedUntilItIsBack(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	b := east.broker(remotes(west))
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(logs))

	west.Delete("/east")
	b.reaches(logs, "east/a[s1] west:unavailable")
	require.ErrorIs(t, b.Clusters()[1].Err, helix.ErrNoCluster)
	require.ErrorIs(t, b.Wait(t.Context()), helix.ErrUnavailable)

	west.create()
	west.table("logs_OFFLINE", "s2:b")
	b.reaches(strictly, "east/a[s1] west/b[s2]")
	east.Delete("/east")
	b.reaches(logs, "west/b[s2] east:unavailable")
}
