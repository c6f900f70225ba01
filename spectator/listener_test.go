package spectator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	configs = "CONFIGS/PARTICIPANT"
	views   = "EXTERNALVIEW"
)

var errInjected = errors.New("injected")

func listen(t *testing.T, s *spectator.Spectator, topics ...spectator.Topic) *spectator.Listener {
	t.Helper()
	l := s.Listen(topics...)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	require.NoError(t, l.Start(testenv.Context(t)))
	return l
}

func await(t *testing.T, l *spectator.Listener, condition func(*spectator.Snapshot) bool) *spectator.Snapshot {
	t.Helper()
	for snap := range l.Watch(testenv.Context(t)) {
		if condition(snap) {
			return snap
		}
	}
	t.Fatal("the listener never showed what was awaited")
	return nil
}

func numbered(id string, n int) *helix.Record {
	r := helix.NewRecord(id)
	r.Simple["n"] = strconv.Itoa(n)
	return r
}

// number returns -1 for a record that the snapshot lacks.
func number(snap *spectator.Snapshot, path string) int {
	r, err := snap.Record(helix.Path(path))
	if err != nil {
		return -1
	}
	return int(r.Int("n", -1))
}

func shows(path string, n int) func(*spectator.Snapshot) bool {
	return func(snap *spectator.Snapshot) bool { return number(snap, path) == n && !snap.Stale() }
}

func TestAChangeCostsOneReadAndAColdStartOneForManyNodes(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	for i := range 1000 {
		env.Write(configs, numbered(fmt.Sprint("i", i), 0))
	}
	atFirst := env.Stats().Reads
	s := spectator.New(env.Cluster)
	l := listen(t, s, spectator.InstanceConfigs())
	listen(t, s, spectator.InstanceConfigs(), spectator.Record(configs+"/i7"))
	require.LessOrEqual(t, env.Stats().Reads-atFirst, 30)
	require.Equal(t, 2, env.Stats().Watches, "only what was asked for is watched, and once")

	reads := env.Count(helixtest.OpGet, helixtest.OpExists, helixtest.OpChildren)
	before := l.Snapshot()
	env.Write(configs, numbered("i7", 1))
	after := await(t, l, shows(configs+"/i7", 1))
	require.EqualValues(t, 1, reads.Load())
	require.Greater(t, after.Revision(), before.Revision())
	require.Equal(t, []helix.Path{configs + "/i7"}, slices.Collect(after.Changes(before)))
	require.Equal(t, []string{"i7"}, slices.Collect(after.InstanceConfigs().Changes(before.InstanceConfigs())))
	require.Equal(t, 0, number(before, configs+"/i7"))
}

func TestAListenerOutlivesSessions(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews(), spectator.InstanceConfigs())
	unchanged, err := l.Snapshot().InstanceConfigs().Get("server-1_12000")
	require.NoError(t, err)
	for n := range 3 {
		env.ExpireSessions()
		env.Write(views, numbered("v", n))
		await(t, l, shows(views+"/v", n))
	}
	env.Write(views, numbered("v", 9))
	snap := await(t, l, shows(views+"/v", 9))
	same, _ := snap.InstanceConfigs().Get("server-1_12000")
	require.Same(t, unchanged, same)
	require.Equal(t, 4, env.Cluster.Client().Status().Sessions)
}

func TestAnOutageKeepsTheViewAndAReconnectComparesItAll(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(views, numbered("changed", 0))
	env.Write(views, numbered("deleted", 0))
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews())
	pinned := l.Snapshot()
	require.NoError(t, pinned.Err())

	// No replay will tell of these changes, since their watches are used up.
	env.DropEvents(func(string) bool { return true })
	env.Write(views, numbered("changed", 1))
	env.Delete("/demo/EXTERNALVIEW/deleted")
	env.Stop()
	stale := await(t, l, (*spectator.Snapshot).Stale)
	require.ErrorIs(t, stale.Err(), helix.ErrUnavailable)
	require.Positive(t, pinned.Age())
	require.Equal(t, []string{"changed", "deleted"}, stale.ExternalViews().Names())

	require.NoError(t, env.Restart())
	fresh := await(t, l, func(snap *spectator.Snapshot) bool { return !snap.Stale() })
	require.Equal(t, []string{"changed"}, fresh.ExternalViews().Names())
	require.Equal(t, 1, number(fresh, views+"/changed"))
	require.Equal(t, 1, env.Cluster.Client().Status().Sessions)
}

