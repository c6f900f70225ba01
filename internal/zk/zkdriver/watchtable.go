package zkdriver

import (
	"maps"
	"slices"
	"sync"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkwire"
)

// A watch is a one-time watch on a node's data or on its children. With the type
// AnyWatch it stands for the tree watch on the path, which is removed by that type.
type watch struct {
	path string
	kind zkwire.WatchType
}

func dataWatch(path string) watch  { return watch{path: path, kind: zkwire.DataWatch} }
func childWatch(path string) watch { return watch{path: path, kind: zkwire.ChildWatch} }
func treeWatch(path string) watch  { return watch{path: path, kind: zkwire.AnyWatch} }

// event returns what a one-time watch reports when it goes without having fired. It
// claims no more than that the node must be read again.
func (w watch) event() zkwire.Event {
	if w.kind == zkwire.ChildWatch {
		return zkwire.Event{Type: zkwire.ChildrenChanged, Path: w.path}
	}
	return zkwire.Event{Type: zkwire.DataChanged, Path: w.path}
}

// A tree is a persistent recursive watch. It is in the table from before the request
// that adds it is sent, until the request that removes it is sent.
type tree struct {
	users int  // calls of WatchTree that have neither failed nor been undone
	added bool // a server has granted it
}

// A watchTable holds a session's watches. The socket's reader updates it at each reply
// and event, so it follows the server's own table in the server's order. It may hold a
// watch that the server has spent, but never lacks one that somebody waits on.
type watchTable struct {
	mu       sync.Mutex
	armed    map[watch]bool // the one-time watches, and whether each awaits a missing node
	trees    map[string]*tree
	unwanted map[watch]bool // those of the above that are to be removed
	wake     concur.Signal  // fired when unwanted grows
}

func newWatchTable() *watchTable {
	return &watchTable{
		armed:    map[watch]bool{},
		trees:    map[string]*tree{},
		unwanted: map[watch]bool{},
		wake:     concur.NewSignal(),
	}
}

// arm records a one-time watch. If the reader has given up, and so will never ask for
// its removal, a watch that nobody else had is unwanted from the start. The question is
// asked under the lock, so that a reader who gives up later finds the watch armed.
func (t *watchTable) arm(w watch, missing bool, givenUp func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, wasArmed := t.armed[w]
	t.armed[w] = missing
	switch {
	case !givenUp():
		delete(t.unwanted, w)
	case !wasArmed:
		t.condemn(w)
	}
}

func (t *watchTable) isArmed(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, armed := t.armed[w]
	return armed
}

// spend forgets a one-time watch, and reports whether it was armed.
func (t *watchTable) spend(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, armed := t.armed[w]
	t.forget(w)
	return armed
}

// fired forgets the one-time watches that an event uses up.
func (t *watchTable) fired(e zkwire.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e.Type {
	case zkwire.ChildrenChanged:
		t.forget(childWatch(e.Path))
	case zkwire.NodeDeleted:
		t.forget(childWatch(e.Path))
		// Setting a child watch on a missing node brings this event too, and then the
		// server keeps a watch that awaits the node.
		if awaitsNode := t.armed[dataWatch(e.Path)]; !awaitsNode {
			t.forget(dataWatch(e.Path))
		}
	default:
		t.forget(dataWatch(e.Path))
	}
}

// unwatch has a one-time watch removed, if it is armed.
func (t *watchTable) unwatch(w watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, armed := t.armed[w]; armed {
		t.condemn(w)
	}
}

// The caller of forget and of condemn holds the lock.

func (t *watchTable) forget(w watch) {
	delete(t.armed, w)
	delete(t.unwanted, w)
}

func (t *watchTable) condemn(w watch) {
	t.unwanted[w] = true
	t.wake.Fire()
}

// holdTree counts one more user of the tree at path, and returns it.
func (t *watchTable) holdTree(path string) *tree {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trees[path] == nil {
		t.trees[path] = &tree{}
	}
	t.trees[path].users++
	delete(t.unwanted, treeWatch(path))
	return t.trees[path]
}

// releaseTree undoes holdTree, and has the tree removed after its last user.
func (t *watchTable) releaseTree(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.trees[path]
	if held == nil || held.users == 0 {
		return
	}
	held.users--
	if held.users == 0 {
		t.condemn(treeWatch(path))
	}
}

// treeAt returns the tree whose root is path, or nil.
func (t *watchTable) treeAt(path string) *tree {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.trees[path]
}

func (t *watchTable) noteAdded(held *tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held.added = true
}

func (t *watchTable) isAdded(held *tree) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return held.added
}

// condemned returns the watches that are to be removed.
func (t *watchTable) condemned() []watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.unwanted))
}

// beginRemoval reports whether w is still unwanted. A tree leaves the table here, and a
// one-time watch when it is spent, so that its removal outlasts a lost reply.
func (t *watchTable) beginRemoval(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.unwanted[w] {
		return false
	}
	if w.kind == zkwire.AnyWatch {
		delete(t.trees, w.path)
		delete(t.unwanted, w)
	}
	return true
}

// watchedPaths are the watches to set on a new connection, by kind.
type watchedPaths struct {
	data, missing, children, trees []string
}

func (t *watchTable) paths() watchedPaths {
	t.mu.Lock()
	defer t.mu.Unlock()
	var paths watchedPaths
	for w, missing := range t.armed {
		switch {
		case w.kind == zkwire.ChildWatch:
			paths.children = append(paths.children, w.path)
		case missing:
			paths.missing = append(paths.missing, w.path)
		default:
			paths.data = append(paths.data, w.path)
		}
	}
	for path, held := range t.trees {
		if held.added {
			paths.trees = append(paths.trees, path)
		}
	}
	return paths
}
