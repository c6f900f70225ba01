package watch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

func TestAnOutageKeepsTheTreeAndMarksItStale(t *testing.T) {
	f := newFixture(t)
	require.ErrorIs(t, staleness(f.latest()), watch.ErrUnread)
	f.put("a", "1")
	s := f.subscribe(data("a"))
	before := f.latest()
	require.True(t, isFresh(before))
	require.Equal(t, 2*time.Minute, before.SessionTimeout())

	changed := s.Changed()
	f.server.Stop()
	during := f.await("a tree for the outage", func(t *tree) bool { return t != before && isClosed(changed) })
	require.Equal(t, "1", value(during, "a"))
	require.NoError(t, during.Doubt("", "a"), "no change to it is known")
	require.ErrorIs(t, staleness(during), zkconn.ErrDisconnected)
	require.ErrorIs(t, staleness(before), zkconn.ErrDisconnected)

	changed = s.Changed()
	require.NoError(t, f.server.Restart())
	f.await("a fresh tree, and word of it", func(t *tree) bool { return isFresh(t) && isClosed(changed) })
	require.False(t, isFresh(before), "a tree from before the outage stays stale")
}

func TestATreeTurnsStaleWhileTheLoopIsBusy(t *testing.T) {
	f := newFixture(t)
	f.put("a", "1")
	decoding := make(chan struct{})
	release := make(chan struct{})
	defer close(release)
	slow := &rule{Name: "slow", Then: func(_, _, text string) []want {
		if text == "2" {
			close(decoding)
			<-release
		}
		return nil
	}}
	f.subscribe(want{Path: "a", Rule: slow})
	before := f.latest()

	f.put("a", "2")
	<-decoding
	f.server.Stop()
	require.Same(t, before, f.await("staleness", func(t *tree) bool { return !isFresh(t) }))
}

func TestTheFirstFreshTreeAfterAnOutageHasEveryChange(t *testing.T) {
	for name, expire := range map[string]bool{"same session": false, "new session": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for _, path := range []string{"d/changed", "d/deleted", "d/same"} {
				f.put(path, "old")
			}
			s := f.subscribe(dir("d"), data("awaited"))
			unchanged := f.latest().Node("d/same")

			f.server.Stop()
			f.await("staleness", func(t *tree) bool { return !isFresh(t) })
			published := len(f.history())
			if expire {
				f.server.ExpireSessions()
			}
			f.put("d/changed", "new")
			f.remove("d/deleted")
			f.put("d/created", "new")
			f.put("awaited", "new")
			restoreEvents := f.dropEvents() // The replay may come late, so it must not be relied on.
			require.NoError(t, f.server.Restart())
			f.await("freshness", isFresh)
			restoreEvents()

			for _, p := range f.history()[published:] {
				if !p.fresh {
					continue
				}
				require.Equal(t, []string{"changed", "created", "same"}, p.Dir("d").Listing.Names)
				for _, path := range []string{"d/changed", "d/created", "awaited"} {
					require.Equal(t, "new", value(p.tree, path), path)
				}
				require.Same(t, unchanged, p.Node("d/same"), "it was decoded again")
			}

			f.put("d/same", "later")
			f.put("d/created", "later")
			require.Equal(t, "later", value(f.sync(s), "d/same"))
			require.Equal(t, "later", value(f.latest(), "d/created"))
		})
	}
}

func TestAReconnectComparesSmallNodesInBatchesAndLargeOnesByStat(t *testing.T) {
	const smallNodes = 100
	f := newFixture(t)
	for i := range smallNodes {
		f.put(fmt.Sprint("d/", i), "small")
	}
	f.put("d/large", strings.Repeat("x", 3<<10))
	s := f.subscribe(dir("d"))
	f.sync(s) // The recursive watch, when it is set, has the list read once more.
	before := f.latest()
	f.takeRequests()
	reads := f.server.Stats().Reads

	f.server.Disconnect()
	f.await("a new connection", func(t *tree) bool { return !isFresh(before) && isFresh(t) })
	requests := f.takeRequests()
	require.Contains(t, requests, stat("d/large"))
	require.NotContains(t, requests, get("d/large"))
	require.Len(t, requests, smallNodes+2)
	require.Equal(t, 4, f.server.Stats().Reads-reads, "a sync, two batches and a stat")
}