func TestAComparisonBatchesSmallNodesAndLeavesLargeOnesUnread(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	write := func(name string, n, padding int) {
		r := numbered(name, n)
		r.Simple["padding"] = strings.Repeat("x", padding)
		env.Write(views, r)
	}
	for i := range 300 {
		write(strconv.Itoa(i), 0, 0)
	}
	write("large", 0, 3000)
	write("large-changed", 0, 3000)
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews())
	env.DropEvents(func(string) bool { return true })
	write("150", 1, 0)
	write("large-changed", 1, 3000)
	env.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpGet && strings.HasSuffix(r.Path, "/large") {
			t.Error("an unchanged large node was read")
		}
		return nil
	})
	env.Stop()
	await(t, l, (*spectator.Snapshot).Stale)

	before := env.Stats().Reads
	require.NoError(t, env.Restart())
	fresh := await(t, l, func(snap *spectator.Snapshot) bool { return !snap.Stale() })
	require.Equal(t, 1, number(fresh, views+"/150"))
	require.Equal(t, 1, number(fresh, views+"/large-changed"))
	require.Less(t, env.Stats().Reads-before, 20)
}

func TestASwallowedEventIsRepairedAndWatchedAgain(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(views, numbered("v", 0))
	s := spectator.New(env.Cluster, spectator.WithRecheckInterval(20*time.Millisecond))
	l := listen(t, s, spectator.ExternalViews("v"))
	restore := env.DropEvents(func(string) bool { return true })
	env.Write(views, numbered("v", 1))
	await(t, l, shows(views+"/v", 1))
	restore()
	require.Equal(t, 1, env.Stats().Watches)
}

func TestABlockedReaderDelaysNobodyAndThenSkipsAhead(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	s := spectator.New(env.Cluster)
	slow, quick := listen(t, s, spectator.ExternalViews()), listen(t, s, spectator.ExternalViews())
	var seen []int
	for snap := range slow.Watch(testenv.Context(t)) {
		seen = append(seen, number(snap, views+"/v"))
		if len(seen) == 2 {
			break
		}
		for n := range 5 {
			env.Write(views, numbered("v", n))
			await(t, quick, shows(views+"/v", n))
		}
	}
	require.Equal(t, []int{-1, 4}, seen)
}

func TestAFailedReadIsNoDeletion(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(configs, numbered("old", 0))
	l := listen(t, spectator.New(env.Cluster), spectator.InstanceConfigs())
	restore := env.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpGet {
			return errInjected
		}
		return nil
	})
	env.Write(configs, numbered("old", 1))
	env.Write(configs, numbered("new", 1))
	snap := await(t, l, func(snap *spectator.Snapshot) bool {
		return snap.InstanceConfigs().Doubt("new") != nil && snap.InstanceConfigs().Doubt("old") != nil
	})
	require.True(t, snap.Stale())
	require.Equal(t, 0, number(snap, configs+"/old"))
	require.Equal(t, []string{"new", "old"}, snap.InstanceConfigs().Names())
	require.NotErrorIs(t, snap.InstanceConfigs().Err("new"), helix.ErrNotFound)

	restore()
	snap = await(t, l, shows(configs+"/old", 1))
	require.NoError(t, snap.InstanceConfigs().Err("new"))
}

func TestAChangeCutOffByADisconnectIsInDoubt(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(configs, numbered("a", 0))
	env.Write(configs, numbered("b", 0))
	proxy := helixtest.NewProxy(t, env.Addr())
	l := listen(t, spectator.New(env.Connect(proxy.Addr())), spectator.InstanceConfigs())
	remove := env.Intercept(func(helixtest.Request) error { proxy.Cut(); return nil })
	env.Write(configs, numbered("a", 1))
	snap := await(t, l, func(snap *spectator.Snapshot) bool { return snap.InstanceConfigs().Doubt("a") != nil })
	require.NoError(t, snap.InstanceConfigs().Err("b"))

	remove()
	proxy.Restore()
	require.NoError(t, await(t, l, shows(configs+"/a", 1)).InstanceConfigs().Err("a"))
}

