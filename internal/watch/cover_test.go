package watch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// manyChildren is enough for a list to be patched from events.
const manyChildren = 1010

// fill gives a directory children named 0 and up, whose text is "old".
func (f *fixture) fill(dir string, children int) {
	for i := range children {
		f.put(fmt.Sprint(dir, "/", i), "old")
	}
}

func (f *fixture) awaitWatches(n int) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return f.server.Stats().Watches == n }, patience, 2*time.Millisecond)
}

// requireSameAsServer compares a directory's names and data.
func (f *fixture) requireSameAsServer(t *tree, dir string) {
	f.t.Helper()
	names := f.server.Children(root + "/" + dir)
	require.True(f.t, slices.Equal(names, t.Dir(dir).Listing.Names), "the list of %s", dir)
	require.Equal(f.t, len(names), t.Dir(dir).Nodes.Len())
	for _, name := range names {
		node, _ := f.server.Get(root + "/" + dir + "/" + name)
		require.Equal(f.t, string(node.Data), value(t, dir+"/"+name), name)
	}
}

func TestADirectoryTakesTwoWatchesAndIsReadInBatches(t *testing.T) {
	const children = 6400
	f := newFixture(t)
	f.fill("d", children)
	f.subscribe(dir("d"))
	f.requireSameAsServer(f.latest(), "d")

	require.Equal(t, 1, f.server.Traffic().Listings)
	require.LessOrEqual(t, f.server.Stats().Reads, children/64+15)
	f.awaitWatches(2)
}

func TestALongListIsNotReadAgain(t *testing.T) {
	f := newFixture(t)
	f.fill("d", manyChildren)
	s := f.subscribe(dir("d"))

	f.put("d/new", "1")
	f.remove("d/7")
	f.put("d/8", "new")
	f.awaitValue("d/8", "new")
	f.put("d/7", "back")
	f.awaitValue("d/7", "back")
	f.requireSameAsServer(f.sync(s), "d")
	require.Equal(t, 1, f.server.Traffic().Listings)
}

func TestAChildThatComesBeforeTheRecursiveWatchIsNotMissed(t *testing.T) {
	f := newFixture(t)
	f.fill("d", manyChildren)
	// The length stays the same, so only the list's zxid can tell.
	f.before(request{op: zkwire.OpAddWatch, path: "d"}, func() {
		f.put("d/new", "1")
		f.remove("d/0")
	})
	s := f.subscribe(dir("d"))
	f.requireSameAsServer(f.sync(s), "d")
}

func TestAChildThatMayNotBeReadIsListedAndInDoubt(t *testing.T) {
	for _, children := range []int{5, manyChildren} {
		t.Run(strconv.Itoa(children), func(t *testing.T) {
			f := newFixture(t)
			f.fill("d", children)
			s := f.subscribe(dir("d"))

			// ZooKeeper sends no event for such a node, and refuses to read it.
			unreadable := []zkconn.ACL{{Perms: zkwire.PermAll &^ zkwire.PermRead, Scheme: "world", ID: "anyone"}}
			writer, err := zkconn.NewLink(zkconn.Config{Connect: f.server.Addr(), ACL: unreadable})
			require.NoError(t, err)
			defer writer.Close()
			require.NoError(t, zkconn.Retry(f.ctx, writer, func(session *zkconn.Session) error {
				return session.Create(f.ctx, root+"/d/secret", nil, zkconn.Persistent)
			}))
			tree := f.sync(s)
			require.Contains(t, tree.Dir("d").Listing.Names, "secret")
			require.ErrorIs(t, tree.Doubt("d", "secret"), zkconn.ErrDenied)

			f.remove("d/secret")
			tree = f.sync(s)
			f.requireSameAsServer(tree, "d")
			require.NoError(t, tree.Doubt("d", "secret"))
		})
	}
}

