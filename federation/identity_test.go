package federation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/routing"
)

// again returns the site under another alias, and by an address that has no host in
// common with its own.
func (s *site) again(alias string) (federation.Remote, *helixtest.Proxy) {
	remote, network := s.proxied()
	remote.Alias = alias
	return remote, network
}

func TestPrimaryUnderAnotherHostNameCountsOnce(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	self, _ := east.again("self")
	b := east.broker(federation.WithRemotes(self), remotes(logSite(t, "west")))
	require.Equal(t, "east/a[s1] west/a[s1] self>east", b.show(strictly), "from the very first request")
	require.Zero(t, east.Stats().Writes)

	stages, err := b.RouteStages(t.Context(), routing.StageRequest{Request: strictly})
	require.NoError(t, err)
	require.Equal(t, "0=east/a[s1] 1=west/a[s1]", showWorkers(stages.Leaves[0].Workers))
}

func TestSecondaryCountsOnceWhetherGivenStoredOrAttached(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	given, _ := west.again("given")
	stored, _ := west.again("stored")
	visitor, _ := west.again("visitor")
	require.NoError(t, federation.AddRemote(t.Context(), east.cluster(), stored))
	b := east.broker(federation.WithRemotes(given), federation.WithStoredRemotes())
	require.Equal(t, "east/a[s1] given/a[s1] stored>given", b.show(strictly))

	ctx, err := b.Attach(t.Context(), visitor)
	require.NoError(t, err)
	plan, err := b.Route(ctx, strictly)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] given/a[s1] stored>given visitor>given", showPlan(plan))

	require.NoError(t, b.SetRemotes())
	require.Equal(t, "east/a[s1] stored/a[s1]", b.show(strictly))
}

// A cluster serves without its config, and credentials may hide that record alone.
func TestClustersWithoutAConfigAreToldApartByTheirInstances(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	east.Delete("/east/CONFIGS/CLUSTER/east")
	west.Delete("/east/CONFIGS/CLUSTER/east")
	self, _ := east.again("self")
	b := east.broker(federation.WithRemotes(self), remotes(west))
	require.Equal(t, "east/a[s1] west/a[s1] self>east", b.show(strictly))
}

// neverTwice waits for a plan, and fails on any before it that asks two clusters.
func (b broker) neverTwice(want string) {
	b.t.Helper()
	waitFor(b.t, want, func() bool {
		plan, err := b.Route(b.t.Context(), logs)
		if err != nil {
			return false
		}
		require.LessOrEqual(b.t, plan.Targets.Len(), 1, showPlan(plan))
		return showPlan(plan) == want
	})
}

func TestSecondNameThatConnectsLateNeverCounts(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	late, network := east.again("late")
	network.Cut()
	b := east.broker(federation.WithRemotes(late), federation.WithWait(briefly))
	b.neverTwice("east/a[s1] late:unavailable")
	network.Restore()
	b.neverTwice("east/a[s1] late>east")
}

func TestTwoNamesStayOneThroughChangesAndOutages(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	first, toFirst := west.again("first")
	second, toSecond := west.again("second")
	b := newSite(t, "east").broker(federation.WithRemotes(first, second))
	b.neverTwice("first/a[s1] second>first")

	toSecond.Delay(briefly)
	for revision := range 20 {
		west.server("c", revision)
		b.neverTwice("first/a[s1] second>first")
	}
	toSecond.Restore()

	toFirst.Cut()
	west.server("d", 1)
	west.place("logs_OFFLINE", "s1:d")
	b.neverTwice("second/d[s1] first:stale>second")
	toFirst.Restore()
	west.ExpireSessions()
	b.neverTwice("first/d[s1] second>first")
}

func TestTwoNamesStayOneWhenTheClusterIsCreatedAgain(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	first, toFirst := west.again("first")
	second, _ := west.again("second")
	b := newSite(t, "east").broker(federation.WithRemotes(first, second))
	b.neverTwice("first/a[s1] second>first")
	recreate := func(placement string) {
		west.Delete("/east")
		nextMillisecond(t)
		west.create()
		west.table("logs_OFFLINE", placement)
	}

	recreate("s2:b")
	b.neverTwice("first/b[s2] second>first")

	// One name still shows the dropped cluster. The other may now lead anywhere.
	toFirst.Cut()
	recreate("s3:a")
	b.neverTwice("second/a[s3] first:unavailable")
	toFirst.Restore()
	b.neverTwice("first/a[s3] second>first")
}