func TestABadRecordSpoilsOnlyItself(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	env.Write(views, numbered("good", 0))
	env.Write(views, numbered("secret", 0))
	env.Put("/demo/EXTERNALVIEW/corrupt", []byte(`{"id":`))
	env.Put("/demo/EXTERNALVIEW/empty", nil)
	env.Put("/demo/EXTERNALVIEW/deep", []byte(`{"x":`+strings.Repeat("[", 1e5)))
	env.Intercept(func(r helixtest.Request) error {
		if strings.HasSuffix(r.Path, "secret") {
			return helixtest.ErrDeny
		}
		return nil
	})
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews())

	snap := l.Snapshot()
	require.True(t, shows(views+"/good", 0)(snap))
	var spoiled []string
	for name, err := range snap.ExternalViews().Errors() {
		require.ErrorContains(t, err, "/demo/EXTERNALVIEW/"+name)
		spoiled = append(spoiled, name)
	}
	require.Equal(t, []string{"corrupt", "deep", "empty", "secret"}, spoiled)

	env.Write(views, numbered("corrupt", 1))
	await(t, l, shows(views+"/corrupt", 1))
}

func TestEarlierChangesAreNeverShownLater(t *testing.T) {
	for name, first := range map[string]string{
		"a config":            configs,
		"the table's lineage": "PROPERTYSTORE/SEGMENT_LINEAGE",
	} {
		t.Run(name, func(t *testing.T) {
			env := testenv.New(t, "empty-cluster")
			env.Write(first, numbered("t_OFFLINE", 0))
			env.Write(views, numbered("t_OFFLINE", 0))
			l := listen(t, spectator.New(env.Cluster), spectator.Records(helix.Path(first)), spectator.ExternalViews())

			// Both change while the read of an older view is on its way.
			var once sync.Once
			var shownEarly atomic.Bool
			env.Intercept(func(r helixtest.Request) error {
				once.Do(func() {
					env.Write(first, numbered("t_OFFLINE", 2))
					env.Write(views, numbered("t_OFFLINE", 2))
				})
				if strings.Contains(r.Path, first) && number(l.Snapshot(), views+"/t_OFFLINE") == 2 {
					shownEarly.Store(true)
				}
				return nil
			})
			env.Write(views, numbered("t_OFFLINE", 1))
			await(t, l, shows(first+"/t_OFFLINE", 2))
			require.False(t, shownEarly.Load())
		})
	}
}

// A controller that saw neither a message nor the state that it led to would send it again.
func TestAMessageThatCameAndWentIsNotShownBeforeItsState(t *testing.T) {
	const (
		queue  = "INSTANCES/a/MESSAGES"
		states = "INSTANCES/a/CURRENTSTATES/1"
		gate   = "PROPERTYSTORE/gate"
	)
	env := testenv.New(t, "empty-cluster")
	env.Put("/demo/"+queue, nil)
	env.Write(states, numbered("db", 0))
	env.Write("PROPERTYSTORE", numbered("gate", 0))
	s := spectator.New(env.Cluster)
	l := listen(t, s, spectator.Messages("a"), spectator.Records(states), spectator.Record(gate))

	// This topic needs no read of its own, so it is in the very snapshot that follows the listing.
	marker := spectator.Names(queue)
	var shownEarly atomic.Bool
	env.Intercept(func(r helixtest.Request) error {
		switch strings.TrimPrefix(r.Path, "/demo/") {
		case gate:
			env.Write(queue, numbered("m", 0))
			l.Add(marker)
		case queue:
			env.Write(states, numbered("db", 1))
			env.Delete("/demo/" + queue + "/m")
		case states + "/db":
			if snap := l.Snapshot(); snap.Has(marker) && number(snap, states+"/db") == 0 {
				shownEarly.Store(true)
			}
		}
		return nil
	})
	env.Write("PROPERTYSTORE", numbered("gate", 1))
	await(t, l, shows(states+"/db", 1))
	require.False(t, shownEarly.Load())
}

