package watch

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
)

func TestOvertaken(t *testing.T) {
	// A name that starts with L leads, one with G or H is in that group, and any other is free.
	order := func(path string) (string, bool) {
		if path[0] == 'G' || path[0] == 'H' {
			return path[:1], false
		}
		return "", path[0] == 'L'
	}
	for _, c := range []struct {
		name                 string
		dirty, changed, want string
		pass                 int
	}{
		{name: "nothing changed", dirty: "L1 G1", pass: 1},
		{name: "any change needs the leaders", dirty: "L1 L2 G1 x", changed: "y", pass: 1, want: "L1 L2"},
		{name: "a change needs its own group", dirty: "G1 H1 x", changed: "G2", pass: 1, want: "G1"},
		{name: "a leader's change needs no group", dirty: "G1 x", changed: "L1", pass: 1},
		{name: "a leader does not overtake itself", dirty: "L1", changed: "L1", pass: 1},
		{name: "nor does a node of a group", dirty: "G1", changed: "G1 H1", pass: 1},
		{name: "but its neighbour does", dirty: "G1", changed: "G2 G1", pass: 1, want: "G1"},
		{name: "groups count until the last pass", dirty: "L1 G1", changed: "G2", pass: maxPasses - 1, want: "G1 L1"},
		{name: "the last pass is for leaders", dirty: "L1 G1", changed: "G2", pass: maxPasses, want: "L1"},
		{name: "and then it is over", dirty: "L1 G1", changed: "G2", pass: maxPasses + 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			entries := map[string]*entry[int]{}
			for path := range strings.FieldsSeq(c.dirty + " " + c.changed) {
				entries[path] = &entry[int]{dir: &directory[int]{}, name: path}
			}
			dirty := set[*entry[int]]{}
			for path := range strings.FieldsSeq(c.dirty) {
				dirty.add(entries[path])
			}
			var changed []*entry[int]
			for path := range strings.FieldsSeq(c.changed) {
				changed = append(changed, entries[path])
			}
			require.Equal(t, c.want, pathsOf(overtaken(dirty, changed, c.pass, order)))
		})
	}
}

func pathsOf(entries []*entry[int]) string {
	var paths []string
	for _, e := range entries {
		paths = append(paths, e.path())
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestInboxTurnsEventsIntoKeys(t *testing.T) {
	data := dataKey("a/b")
	list := listKey("a/b")
	for _, c := range []struct {
		kind zkconn.EventKind
		path string
		want []key
	}{
		{zkconn.NodeChanged, "/root/a/b", []key{data}},
		{zkconn.ChildrenChanged, "/root/a/b", []key{list}},
		{zkconn.NodeCreated, "/root/a/b", []key{data, list}},
		{zkconn.NodeDeleted, "/root/a/b", []key{data, list}},
		{zkconn.NodeChanged, "/root2/a/b", nil},
		{zkconn.SessionResumed, "", nil},
	} {
		in := newInbox("/root")
		for range 2 {
			in.receive(zkconn.Event{Kind: c.kind, Path: c.path})
		}
		require.ElementsMatch(t, c.want, in.take().changed.list(), "%v %s", c.kind, c.path)
		require.Equal(t, c.want != nil, len(in.wake) == 1, "%v %s", c.kind, c.path)
		require.Empty(t, in.take())
	}
}

func TestLacksWatchFor(t *testing.T) {
	read := func(mode watchMode, s stamp) entry[int] { return entry[int]{mode: mode, attempted: true, stamp: s} }
	present := stamp{zxid: 1}
	for name, c := range map[string]struct {
		entry entry[int]
		mode  watchMode
		want  bool
	}{
		"its first read is still to come": {entry[int]{}, watchAlways, false},
		"read without a watch":            {read(unwatched, present), watchWhileExists, true},
		"a child that exists has one":     {read(watchWhileExists, present), watchAlways, false},
		"a missing child has none":        {read(watchWhileExists, missingStamp), watchAlways, true},
		"nothing more is asked for":       {read(watchWhileExists, missingStamp), watchWhileExists, false},
	} {
		require.Equal(t, c.want, c.entry.lacksWatchFor(c.mode), name)
	}
}

func TestStaleness(t *testing.T) {
	const timeout = 30 * time.Second
	errLost := errors.New("lost")
	errDone := errors.New("done")
	lose := func(f Freshness) Freshness {
		f.connection.end(errLost)
		return f
	}
	for _, c := range []struct {
		name   string
		change func(Freshness) Freshness // applied 5s after the server was last heard
		wait   time.Duration
		age    time.Duration
		reason error
	}{
		{name: "a short silence", wait: 15 * time.Second},
		{name: "a long one", wait: 16 * time.Second, age: 21 * time.Second, reason: zkconn.ErrDisconnected},
		{name: "a loss dates from the last word", change: lose, age: 5 * time.Second, reason: errLost},
		{name: "ended when fresh", wait: time.Second, age: time.Second, reason: errDone,
			change: func(f Freshness) Freshness { return f.Ended(errDone) }},
		{name: "ended when stale", age: 5 * time.Second, reason: errDone,
			change: func(f Freshness) Freshness { return lose(f).Ended(errDone) }},
		{name: "detached outlives the connection", wait: 20 * time.Second,
			change: func(f Freshness) Freshness {
				defer lose(f)
				return f.Detached()
			}},
		{name: "but not for long", change: Freshness.Detached, wait: 21 * time.Second,
			age: 21 * time.Second, reason: zkconn.ErrDisconnected},
		{name: "and mends nothing", age: 5 * time.Second, reason: errLost,
			change: func(f Freshness) Freshness { return lose(f).Detached() }},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				heard := time.Now()
				f := Freshness{connection: &connection{
					sessionTimeout: timeout,
					lastHeard:      func() time.Time { return heard },
				}}
				time.Sleep(5 * time.Second)
				if c.change != nil {
					f = c.change(f)
				}
				time.Sleep(c.wait)
				age, reason := f.Staleness()
				require.ErrorIs(t, reason, c.reason)
				require.Equal(t, c.age, age)
			})
		})
	}
}

