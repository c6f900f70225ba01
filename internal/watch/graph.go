package watch

import (
	"slices"

	"github.com/strand/strand/internal/core"
)

// A key is one thing that ZooKeeper can watch: a node's data or its child list.
type key struct {
	path string
	list bool
}

// vigilance is how closely an entry is watched.
type vigilance uint8

const (
	readOnce     vigilance = iota
	whileExists            // Its parent's list tells when it comes back.
	evenIfAbsent           // Costs a watch that may never fire.
)

// An entry is what the cache knows of one key, however many want it.
type entry[V any] struct {
	key
	vigilance vigilance
	tried     bool // It has been read, or has failed for a reason of its own.
	stamp     stamp
	holds     []*hold[V]
}

// A hold is one want's claim on an entry, with the claims that it brought in.
type hold[V any] struct {
	rule     *Rule[V]
	entry    *entry[V]
	root     *root[V]
	children map[string]*hold[V]
	further  []*hold[V]
}

// A root is a want of a subscriber.
type root[V any] struct {
	want   Want[V]
	hold   *hold[V]
	loaded bool
	// Until it is loaded, its entries are read a few at a time, so that a large
	// new subscription holds up no other.
	untried int
	backlog []*entry[V]
}

type set[T comparable] map[T]struct{}

func (s set[T]) add(item T) { s[item] = struct{}{} }

// A graph decides what to read, and folds what was read into the next tree. It
// does no I/O.
type graph[V any] struct {
	tree    Tree[V]
	entries map[key]*entry[V]
	roots   map[Want[V]]*root[V]
	loading set[*root[V]]

	dirty      set[*entry[V]] // An event said that they changed.
	discovered set[*entry[V]] // The next tree would be incomplete without them.
	touched    set[*root[V]]  // They differ in the next tree.
}

func newGraph[V any]() *graph[V] {
	return &graph[V]{
		entries: map[key]*entry[V]{}, roots: map[Want[V]]*root[V]{}, loading: set[*root[V]]{},
		dirty: set[*entry[V]]{}, discovered: set[*entry[V]]{}, touched: set[*root[V]]{},
	}
}

func (g *graph[V]) addRoot(w Want[V]) {
	if g.roots[w] == nil {
		r := &root[V]{want: w}
		g.roots[w] = r
		g.loading.add(r)
		r.hold = g.attach(r, w, evenIfAbsent)
	}
}

func (g *graph[V]) dropRoot(w Want[V]) {
	r := g.roots[w]
	if r == nil {
		return
	}
	g.detach(r.hold)
	delete(g.roots, w)
	delete(g.loading, r)
	g.tree.loaded = g.tree.loaded.Delete(w.id())
}

func (g *graph[V]) attach(r *root[V], w Want[V], v vigilance) *hold[V] {
	k := key{w.Path, w.Rule.List}
	e := g.entries[k]
	if e == nil {
		e = &entry[V]{key: k}
		g.entries[k] = e
	}
	if v > e.vigilance && e.tried && (e.vigilance == readOnce || e.stamp.missing()) {
		g.discovered.add(e) // To set the watch that it lacks.
	}
	e.vigilance = max(e.vigilance, v)
	h := &hold[V]{rule: w.Rule, entry: e, root: r}
	e.holds = append(e.holds, h)

	switch {
	case e.tried:
		g.expand(h)
	case r.loaded:
		r.untried++
		g.discovered.add(e)
	default:
		r.untried++
		r.backlog = append(r.backlog, e)
	}
	return h
}

func (g *graph[V]) detach(h *hold[V]) {
	for _, child := range h.children {
		g.detach(child)
	}
	for _, further := range h.further {
		g.detach(further)
	}
	e := h.entry
	if !e.tried {
		h.root.untried--
	}
	if e.holds = slices.DeleteFunc(e.holds, func(other *hold[V]) bool { return other == h }); len(e.holds) > 0 {
		return
	}
	delete(g.entries, e.key)
	delete(g.dirty, e)
	delete(g.discovered, e)
	g.tree.setDoubt(e.key, nil)
	if e.list {
		g.tree.setListing(e.path, nil)
	} else {
		g.tree.setNode(e.path, nil)
	}
}

