package zksuite

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

func created(path string) zkwire.Event { return zkwire.Event{Type: zkwire.NodeCreated, Path: path} }
func deleted(path string) zkwire.Event { return zkwire.Event{Type: zkwire.NodeDeleted, Path: path} }
func changed(path string) zkwire.Event { return zkwire.Event{Type: zkwire.DataChanged, Path: path} }
func relisted(path string) zkwire.Event {
	return zkwire.Event{Type: zkwire.ChildrenChanged, Path: path}
}

func testWatches(t *testing.T, s site) {
	watcher := s.connect(t)
	writer := s.connect(t)
	path := s.path("node")
	touch := set(path, nil, zkwire.AnyVersion)
	after := func(writes ...request) []zkwire.Event {
		writer.must(writes...)
		return watcher.takeEvents()
	}

	watcher.expect(zkwire.NoNode, watch(zkwire.OpGetData, path), watch(zkwire.OpGetChildren, path))
	require.Empty(t, after(create(path, nil, 0), remove(path, 0)), "only exists watches a missing node")

	watcher.expect(zkwire.NoNode, watch(zkwire.OpExists, path))
	watcher.must(watch(zkwire.OpGetChildren, s.root))
	require.Equal(t, []zkwire.Event{created(path), relisted(s.root)}, after(create(path, nil, 0), touch))

	watcher.must(watch(zkwire.OpGetData, path), watch(zkwire.OpGetData, path), watch(zkwire.OpExists, path))
	require.Empty(t, after(create(path+"/child", nil, 0), setACL(path, 0, anyone(zkwire.PermAll))))
	require.Equal(t, []zkwire.Event{changed(path)}, after(touch, touch), "a watch is armed once and fires once")

	watcher.must(watch(zkwire.OpGetChildren2, path))
	require.Empty(t, after(touch, set(path+"/child", nil, 0)))
	require.Equal(t, []zkwire.Event{relisted(path)}, after(remove(path+"/child", 1)))

	watcher.must(watch(zkwire.OpGetData, path), watch(zkwire.OpGetChildren, path))
	watcher.must(watch(zkwire.OpGetChildren, s.root))
	require.Equal(t, []zkwire.Event{deleted(path), relisted(s.root)}, after(remove(path, zkwire.AnyVersion)))
}

func testWatchOrder(t *testing.T, s site) {
	c := s.connect(t)
	a := s.path("a")
	b := s.path("b")
	c.must(create(a, nil, 0), create(b, nil, 0), watch(zkwire.OpGetData, a), watch(zkwire.OpGetData, b))
	c.must(multi(set(b, nil, 0), remove(a, 0)))
	require.Equal(t, []zkwire.Event{changed(b), deleted(a)}, c.events, "events precede the reply to their own cause")
}

func testSetWatches(t *testing.T, s site) {
	first := s.connect(t)
	writer := s.connect(t)
	p := s.path
	for _, name := range []string{"same", "changed", "deleted", "replaced", "grown", "gone"} {
		first.must(create(p(name), nil, 0))
	}
	first.hangUp()
	writer.must(
		set(p("changed"), nil, 0), remove(p("deleted"), 0), remove(p("replaced"), 0), create(p("replaced"), nil, 0),
		create(p("new"), nil, 0), create(p("fleeting"), nil, 0), remove(p("fleeting"), 0),
		create(p("grown/child"), nil, 0), remove(p("gone"), 0))

	second := s.present(t, first.ticket)
	second.must(setWatches(first.zxid,
		[]string{p("same"), p("changed"), p("deleted"), p("replaced")},
		[]string{p("new"), p("fleeting")},
		[]string{p("same"), p("grown"), p("gone")}))
	require.Equal(t, []zkwire.Event{
		changed(p("changed")), deleted(p("deleted")), changed(p("replaced")),
		created(p("new")),
		relisted(p("grown")), deleted(p("gone")),
	}, second.takeEvents())

	writer.must(set(p("changed"), nil, 1), set(p("same"), nil, 0))
	writer.must(create(p("fleeting"), nil, 0), create(p("same/child"), nil, 0))
	want := []zkwire.Event{changed(p("same")), created(p("fleeting")), relisted(p("same"))}
	require.Equal(t, want, second.takeEvents())

	// The server believes the zxid that it is given, which is how a client can lose an event.
	second.must(setWatches(second.zxid, []string{p("changed")}, nil, nil))
	require.Empty(t, second.takeEvents())
}
