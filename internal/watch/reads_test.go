package watch_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANodeHasOneWatchAndOneReadHoweverManyWantIt(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	s := f.subscribe(dir("d"), data("d/a"))
	f.subscribe(dir("d"), want{Path: "d", Rule: namesRule}, data("d/a"))
	require.ElementsMatch(t, []request{list("d"), get("d/a")}, f.takeRequests())
	require.Equal(t, 2, f.server.Stats().Watches)

	f.put("d/a", "2")
	require.Equal(t, "2", value(f.sync(s), "d/a"))
	require.Equal(t, []request{get("d/a")}, f.takeRequests())

	f.put("d/c", "1")
	require.Equal(t, "1", value(f.sync(s), "d/c"))
	require.Equal(t, []request{list("d"), get("d/c")}, f.takeRequests())
	require.Equal(t, 3, f.server.Stats().Watches)
	require.EqualValues(t, 3, f.decodes.Load())
}

func TestAPublishedTreeNeverChanges(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	f.put("d/b", "1")
	s := f.subscribe(dir("d"))
	older := f.latest()

	f.put("d/a", "2")
	f.remove("d/b")
	newer := f.sync(s)
	require.Equal(t, "1", value(older, "d/a"))
	require.Equal(t, []string{"a", "b"}, older.Dir("d").Listing.Names)
	require.Equal(t, []string{"a"}, newer.Dir("d").Listing.Names)
	require.Equal(t, unknown, value(newer, "d/b"))
	require.ElementsMatch(t, []string{"d", "d/a", "d/b"}, newer.Changes(older))
	require.Same(t, newer, f.sync(s), "a round without a change publishes nothing")
}

func TestMissingNodesAreWatchedFor(t *testing.T) {
	f := newFixture(t)
	s := f.subscribe(data("a"), dir("d"))
	require.Equal(t, missing, value(f.latest(), "a"))
	require.Empty(t, f.latest().Dir("d").Listing.Names)

	for range 2 {
		f.put("a", "1")
		f.put("d/x", "1")
		tree := f.sync(s)
		require.Equal(t, "1", value(tree, "a"))
		require.Equal(t, "1", value(tree, "d/x"))

		f.remove("a")
		f.remove("d")
		tree = f.sync(s)
		require.Equal(t, missing, value(tree, "a"))
		require.Empty(t, tree.Dir("d").Listing.Names)
	}
}

func TestANodeThatAppearsBetweenItsGetAndItsStatIsRead(t *testing.T) {
	f := newFixture(t)
	f.before(stat("a"), func() { f.put("a", "1") })
	f.subscribe(data("a"))
	require.Equal(t, "1", value(f.latest(), "a"))
}

func TestAChildThatGoesAndReturnsBetweenTwoListsIsReadAgain(t *testing.T) {
	f := newFixture(t)
	f.put("d/a", "1")
	f.before(get("d/a"), func() {
		f.remove("d/a")
		f.before(list("d"), func() { f.put("d/a", "2") })
	})
	s := f.subscribe(dir("d"))
	require.Equal(t, "2", value(f.sync(s), "d/a"))
}

func TestFurtherWantsFollowAValue(t *testing.T) {
	f := newFixture(t)
	f.put("pointer", "one")
	f.put("one/states/x", "1")
	f.put("two/states/y", "2")
	w := want{Path: "pointer", Rule: pointerRule, Arg: "/states"}
	s := f.subscribe(w)
	require.Equal(t, "1", value(f.latest(), "one/states/x"))

	f.put("pointer", "two")
	require.Equal(t, unknown, value(f.sync(s), "one/states/x"))
	for _, p := range f.history() {
		if value(p.tree, "pointer") == "two" {
			require.True(t, p.Has(w))
			require.Equal(t, "2", value(p.tree, "two/states/y"), "a loaded want is complete in every tree")
		}
	}

	f.remove("pointer")
	require.Nil(t, f.sync(s).Dir("two/states").Listing)
}