func TestAChangeCutOffByADisconnectIsInDoubt(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	f.put("d/b", "1")
	f.subscribe(dir("d"))

	// The list is read and found changed, but the round cannot finish without the new child.
	awaitArrival, release := f.hold(get("d/c"))
	f.put("d/c", "1")
	awaitArrival()
	f.server.Stop()
	during := f.await("doubt", func(t *tree) bool { return t.Doubt("d", "") != nil })
	require.Equal(t, []string{"a", "b"}, during.Dir("d").Listing.Names, "half a round was published")
	require.NoError(t, during.Doubt("d", "a"))
	release()
	require.NoError(t, f.server.Restart())
	require.NoError(t, f.awaitValue("d/c", "1").Doubt("d", ""))

	// The event has come, but the read never returns.
	awaitArrival, _ = f.hold(get("d/a"))
	f.put("d/a", "2")
	awaitArrival()
	f.server.Stop()
	during = f.await("doubt", func(t *tree) bool { return t.Doubt("d", "a") != nil })
	require.Equal(t, "1", value(during, "d/a"))
	require.NoError(t, during.Doubt("d", "b"))
}

func TestOnlyNoSuchNodeRemoves(t *testing.T) {
	for _, c := range []struct {
		name       string
		code       zkwire.Code
		staysFresh bool
	}{
		{"a denied read is about one node", zkwire.NoAuth, true},
		{"any other failure casts doubt on all", zkwire.SystemError, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			f.put("d/a", "1")
			s := f.subscribe(dir("d"))
			allowGets := f.refuse(get("d/a"), c.code)
			allowLists := f.refuse(list("d"), c.code)
			f.put("d/a", "2")
			f.put("d/b", "1")

			failing := f.sync(s)
			require.Equal(t, "1", value(failing, "d/a"))
			require.Equal(t, []string{"a"}, failing.Dir("d").Listing.Names)
			require.Error(t, failing.Doubt("d", "a"))
			require.Error(t, failing.Doubt("d", ""))
			require.Equal(t, c.staysFresh, isFresh(failing))

			// The watches are spent, so only a retry can bring these.
			allowGets()
			allowLists()
			f.awaitValue("d/a", "2")
			mended := f.awaitValue("d/b", "1")
			require.NoError(t, mended.Doubt("d", "a"))
			require.NoError(t, mended.Doubt("d", ""))
			require.True(t, isFresh(mended))
			require.Equal(t, 2, f.logs.FilterMessageSnippet("cannot read").Len(), "one for each, however many retries")
		})
	}
}

func TestAFailingNodeThatIsNoLongerWantedSpoilsNothing(t *testing.T) {
	f := newFixture(t)
	f.refuse(get("a"), zkwire.SystemError)
	s := f.subscribe(data("a"))
	require.Equal(t, unknown, value(f.latest(), "a"))
	require.False(t, isFresh(f.latest()))

	s.Remove(data("a"))
	require.True(t, isFresh(f.sync(s)))
	require.NoError(t, f.latest().Doubt("", "a"))
}

func TestDataThatDoesNotDecodeSpoilsOnlyItsNode(t *testing.T) {
	f := newFixture(t)
	f.put("d/bad", "corrupt")
	f.put("d/good", "1")
	s := f.subscribe(dir("d"))
	require.ErrorIs(t, f.latest().Node("d/bad").Err, errCorrupt)
	require.Equal(t, "1", value(f.latest(), "d/good"))
	require.True(t, isFresh(f.latest()))

	f.put("d/bad", "2")
	require.NoError(t, f.sync(s).Node("d/bad").Err)
}

func TestTheBackgroundComparisonRepairsLostEvents(t *testing.T) {
	f := newRecheckingFixture(t, 50*time.Millisecond)
	for i := range 100 { // More than one step compares.
		f.put(fmt.Sprint("d/", i), "old")
	}
	f.put("gone", "old")
	f.subscribe(dir("d"), data("gone"), data("awaited"))

	restoreEvents := f.dropEvents()
	for i := range 101 {
		f.put(fmt.Sprint("d/", i), "new")
	}
	f.remove("gone")
	f.put("awaited", "new")
	restoreEvents()

	for i := range 101 {
		f.awaitValue(fmt.Sprint("d/", i), "new")
	}
	f.awaitValue("gone", missing)
	f.awaitValue("awaited", "new")
	require.Equal(t, 2+2, f.server.Stats().Watches, "each spent watch is armed again")
	require.NotZero(t, f.logs.FilterMessageSnippet("events never came").Len())
}

func TestTheBackgroundComparisonTakesNoOrdinaryChangeForALostOne(t *testing.T) {
	f := newRecheckingFixture(t, 10*time.Millisecond)
	f.put("a", "0")
	f.subscribe(data("a"))

	// Each read of the node, a comparison's too, is preceded by a change and its event.
	changes := 0
	f.on(get("a"), func() zkserver.Verdict {
		if changes < 3 {
			changes++
			f.put("a", fmt.Sprint(changes))
		}
		return zkserver.Verdict{}
	})
	f.awaitValue("a", "3")
	require.Zero(t, f.logs.Len())
}