func TestWhatARecursiveWatchMissedInAnOutageIsFound(t *testing.T) {
	for name, expire := range map[string]bool{"same session": false, "new session": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.fill("d", manyChildren)
			s := f.subscribe(dir("d"))

			f.server.Stop()
			f.await("staleness", func(t *tree) bool { return !isFresh(t) })
			if expire {
				f.server.ExpireSessions()
			}
			f.put("d/1", "new")
			f.remove("d/2")
			f.put("d/created", "new")
			require.NoError(t, f.server.Restart())
			f.requireSameAsServer(f.await("freshness", isFresh), "d")

			f.sync(s)
			listings := f.server.Traffic().Listings
			f.put("d/3", "later")
			f.put("d/later", "later")
			f.requireSameAsServer(f.sync(s), "d")
			require.Equal(t, listings, f.server.Traffic().Listings)
			f.awaitWatches(2)
		})
	}
}

func TestWatchesGoWithTheirWants(t *testing.T) {
	f := newFixture(t)
	f.fill("large", 10)
	f.fill("small", 2)
	f.put("kept", "1")
	s := f.subscribe(data("kept"))

	wants := []want{dir("large"), dir("small"), dir("absent"), data("awaited")}
	s.Add(wants...)
	f.sync(s)
	f.awaitWatches(1 + 2 + 3 + 1 + 1)
	s.Remove(wants...)
	f.awaitWatches(1)

	s.Add(wants...)
	f.sync(s)
	s.Close()
	f.awaitWatches(0)
}

func TestAChildThatOutlivesItsDirectorysWatchGetsItsOwn(t *testing.T) {
	f := newFixture(t)
	f.fill("d", 10)
	s := f.subscribe(dir("d"))
	s.Add(data("d/1"), data("d/awaited"))
	f.sync(s)
	f.awaitWatches(2)

	s.Remove(dir("d"))
	f.sync(s)
	f.put("d/1", "new")
	f.put("d/awaited", "new")
	f.awaitValue("d/1", "new")
	f.awaitValue("d/awaited", "new")
}

func TestAValueIsAbridgedUnlessSomeoneWantsAllOfIt(t *testing.T) {
	f := newFixture(t)
	f.fill("d", 5)
	s := f.subscribe(want{Path: "d", Rule: initialsRule})
	require.Equal(t, "o", value(f.latest(), "d/1"))

	s.Add(data("d/1"))
	f.sync(s)
	for _, p := range f.history() {
		if p.Has(data("d/1")) {
			require.Equal(t, "old", value(p.tree, "d/1"))
		}
	}
	require.Equal(t, "o", value(f.latest(), "d/2"))
}

// The directory's length wanders about the one from which it is patched.
func TestTheTreeEndsUpAsTheServerIsWhateverHappens(t *testing.T) {
	releases := []zkserver.Release{zkserver.Release39, zkserver.Release38, zkserver.Release35}
	for seed := range uint64(5) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := newFixtureOn(t, zkserver.Config{Release: releases[seed%3]}, time.Hour)
			f.fill("group", manyChildren)
			s := f.subscribe(dir("group"))
			names := want{Path: "group", Rule: namesRule}
			for step := range 600 {
				child := fmt.Sprint("group/", manyChildren-25+random.IntN(30))
				switch n := random.IntN(100); {
				case n < 45:
					f.put(child, strconv.Itoa(step))
				case n < 48:
					f.put(child, large(strconv.Itoa(step)))
				case n < 92:
					f.remove(child)
				case n < 93:
					f.server.Disconnect()
				case n < 94:
					s.Add(names)
					s.Remove(dir("group"))
					f.sync(s)
					s.Add(dir("group"))
					s.Remove(names)
				default:
					f.requireSameAsServer(f.syncFresh(s), "group")
				}
			}
			s.Close()
			f.awaitWatches(0)
		})
	}
}

// A missing directory is awaited by a watch on its data, of which a session has one for all.
func TestAMissingDirectoryIsStillAwaitedWhenAnotherGivesUpItsWatch(t *testing.T) {
	f := newFixture(t)
	s := f.subscribe(dir("d"))

	removed := concur.NewSignal()
	unsubscribe := f.link.Subscribe(func(event zkconn.Event) {
		if event.Path == root+"/d" {
			removed.Fire()
		}
	})
	defer unsubscribe()
	session, err := f.link.Connected(f.ctx)
	require.NoError(t, err)
	session.Unwatch(root+"/d", false)
	require.True(t, removed.Await(f.ctx))

	f.put("d/a", "new")
	require.Equal(t, "new", value(f.sync(s), "d/a"))
}
