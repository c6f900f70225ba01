package zkdriver

import (
	"sync"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/shrink"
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
	armed    shrink.Map[watch, bool] // the one-time watches, and whether each awaits a missing node
	trees    shrink.Map[string, *tree]
	unwanted shrink.Map[watch, bool] // those of the above that are to be removed
	wake     concur.Signal           // fired when unwanted grows
}

func newWatchTable() *watchTable {
	return &watchTable{wake: concur.NewSignal()}
}

// arm records a one-time watch. If the reader has given up, and so will never ask for
// its removal, a watch that nobody else had is unwanted from the start. The question is
// asked under the lock, so that a reader who gives up later finds the watch armed.
func (t *watchTable) arm(w watch, missing bool, givenUp func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasArmed := t.armed.Has(w)
	t.armed.Set(w, missing)
	switch {
	case !givenUp():
		t.unwanted.Delete(w)
	case !wasArmed:
		t.condemn(w)
	}
}

func (t *watchTable) isArmed(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.armed.Has(w)
}

// spend forgets a one-time watch, and reports whether it was armed.
func (t *watchTable) spend(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	armed := t.armed.Has(w)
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
		if awaitsNode := t.armed.Get(dataWatch(e.Path)); !awaitsNode {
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
	if t.armed.Has(w) {
		t.condemn(w)
	}
}

// The caller of forget and of condemn holds the lock.

func (t *watchTable) forget(w watch) {
	t.armed.Delete(w)
	t.unwanted.Delete(w)
}

func (t *watchTable) condemn(w watch) {
	t.unwanted.Set(w, true)
	t.wake.Fire()
}

// holdTree counts one more user of the tree at path, and returns it.
func (t *watchTable) holdTree(path string) *tree {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trees.Get(path) == nil {
		t.trees.Set(path, &tree{})
	}
	t.trees.Get(path).users++
	t.unwanted.Delete(treeWatch(path))
	return t.trees.Get(path)
}

// releaseTree undoes holdTree, and has the tree removed after its last user.
func (t *watchTable) releaseTree(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.trees.Get(path)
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
	return t.trees.Get(path)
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
	return t.unwanted.Keys()
}

// beginRemoval reports whether w is still unwanted. A tree leaves the table here, and a
// one-time watch when it is spent, so that its removal outlasts a lost reply.
func (t *watchTable) beginRemoval(w watch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.unwanted.Get(w) {
		return false
	}
	if w.kind == zkwire.AnyWatch {
		t.trees.Delete(w.path)
		t.unwanted.Delete(w)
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
	for w, missing := range t.armed.All() {
		switch {
		case w.kind == zkwire.ChildWatch:
			paths.children = append(paths.children, w.path)
		case missing:
			paths.missing = append(paths.missing, w.path)
		default:
			paths.data = append(paths.data, w.path)
		}
	}
	for path, held := range t.trees.All() {
		if held.added {
			paths.trees = append(paths.trees, path)
		}
	}
	return paths
}
