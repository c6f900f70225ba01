package federation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// Each test here is a case that Pinot's multi-cluster routing gets wrong.

const briefly = 20 * time.Millisecond

func TestClusterDownAtStartIsRetriedAndMayShareAHelixName(t *testing.T) {
	t.Parallel()
	west, north := logSite(t, "west"), logSite(t, "north")
	remote, network := west.proxied()
	network.Cut()
	b := logSite(t, "east").broker(federation.WithRemotes(remote), federation.WithWait(briefly))
	b.reaches(logs, "east/a[s1] west:unavailable")

	network.Restore()
	b.reaches(logs, "east/a[s1] west/a[s1]")
	require.NoError(t, b.SetRemotes(remote, north.remote()))
	b.reaches(logs, "east/a[s1] north/a[s1] west/a[s1]")
}

func TestClusterLostLaterIsReportedAndItsViewExpires(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	remote, network := logSite(t, "west").proxied()
	lenient := east.broker(federation.WithRemotes(remote))
	exacting := east.broker(federation.WithRemotes(remote), federation.WithMaxStaleness(briefly))
	lenient.reaches(logs, "east/a[s1] west/a[s1]")
	exacting.reaches(logs, "east/a[s1] west/a[s1]")

	network.Cut()
	lenient.reaches(strictly, "east/a[s1] west/a[s1] west:stale")
	status := lenient.plan(logs).Clusters[1]
	require.Positive(t, status.Age)
	require.Error(t, status.Err)
	exacting.reaches(logs, "east/a[s1] west:unavailable")
	require.Greater(t, exacting.plan(logs).Clusters[1].Age, briefly)
}

func TestEveryRemoteFailingIsSaidButNotForTablesThatTheyLack(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), newSite(t, "west")
	remote, network := west.proxied()
	b := east.broker(federation.WithRemotes(remote))
	b.reaches(logs, "east/a[s1]")
	network.Cut()
	b.reaches(strictly, "east/a[s1] west:stale")
	require.False(t, b.plan(logs).Partial(), "west is known not to hold the table")

	east.storeRemotes(map[string]map[string]string{"nowhere": {"CLUSTER": "east"}})
	unread := east.broker(federation.WithRemotes(remote), federation.WithStoredRemotes(), federation.WithWait(briefly))
	unread.reaches(logs, "east/a[s1] nowhere:unavailable west:unavailable")
	require.True(t, unread.plan(logs).Partial())
}

func TestEqualInstanceIDsAreDifferentServers(t *testing.T) {
	t.Parallel()
	west := newSite(t, "west")
	west.table("logs_OFFLINE", "s2:a")
	result, err := logSite(t, "east").broker(remotes(west)).ask(logs)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west/a[s2]", showResult(result))
	require.Equal(t, []string{"a.east", "a.west"}, []string{result.Answers[0].Value, result.Answers[1].Value})
}

func TestCopiedDataCountsOnceAndAnswersNameTheirCluster(t *testing.T) {
	t.Parallel()
	mirror := logSite(t, "mirror").remote()
	mirror.CopyOf = "east"
	b := logSite(t, "east").broker(federation.WithRemotes(mirror), remotes(logSite(t, "west")))
	result, err := b.ask(strictly)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west/a[s1] mirror>east", showResult(result))
}

func TestRemoteConfigMetadataAndLineageAreSeenWithoutMessages(t *testing.T) {
	t.Parallel()
	west := newSite(t, "west")
	west.days("logs_OFFLINE", "s1", 1, 2)
	west.days("logs_OFFLINE", "s2", 10, 11)
	west.table("logs_OFFLINE", "s1:a s2:a")
	b := newSite(t, "east").broker(remotes(west))
	late := with(logs, func(r *routing.Request) { r.Filter = routing.AtLeast("ts", "10") })
	require.Equal(t, "west/a[s1 s2]", b.show(late))

	west.config(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}})
	b.reaches(late, "west/a[s2] -1")
	west.days("logs_OFFLINE", "s1", 1, 12)
	b.reaches(late, "west/a[s1 s2]")
	west.property(pinot.LineagePath("logs_OFFLINE"), func(r *helix.Record) error {
		r.Lists["merge"] = []string{"s1", "s2", "COMPLETED", "1"}
		return nil
	})
	b.reaches(late, "west/a[s2]")
}