func TestAMessageIsReadOnceOrTakenFromTheMemo(t *testing.T) {
	f := newFixture(t)
	f.put("q/theirs", "1")
	f.memo.Note(root+"/q/ours", []byte("2"))
	f.put("q/ours", "2")
	s := f.subscribe(want{Path: "q", Rule: queueRule})
	require.Equal(t, "2", value(f.latest(), "q/ours"))
	require.Equal(t, []request{list("q"), get("q/theirs")}, f.takeRequests())
	require.Equal(t, 1, f.server.Stats().Watches)

	// A want that needs a watch gets one, although the node has been read.
	s.Add(data("q/theirs"))
	f.sync(s)
	f.put("q/theirs", "3")
	require.Equal(t, "3", value(f.sync(s), "q/theirs"))
}

func TestALargeNewWantHoldsUpNoChange(t *testing.T) {
	const nodes = 1500 // about three rounds' worth
	f := newFixture(t)
	f.put("a", "1")
	for i := range nodes {
		f.put(fmt.Sprint("large/", i), "x")
	}
	f.subscribe(data("a"))

	f.before(list("large"), func() { f.put("a", "2") })
	f.subscribe(dir("large"))
	for _, p := range f.history() {
		loaded := p.Dir("large").Nodes.Len()
		require.Equal(t, loaded == nodes, p.Has(dir("large")))
		if loaded > nodes/2 {
			require.Equal(t, "2", value(p.tree, "a"))
		}
	}
}

// changeInOrder changes first and then second, both while the cache is reading second.
// So the reply that shows the later change arrives while the earlier one is unread.
func changeInOrder(t *testing.T, first, second string) []publication {
	f := newFixture(t)
	f.put(first, "old")
	f.put(second, "old")
	f.subscribe(data(first), data(second))
	f.before(get(second), func() {
		f.put(first, "new")
		f.put(second, "new")
	})
	f.put(second, "prompt")
	f.awaitValue(first, "new")
	f.awaitValue(second, "new")
	return f.history()
}

func TestEarlierChangesAreShownFirstWhereOrderApplies(t *testing.T) {
	for _, c := range []struct {
		name, first, second string
		ordered             bool
	}{
		{"a leading node before any other", "lead/a", "other/b", true},
		{"two leading nodes", "lead/a", "lead/b", true},
		{"within a group", "group1/a", "group1/b", true},
		{"different groups wait for nothing", "group1/a", "group2/b", false},
		{"nor do nodes without a group", "other/a", "other/b", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			overtaken := false
			for _, p := range changeInOrder(t, c.first, c.second) {
				if value(p.tree, c.second) == "new" && value(p.tree, c.first) != "new" {
					overtaken = true
				}
			}
			require.Equal(t, c.ordered, !overtaken)
		})
	}
}

func TestTreesNeverGoBackUnderWritesAndFaults(t *testing.T) {
	const writes = 300
	f := newFixture(t)
	f.put("lead/n", "0")
	f.put("other/n", "0")
	s := f.subscribe(dir("lead"), dir("other"))
	for i := 1; i <= writes; i++ {
		f.put("lead/n", strconv.Itoa(i))
		f.put("other/n", strconv.Itoa(i))
		switch {
		case i%100 == 50:
			f.server.Disconnect()
		case i%100 == 0:
			f.server.ExpireSessions()
		case i%5 == 0:
			f.sync(s)
		}
	}
	f.awaitValue("lead/n", strconv.Itoa(writes))
	f.awaitValue("other/n", strconv.Itoa(writes))

	shown := map[string]int{}
	for _, p := range f.history() {
		if !p.Has(dir("lead")) || !p.Has(dir("other")) {
			require.Empty(t, shown, "a want was unloaded")
			continue
		}
		for _, path := range []string{"lead/n", "other/n"} {
			n, err := strconv.Atoi(value(p.tree, path))
			require.NoError(t, err)
			require.GreaterOrEqual(t, n, shown[path], path)
			shown[path] = n
		}
		require.GreaterOrEqual(t, shown["lead/n"], shown["other/n"])
	}
}