func TestMissingNodesAreWatchedFor(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	s := spectator.New(env.Cluster)
	l := listen(t, s, spectator.Property("a/one"), spectator.Properties("b"), spectator.PropertyNames("c"))
	_, err := l.Snapshot().Property("a/one")
	require.ErrorIs(t, err, helix.ErrNotFound)
	_, err = l.Snapshot().Property("a/unwatched")
	require.ErrorIs(t, err, helix.ErrNotReady)

	for n := range 20 {
		for _, dir := range []string{"a", "b", "c"} {
			env.Delete("/demo/PROPERTYSTORE/" + dir)
			env.Write("PROPERTYSTORE/"+dir, numbered("one", n))
		}
		await(t, l, func(snap *spectator.Snapshot) bool {
			return number(snap, "PROPERTYSTORE/a/one") == n &&
				number(snap, "PROPERTYSTORE/b/one") == n &&
				len(snap.Properties("c").Names()) == 1
		})
	}
}

func TestALargeNewTopicHoldsUpNoChange(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	for i := range 3000 {
		env.Write("PROPERTYSTORE/big", numbered(fmt.Sprint(i), 0))
	}
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews("v"))
	var reads, readsBeforeChange atomic.Int64
	env.Intercept(func(r helixtest.Request) error {
		if reads.Add(1) == 10 {
			env.Write(views, numbered("v", 1))
		} else if number(l.Snapshot(), views+"/v") != 1 {
			readsBeforeChange.Add(1)
		}
		return nil
	})
	big := spectator.Properties("big")
	l.Add(big)
	snap := await(t, l, func(snap *spectator.Snapshot) bool { return snap.Has(big) })
	require.Less(t, readsBeforeChange.Load(), int64(1500))
	require.Equal(t, 0, number(snap, "PROPERTYSTORE/big/999"))

	l.Remove(big)
	snap, err := l.Sync(testenv.Context(t))
	require.NoError(t, err)
	require.False(t, snap.Has(big))
	require.Empty(t, snap.Properties("big").Names())
}

func TestSyncShowsEveryCompletedWrite(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews())
	for n := range 50 {
		env.Write(views, numbered(fmt.Sprint(n%3), n))
		snap, err := l.Sync(testenv.Context(t))
		require.NoError(t, err)
		require.Equal(t, n, number(snap, fmt.Sprint(views, "/", n%3)))
	}
}

func TestLifeCycle(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	require.ErrorIs(t, spectator.New(env.Cluster.Client().Cluster("other")).Listen().Start(ctx), helix.ErrNoCluster)
	require.ErrorIs(t, spectator.New(env.Cluster).Listen(spectator.ExternalViews("../x")).Start(ctx), helix.ErrInvalid)
	misconfigured := spectator.New(env.Cluster, spectator.WithRecheckInterval(0))
	require.ErrorIs(t, misconfigured.Listen().Start(ctx), helix.ErrInvalid)

	env.Write(views, numbered("v", 0))
	l := spectator.New(env.Cluster).Listen(spectator.ExternalViews())
	require.ErrorIs(t, l.Snapshot().Err(), helix.ErrNotReady)

	held, cancel := context.WithCancel(ctx)
	release := make(chan struct{})
	env.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpChildren {
			cancel()
			<-release
		}
		return nil
	})
	require.ErrorIs(t, l.Start(held), helix.ErrNotReady)
	close(release)
	require.NoError(t, l.Start(ctx))

	for range l.Watch(ctx) {
		require.NoError(t, l.Close())
	}
	require.NoError(t, ctx.Err(), "Close did not end the loop")
	require.NoError(t, l.Close())
	require.ErrorIs(t, l.Start(ctx), helix.ErrClosed)
	require.ErrorIs(t, l.Snapshot().Err(), helix.ErrClosed)
	require.Equal(t, 0, number(l.Snapshot(), views+"/v"))
}

func TestAFailedStartForgetsNoTopic(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	twice, meanwhile := spectator.ExternalViews(), spectator.InstanceConfigs()
	l := spectator.New(env.Cluster).Listen(twice, twice)
	defer l.Close()

	held, cancel := context.WithCancel(ctx)
	release := make(chan struct{})
	interrupt := sync.OnceFunc(func() {
		l.Add(meanwhile)
		cancel()
		<-release
	})
	env.Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpChildren {
			interrupt()
		}
		return nil
	})
	require.ErrorIs(t, l.Start(held), context.Canceled)
	close(release)
	require.NoError(t, l.Start(ctx))

	l.Remove(twice)
	snap, err := l.Sync(ctx)
	require.NoError(t, err)
	require.True(t, snap.Has(twice), "what was added twice and removed once")
	require.True(t, snap.Has(meanwhile), "what was added during the failed Start")
}
