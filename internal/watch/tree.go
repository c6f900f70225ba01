package watch

import (
	"iter"
	"slices"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/pmap"
)

// A Tree is an immutable copy of the watched nodes.
type Tree[V any] struct {
	Freshness

	dirs   pmap.Map[*Dir[V]] // By path. It holds no empty Dir.
	loaded pmap.Map[bool]    // By the id of each want that has been read in full.
	doubts pmap.Map[error]   // By doubtID.
}

func emptyTree[V any]() *Tree[V] { return &Tree[V]{Freshness: unread()} }

// A Dir is what is known of one node's children.
type Dir[V any] struct {
	// Nodes holds the children whose data is watched.
	Nodes pmap.Map[*Node[V]]
	// Listing is nil unless the child list is watched.
	Listing *Listing
}

// A Listing is a node's sorted child list, which is empty if the node is missing.
type Listing struct {
	Names []string
}

func (l *Listing) names() []string {
	if l == nil {
		return nil
	}
	return l.Names
}

// Changes returns the names that only one of two listings has. Either may be nil.
func (l *Listing) Changes(since *Listing) []string {
	if l == since {
		return nil
	}
	added, removed := difference(l.names(), since.names())
	return append(added, removed...)
}

// A Node is the data of one znode, or its absence.
type Node[V any] struct {
	Value   V
	Err     error // Why the data did not decode.
	Missing bool

	Version      int32
	Ctime, Mtime int64
}

// Dir returns what is known of path's children.
func (t *Tree[V]) Dir(path string) Dir[V] {
	if dir, ok := t.dirs.Get(path); ok {
		return *dir
	}
	return Dir[V]{}
}

// Node returns the node at path, or nil if it has not been read.
func (t *Tree[V]) Node(path string) *Node[V] { return t.node(dataKey(path)) }

func (t *Tree[V]) node(k key) *Node[V] {
	node, _ := t.Dir(k.dir).Nodes.Get(k.name)
	return node
}

// names returns path's children, or nil if they have not been listed.
func (t *Tree[V]) names(path string) []string { return t.Dir(path).Listing.names() }

// Has reports whether all that a want brings in has been read.
func (t *Tree[V]) Has(w Want[V]) bool {
	_, ok := t.loaded.Get(w.id())
	return ok
}

// Doubt returns why the tree may lack a change to a child of dir, or with no
// name, to its child list.
func (t *Tree[V]) Doubt(dir, name string) error {
	if t.doubts.Len() == 0 {
		return nil
	}
	err, _ := t.doubts.Get(doubtID(dir, name))
	return err
}

// doubtID names a child of dir, or with no name, its child list.
func doubtID(dir, name string) string { return dir + "/" + name }

func (k key) doubtID() string { return doubtID(k.dir, k.name) }

func keyOfDoubt(id string) key {
	k := dataKey(id)
	k.list = k.name == ""
	return k
}

// ChangedDoubts yields the paths that came into or out of doubt.
func (t *Tree[V]) ChangedDoubts(since *Tree[V]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range t.doubts.Diff(since.doubts) {
			if !yield(keyOfDoubt(id).path()) {
				return
			}
		}
	}
}

// Changes returns the paths whose data, child list or doubt differs from an
// older tree's. A path may repeat.
func (t *Tree[V]) Changes(since *Tree[V]) []string {
	var paths []string
	for _, k := range t.changedKeys(since) {
		paths = append(paths, k.path())
	}
	return paths
}

func (t *Tree[V]) changedKeys(since *Tree[V]) []key {
	var keys []key
	for path := range t.dirs.Diff(since.dirs) {
		now, then := t.Dir(path), since.Dir(path)
		if now.Listing != then.Listing {
			keys = append(keys, listKey(path))
		}
		for name := range now.Nodes.Diff(then.Nodes) {
			keys = append(keys, key{dir: path, name: name})
		}
	}
	for id := range t.doubts.Diff(since.doubts) {
		keys = append(keys, keyOfDoubt(id))
	}
	return keys
}

// With returns a copy of the tree that has some nodes in place of its own, by path. A new
// one joins its parent's child list, if that is watched.
func (t *Tree[V]) With(nodes map[string]*Node[V]) *Tree[V] {
	changed := *t
	added := map[string][]string{} // By parent.
	for path, node := range nodes {
		changed.setNode(dataKey(path), node)
		if parent, name := core.Split(path); !node.Missing && t.Dir(parent).Listing != nil {
			added[parent] = append(added[parent], name)
		}
	}
	for parent, names := range added {
		names = append(names, t.Dir(parent).Listing.Names...)
		slices.Sort(names)
		changed.setListing(parent, &Listing{Names: slices.Compact(names)})
	}
	return &changed
}

// The methods below are for a tree that has not been published.

func (t *Tree[V]) setNode(k key, node *Node[V]) {
	dir := t.Dir(k.dir)
	if node == nil {
		dir.Nodes = dir.Nodes.Delete(k.name)
	} else {
		dir.Nodes = dir.Nodes.Set(k.name, node)
	}
	t.setDir(k.dir, dir)
}

func (t *Tree[V]) setNodes(path string, nodes map[string]*Node[V]) {
	dir := t.Dir(path)
	dir.Nodes = dir.Nodes.SetAll(nodes)
	t.setDir(path, dir)
}

func (t *Tree[V]) setListing(path string, listing *Listing) {
	dir := t.Dir(path)
	dir.Listing = listing
	t.setDir(path, dir)
}

func (t *Tree[V]) setDir(path string, dir Dir[V]) {
	if dir.Listing == nil && dir.Nodes.Len() == 0 {
		t.dirs = t.dirs.Delete(path)
	} else {
		t.dirs = t.dirs.Set(path, &dir)
	}
}

// remove forgets all about a key.
func (t *Tree[V]) remove(k key) {
	t.setDoubt(k, nil)
	if k.list {
		t.setListing(k.dir, nil)
	} else {
		t.setNode(k, nil)
	}
}

// revert makes some keys as they are in an older tree.
func (t *Tree[V]) revert(keys []key, older *Tree[V]) {
	for _, k := range keys {
		t.setDoubt(k, nil)
		t.setDoubt(k, older.Doubt(k.dir, k.name))
		if k.list {
			t.setListing(k.dir, older.Dir(k.dir).Listing)
		} else {
			t.setNode(k, older.node(k))
		}
	}
}

// setDoubt puts a key in doubt, or with a nil reason, out of it, and reports whether
// that is a change. A key that is in doubt already keeps its first reason.
func (t *Tree[V]) setDoubt(k key, reason error) bool {
	if reason == nil && t.doubts.Len() == 0 {
		return false // The usual case, for which no id need be built.
	}
	id := k.doubtID()
	_, inDoubt := t.doubts.Get(id)
	switch {
	case reason != nil && !inDoubt:
		t.doubts = t.doubts.Set(id, reason)
	case reason == nil && inDoubt:
		t.doubts = t.doubts.Delete(id)
	default:
		return false
	}
	return true
}
