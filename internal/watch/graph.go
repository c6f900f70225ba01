package watch

import (
	"iter"
	"slices"

	"github.com/strand/strand/internal/shrink"
)

// A graph decides what to read, and folds what was read into the next tree. It
// does no I/O, and belongs to the loop.
type graph[V any] struct {
	tree    Tree[V]                           // the next to be published
	dirs    shrink.Map[string, *directory[V]] // holds none without an entry
	size    int                               // the number of entries
	roots   shrink.Map[Want[V], *rootWant[V]]
	loading shrink.Map[*rootWant[V], bool] // the roots that are not loaded yet

	dirty        set[*entry[V]]             // known to have changed since they were read
	nextPass     set[*entry[V]]             // to be read before tree is published
	undecoded    map[*entry[V]]*deferred[V] // read and found changed, but not in tree yet
	patches      []reading[V]               // of the lists that the last pass patched
	changedRoots set[*rootWant[V]]          // loaded roots in which tree differs from the published one

	// What the loop has yet to ask of ZooKeeper.
	toCover   set[*directory[V]]
	toUncover []string // paths of recursive watches
	toUnwatch []key
}

func newGraph[V any]() *graph[V] {
	return &graph[V]{
		dirty:        set[*entry[V]]{},
		nextPass:     set[*entry[V]]{},
		undecoded:    map[*entry[V]]*deferred[V]{},
		changedRoots: set[*rootWant[V]]{},
		toCover:      set[*directory[V]]{},
	}
}

// find returns a key's entry, or nil.
func (g *graph[V]) find(k key) *entry[V] {
	d := g.dirs.Get(k.dir)
	switch {
	case d == nil:
		return nil
	case k.list:
		return d.list
	default:
		return d.nodes.Get(k.name)
	}
}

// entries yields all entries, in no order.
func (g *graph[V]) entries() iter.Seq[*entry[V]] {
	return func(yield func(*entry[V]) bool) {
		for _, d := range g.dirs.All() {
			if d.list != nil && !yield(d.list) {
				return
			}
			for _, e := range d.nodes.All() {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// attemptedEntries returns the entries that have been read, or have failed to be.
func (g *graph[V]) attemptedEntries() []*entry[V] {
	return slices.DeleteFunc(slices.Collect(g.entries()), func(e *entry[V]) bool { return !e.attempted })
}

func (g *graph[V]) addEntry(k key) *entry[V] {
	d := g.dirs.Get(k.dir)
	if d == nil {
		d = &directory[V]{path: k.dir}
		g.dirs.Set(k.dir, d)
	}
	e := &entry[V]{dir: d, name: k.name, list: k.list}
	if k.list {
		d.list = e
	} else {
		d.nodes.Set(k.name, e)
	}
	g.size++
	return e
}

func (g *graph[V]) removeEntry(e *entry[V]) {
	d := e.dir
	if e.list {
		d.list = nil
	} else {
		d.nodes.Delete(e.name)
	}
	if d.list == nil && d.nodes.Len() == 0 {
		g.dirs.Delete(d.path)
	}
	g.size--
	delete(g.dirty, e)
	delete(g.nextPass, e)
	delete(g.undecoded, e)
	g.tree.remove(e.key())
	if e.armed {
		g.toUnwatch = append(g.toUnwatch, e.key())
	}
}

func (g *graph[V]) addRoot(w Want[V]) {
	if g.roots.Get(w) != nil {
		return
	}
	root := &rootWant[V]{want: w}
	g.roots.Set(w, root)
	g.loading.Set(root, true)
	g.addWant(root, w)
}

func (g *graph[V]) dropRoot(w Want[V]) {
	root := g.roots.Get(w)
	if root == nil {
		return
	}
	g.dropWant(root, w)
	g.roots.Delete(w)
	g.loading.Delete(root)
	g.tree.loaded = g.tree.loaded.Delete(w.id())
}

// takeBacklog moves about n entries into the next pass, shared evenly among the loading roots.
func (g *graph[V]) takeBacklog(n int) {
	for root := range g.loading.All() {
		share := max(n/g.loading.Len(), 1)
		share = min(share, len(root.backlog))
		for _, e := range root.backlog[:share] {
			// Another root may have had it read meanwhile.
			if !e.attempted && !e.dropped() {
				g.nextPass.add(e)
			}
		}
		root.backlog = root.backlog[share:]
	}
}

// finishLoading marks the roots that have nothing left to read as loaded.
func (g *graph[V]) finishLoading() {
	for root := range g.loading.All() {
		if root.unattempted > 0 {
			continue
		}
		root.loaded = true
		root.backlog = nil
		g.tree.loaded = g.tree.loaded.Set(root.want.id(), true)
		g.changedRoots.add(root)
		g.loading.Delete(root)
	}
}
