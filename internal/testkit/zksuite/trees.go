package zksuite

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

func testTreeWatch(t *testing.T, s site) {
	watcher := s.connect(t)
	writer := s.connect(t)
	dir := s.path("dir")
	child := dir + "/child"
	deep := child + "/deep"
	after := func(writes ...request) []zkwire.Event {
		writer.must(writes...)
		return watcher.takeEvents()
	}

	watcher.must(watchTree(dir))
	require.Equal(t, []zkwire.Event{created(dir), created(child), created(deep)},
		after(create(dir, nil, 0), create(child, nil, 0), create(deep, nil, 0), create(dir+"2", nil, 0)))

	watcher.must(watchTree(child), watch(zkwire.OpGetData, deep))
	require.Equal(t, []zkwire.Event{changed(deep), changed(deep)}, after(set(deep, nil, 0), set(deep, nil, 1)),
		"a change is told once, however many watches cover it")

	require.Equal(t, []zkwire.Event{deleted(deep), deleted(child), deleted(dir), created(dir)},
		after(remove(deep, 2), remove(child, 0), remove(dir, 0), create(dir, nil, 0)), "a tree outlives its root")

	watcher = s.present(t, watcher.ticket)
	require.Empty(t, after(set(dir, nil, 0)), "a tree ends with its connection")
}

func testTreeNeedsReadPermission(t *testing.T, s site) {
	c := s.connect(t)
	hidden := s.path("hidden")
	c.must(watchTree(s.root))
	c.must(setWatches(math.MaxInt64, nil, nil, []string{s.root}))
	c.must(createWithACL(hidden, anyone(zkwire.PermAll&^zkwire.PermRead)), set(hidden, nil, 0))
	require.Equal(t, []zkwire.Event{relisted(s.root)}, c.takeEvents(), "only the parent's child watch tells")

	c.must(watchTree(hidden), create(hidden+"/open", nil, 0), remove(hidden+"/open", 0), remove(hidden, 1))
	require.Equal(t, []zkwire.Event{created(hidden + "/open"), deleted(hidden + "/open")}, c.takeEvents())
}

func testRemoveWatches(t *testing.T, s site) {
	c := s.connect(t)
	child := s.path("child")
	writes := []request{set(s.root, nil, zkwire.AnyVersion), create(child, nil, 0), remove(child, 0)}
	all := []request{watchTree(s.root), watch(zkwire.OpGetData, s.root), watch(zkwire.OpGetChildren, s.root)}
	for removal, want := range map[zkwire.WatchType][]zkwire.Event{
		zkwire.DataWatch:  {changed(s.root), created(child), relisted(s.root), deleted(child)},
		zkwire.ChildWatch: {changed(s.root), created(child), deleted(child)},
		zkwire.TreeWatch:  {changed(s.root), relisted(s.root)},
		zkwire.AnyWatch:   nil,
	} {
		c.must(all...)
		c.must(unwatch(s.root, removal))
		c.expect(zkwire.NoWatcher, unwatch(s.root, removal))
		c.must(writes...)
		require.Equal(t, want, c.takeEvents(), "after a removal of type %d", removal)
	}
}

// testOneModeForAPath states what ZooKeeper 3.6 to 3.8 do otherwise than 3.9.
func testOneModeForAPath(t *testing.T, s site) {
	c := s.connect(t)
	child := s.path("child")
	after := func(requests ...request) []zkwire.Event {
		c.must(requests...)
		c.must(create(child, nil, 0), remove(child, 0))
		return c.takeEvents()
	}
	byTree := []zkwire.Event{created(child), deleted(child)}
	list := watch(zkwire.OpGetChildren, s.root)

	require.Equal(t, byTree, after(list, watchTree(s.root)), "a tree replaces a child watch")
	require.Equal(t, []zkwire.Event{created(child), relisted(s.root), deleted(child)}, after(list))
	require.Empty(t, after(watch(zkwire.OpExists, s.root)), "a data watch replaces a tree")
	// Its entry among the child watches may go on reporting deletions.
	afterRemoval := after(watchTree(s.root), unwatch(s.root, zkwire.DataWatch))
	require.NotContains(t, afterRemoval, created(child), "the removal of a data watch takes a tree")
}