func TestNewNameIsNotAddedToAStaleViewThatMayBeItsOwn(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	first, toFirst := west.again("first")
	second, _ := west.again("second")
	b := newSite(t, "east").broker(federation.WithRemotes(first))
	b.neverTwice("first/a[s1]")
	toFirst.Cut()
	b.neverTwice("first/a[s1] first:stale")

	west.server("c", 1)
	require.NoError(t, b.SetRemotes(first, second))
	b.neverTwice("second/a[s1] first:unavailable")
	require.ErrorContains(t, b.Clusters()[1].Err, "may be the same cluster as second")
	toFirst.Restore()
	b.neverTwice("first/a[s1] second>first")
}

// A root is the path of a cluster in a site's ZooKeeper.
type root struct {
	*site
	path string
}

// createTogether gives several clusters the same node with the same times, to the
// millisecond, as a cluster and its clone have.
func createTogether(t *testing.T, node, data string, roots ...root) {
	waitFor(t, "writes within one millisecond", func() bool {
		started := time.Now().UnixMilli()
		for _, r := range roots {
			r.Delete(r.path + "/" + node)
			r.Put(r.path+"/"+node, []byte(data))
		}
		return time.Now().UnixMilli() == started
	})
}

func nextMillisecond(t *testing.T) {
	started := time.Now().UnixMilli()
	waitFor(t, "the next millisecond", func() bool { return time.Now().UnixMilli() > started })
}

func TestClustersCreatedInTheSameMillisecondAreTwo(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	createTogether(t, "CONFIGS/CLUSTER/east", "{}", root{east, "/east"}, root{west, "/east"})
	remote, network := west.proxied()
	b := east.broker(federation.WithRemotes(remote))
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(strictly))

	network.Cut()
	east.server("b", 1)
	east.place("logs_OFFLINE", "s1:b")
	b.reaches(strictly, "east/b[s1] west/a[s1] west:stale")
}

// createIdentical writes clusters with one server and one resource, which no byte and
// no time tells apart.
func createIdentical(t *testing.T, live bool, roots ...root) {
	for _, r := range roots {
		r.Delete(r.path)
		for _, node := range core.RequiredNodes("east") {
			r.Put(r.path+"/"+node, nil)
		}
	}
	const (
		config = `{"simpleFields":{"HELIX_HOST":"a","HELIX_PORT":"8098"}}`
		view   = `{"simpleFields":{"REBALANCE_MODE":"CUSTOMIZED"},"mapFields":{"db_0":{"Server_a":"ONLINE"}}}`
	)
	createTogether(t, "CONFIGS/CLUSTER/east", "{}", roots...)
	createTogether(t, "CONFIGS/PARTICIPANT/Server_a", config, roots...)
	createTogether(t, "EXTERNALVIEW/db", view, roots...)
	createTogether(t, "IDEALSTATES/db", view, roots...)
	if live {
		createTogether(t, "LIVEINSTANCES/Server_a", `{"simpleFields":{"SESSION_ID":"100a1"}}`, roots...)
	}
}

var db = routing.Request{Table: "db", State: "ONLINE", Federate: routing.On, Strict: true}

func TestIdenticalClustersOnTwoServersOrUnderTwoChrootsAreTwo(t *testing.T) {
	t.Parallel()
	east, west := newSite(t, "east"), newSite(t, "west")
	createIdentical(t, false, root{east, "/east"}, root{west, "/east"})
	require.Equal(t, "east/a[db_0] west/a[db_0]", east.broker(remotes(west)).show(db))

	createIdentical(t, true, root{west, "/blue/east"}, root{west, "/green/east"})
	under := func(alias, chroot string) federation.Remote {
		remote, _ := west.again(alias)
		remote.Connect += chroot
		return remote
	}
	chrooted := federation.WithRemotes(under("blue", "/blue"), under("green", "/green"), under("lime", "/green/"))
	require.Equal(t, "blue/a[db_0] east/a[db_0] green/a[db_0] lime>green", east.broker(chrooted).show(db))
}

// A clone starts out with the original's live instances, whose rows they both route
// to. Those sessions then expire in it, and servers of its own join.
func TestCloneIsAnotherClusterOnceItsInstancesDiffer(t *testing.T) {
	t.Parallel()
	east, clone := newSite(t, "east"), newSite(t, "clone")
	createIdentical(t, true, root{east, "/east"}, root{clone, "/east"})
	b := east.broker(remotes(clone))
	require.Equal(t, "east/a[db_0] clone>east", b.show(db))

	clone.Delete("/east/LIVEINSTANCES/Server_a")
	clone.Put("/east/LIVEINSTANCES/Server_a", []byte(`{"simpleFields":{"SESSION_ID":"100b2"}}`))
	b.reaches(db, "clone/a[db_0] east/a[db_0]")
	require.Equal(t, "clone/a[db_0] east/a[db_0]", east.broker(remotes(clone)).show(db), "for a new broker too")
}