func TestTreeChanges(t *testing.T) {
	errRead := errors.New("read failed")
	var base Tree[int]
	base.setNode(dataKey("top"), &Node[int]{})
	base.setNode(dataKey("d/a"), &Node[int]{})
	base.setListing("d", &Listing{Names: []string{"a"}})

	for name, c := range map[string]struct {
		edit func(*Tree[int])
		want []string
	}{
		"nothing":         {func(*Tree[int]) {}, nil},
		"data":            {func(t *Tree[int]) { t.setNode(dataKey("d/a"), &Node[int]{Value: 1}) }, []string{"d/a"}},
		"a new node":      {func(t *Tree[int]) { t.setNode(dataKey("e/b"), &Node[int]{}) }, []string{"e/b"}},
		"a removed node":  {func(t *Tree[int]) { t.remove(dataKey("top")) }, []string{"top"}},
		"a list":          {func(t *Tree[int]) { t.setListing("d", &Listing{}) }, []string{"d"}},
		"doubt of data":   {func(t *Tree[int]) { t.setDoubt(dataKey("top"), errRead) }, []string{"top"}},
		"doubt of a list": {func(t *Tree[int]) { t.setDoubt(listKey("d"), errRead) }, []string{"d"}},
	} {
		edited := base
		c.edit(&edited)
		require.Equal(t, c.want, edited.Changes(&base), name)
		require.Equal(t, c.want, base.Changes(&edited), name)
	}
}

func TestADoubtKeepsItsFirstReason(t *testing.T) {
	first := errors.New("first")
	k := dataKey("d/a")
	var tree Tree[int]
	require.True(t, tree.setDoubt(k, first))
	require.False(t, tree.setDoubt(k, errors.New("second")))
	require.Equal(t, first, tree.Doubt("d", "a"))
	require.NoError(t, tree.Doubt("d/a", ""), "its child list is another key")
	require.True(t, tree.setDoubt(k, nil))
	require.False(t, tree.setDoubt(k, nil))
}

var (
	nodeRule     = &Rule[int]{Name: "node"}
	childrenRule = &Rule[int]{Name: "children", List: true, Child: nodeRule}
)

// answerPass answers the next pass: each list has the given names, and each node exists.
// It returns the paths that were read and those that changed.
func answerPass(g *graph[int], zxid int64, names ...string) (read, changed string) {
	entries := g.nextPass.list()
	var readings []reading[int]
	for _, e := range entries {
		readings = append(readings, reading[int]{entry: e, stamp: stamp{zxid: zxid}, node: &Node[int]{}, names: names})
	}
	var found []*entry[int]
	g.applyPass(readings, func(r reading[int]) { found = append(found, r.entry) })
	g.finishLoading()
	return pathsOf(entries), pathsOf(found)
}

func TestGraphLoadsAWantInSharesAndForgetsIt(t *testing.T) {
	g := newGraph[int]()
	w := Want[int]{Path: "d", Rule: childrenRule}
	g.addRoot(w)
	for _, want := range []string{"d", "d/a d/b", "d/c"} {
		require.False(t, g.tree.Has(w))
		g.takeBacklog(2)
		read, _ := answerPass(g, 1, "a", "b", "c")
		require.Equal(t, want, read)
	}
	require.True(t, g.tree.Has(w))

	shared := Want[int]{Path: "d/a", Rule: nodeRule}
	g.addRoot(shared)
	g.dropRoot(w)
	require.Equal(t, 1, g.size)
	require.NotNil(t, g.tree.Node("d/a"))
	g.dropRoot(shared)
	require.Zero(t, g.dirs.Len())
	require.Zero(t, g.loading.Len())
	require.Equal(t, Tree[int]{}, g.tree)
}

func TestAListThatReadsTheSameHasChangedIfItsZxidHas(t *testing.T) {
	g := newGraph[int]()
	g.addRoot(Want[int]{Path: "d", Rule: childrenRule})
	g.takeBacklog(1)
	answerPass(g, 1)
	before := g.tree

	for _, c := range []struct {
		zxid int64
		want string
	}{{1, ""}, {3, "d"}} {
		g.nextPass.add(g.find(listKey("d")))
		_, changed := answerPass(g, c.zxid)
		require.Equal(t, c.want, changed)
		require.Empty(t, g.tree.Changes(&before))
	}
}

func TestAListThatIsPatchedAsItLosesItsRecursiveWatchIsReadInFull(t *testing.T) {
	g := newGraph[int]()
	g.addRoot(Want[int]{Path: "d", Rule: &Rule[int]{Name: "names", List: true}})
	g.takeBacklog(1)
	answerPass(g, 1)

	list := g.find(listKey("d"))
	g.applyPass([]reading[int]{{entry: list, stamp: stamp{zxid: 2}, patched: true}}, func(reading[int]) {})
	require.True(t, g.nextPass.has(list))
}