// expand brings a hold's claims into line with its entry's present content.
func (g *graph[V]) expand(h *hold[V]) {
	if h.rule.Child != nil {
		g.expandChildren(h)
	}
	if h.rule.Then == nil {
		return
	}
	node := g.tree.Node(h.entry.path)
	var wants []Want[V]
	if node != nil && !node.Missing && node.Err == nil {
		wants = h.rule.Then(h.entry.path, h.root.want.Arg, node.Value)
	}
	if slices.EqualFunc(h.further, wants, func(f *hold[V], w Want[V]) bool { return f.rule == w.Rule && f.entry.path == w.Path }) {
		return
	}
	old := h.further
	h.further = nil
	for _, w := range wants {
		h.further = append(h.further, g.attach(h.root, w, evenIfAbsent))
	}
	for _, further := range old {
		g.detach(further)
	}
}

func (g *graph[V]) expandChildren(h *hold[V]) {
	listing := g.tree.Dir(h.entry.path).Listing
	if listing == nil {
		return
	}
	if h.children == nil {
		h.children = make(map[string]*hold[V], len(listing.Names))
	}
	v := whileExists
	if h.rule.Child.Once {
		v = readOnce
	}
	for _, name := range listing.Names {
		if child := h.children[name]; child == nil {
			h.children[name] = g.attach(h.root, Want[V]{Path: core.Join(h.entry.path, name), Rule: h.rule.Child}, v)
		} else if child.entry.tried && child.entry.stamp.missing() {
			g.discovered.add(child.entry) // Deleted and made again between two lists.
		}
	}
	if len(h.children) == len(listing.Names) {
		return
	}
	for name, child := range h.children {
		if _, listed := slices.BinarySearch(listing.Names, name); !listed {
			g.detach(child)
			delete(h.children, name)
		}
	}
}

// apply folds in one read, and reports whether it changed the tree.
func (g *graph[V]) apply(r reading[V]) bool {
	e := r.entry
	if len(e.holds) == 0 {
		return false
	}
	changed := g.tree.setDoubt(e.key, r.err)
	if r.err == nil {
		changed = g.store(r) || changed
	}
	if !e.tried {
		e.tried = true
		for _, h := range e.holds {
			h.root.untried--
		}
	}
	if changed {
		g.touch(e)
	}
	if changed || e.list {
		for _, h := range slices.Clone(e.holds) {
			g.expand(h)
		}
	}
	return changed
}

func (g *graph[V]) store(r reading[V]) bool {
	e := r.entry
	e.stamp = r.stamp
	if !e.list {
		if r.node != nil {
			g.tree.setNode(e.path, r.node)
		}
		return r.node != nil
	}
	if old := g.tree.Dir(e.path).Listing; old != nil && slices.Equal(old.Names, r.names) {
		return false
	}
	g.tree.setListing(e.path, &Listing{Names: r.names})
	return true
}

func (g *graph[V]) touch(e *entry[V]) {
	for _, h := range e.holds {
		if h.root.loaded {
			g.touched.add(h.root)
		}
	}
}

// takeBacklog moves about n entries of the loading roots into the next batch.
func (g *graph[V]) takeBacklog(n int) {
	for r := range g.loading {
		share := min(len(r.backlog), max(n/len(g.loading), 1))
		for _, e := range r.backlog[:share] {
			if !e.tried && len(e.holds) > 0 {
				g.discovered.add(e)
			}
		}
		r.backlog = r.backlog[share:]
	}
}

// finishLoading marks the roots that have nothing left to read.
func (g *graph[V]) finishLoading() {
	for r := range g.loading {
		if r.untried == 0 {
			r.loaded, r.backlog = true, nil
			g.tree.loaded = g.tree.loaded.Set(r.want.id(), true)
			g.touched.add(r)
			delete(g.loading, r)
		}
	}
}