func TestRemoteRoutingIsWaitedForOrSaidToBeMissing(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	b := east.broker(remotes(west))
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(strictly), "the very first request")
	west.table("traces_OFFLINE", "t1:b")
	b.reaches(table("traces"), "west/b[t1]")

	release := west.holdUp("EXTERNALVIEW/logs_OFFLINE")
	hasty := east.broker(remotes(west), federation.WithWait(briefly))
	require.NoError(t, hasty.Wait(t.Context()))
	require.Equal(t, "east/a[s1] west:unavailable", hasty.show(logs))
	require.ErrorIs(t, hasty.plan(logs).Clusters[1].Err, helix.ErrNotReady)
	release()
	hasty.reaches(logs, "east/a[s1] west/a[s1]")
}

func TestFailingRemoteServerIsEjectedInItsOwnClusterOnly(t *testing.T) {
	t.Parallel()
	east, west := newSite(t, "east"), newSite(t, "west")
	east.table("logs_OFFLINE", "s1:a,b")
	west.table("logs_OFFLINE", "s1:a,b")
	b := east.brokerWith([]routing.Option{routing.WithEjection(time.Hour, time.Hour)}, remotes(west))
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(logs))

	result, err := b.ask(strictly, "a.west")
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west/b[s1]", showResult(result))
	require.Equal(t, "east/a[s1] west/b[s1]", b.show(logs))
}

func TestTableDisabledInOneClusterIsStillAskedInTheOthers(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	west.disable("logs_OFFLINE")
	b := east.broker(remotes(west))
	require.Equal(t, "east/a[s1] !west/logs_OFFLINE", b.show(logs))
	require.ErrorIs(t, b.refusal(strictly), routing.ErrTableDisabled)

	east.disable("logs_OFFLINE")
	require.ErrorContains(t, b.comesToRefuse(logs, routing.ErrTableDisabled), "logs_OFFLINE")
}

func TestEachClusterHasItsOwnTimeBoundary(t *testing.T) {
	t.Parallel()
	hybrid := func(alias string, offlineEnd int64) *site {
		s := newSite(t, alias)
		s.days("logs_OFFLINE", "old", 1, offlineEnd)
		s.table("logs_OFFLINE", "old:a")
		s.table("logs_REALTIME", "new:b")
		return s
	}
	b := hybrid("east", 20).broker(remotes(hybrid("west", 11)))
	require.Equal(t, "east/a[old <=19] east/b[new >19] west/a[old <=10] west/b[new >10]", b.show(logs))
}

func TestStagesColocateInEachClusterStayNearAndKeepWhatIsUnavailable(t *testing.T) {
	t.Parallel()
	east, west, idle := newSite(t, "east"), newSite(t, "west"), newSite(t, "idle")
	for _, s := range []*site{east, west} {
		s.server("unused", 1)
		s.partitioned("logs_OFFLINE")
		s.partitioned("users_OFFLINE")
	}
	east.logical("all", "events_OFFLINE")
	west.table("events_OFFLINE", "e1:a e2:b!")
	b := east.broker(remotes(west, idle))

	join, err := b.RouteStages(t.Context(), routing.StageRequest{
		Request:            strictly,
		Scans:              []routing.Scan{colocated("logs"), colocated("users")},
		JoinWithinClusters: true,
	})
	require.NoError(t, err)
	for _, leaf := range join.Leaves {
		require.Equal(t, "0=east/a[p0] 1=east/b[p1] 2=west/a[p0] 3=west/b[p1]", showWorkers(leaf.Workers))
	}
	require.Equal(t, "2=west/a[] 3=west/b[]", showWorkers(join.Near("west")))
	require.Len(t, join.Intermediate, 4)

	logical, err := b.RouteStages(t.Context(), routing.StageRequest{Request: table("all")})
	require.NoError(t, err)
	require.Equal(t, "!west/e2", show(nil, &logical.Coverage))
	require.NotContains(t, showWorkers(logical.Intermediate), "east")
}

func TestEverythingPrunedIsAnEmptyPlanWithItsCount(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	for _, s := range []*site{east, west} {
		s.days("logs_OFFLINE", "s1", 1, 2)
		s.config(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}})
	}
	b := east.broker(remotes(west))
	late := with(strictly, func(r *routing.Request) { r.Filter = routing.AtLeast(routing.TimeColumn, "10") })
	result, err := b.ask(late)
	require.NoError(t, err)
	require.Equal(t, "-2", showResult(result))
	require.ErrorIs(t, b.refusal(table("unknown")), routing.ErrNoTable)
}
