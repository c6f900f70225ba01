package watch

import (
	"slices"

	"github.com/strand/strand/internal/core"
)

// A graph decides what to read, and folds what was read into the next tree. It
// does no I/O, and belongs to the loop.
type graph[V any] struct {
	tree    Tree[V] // the next to be published
	entries map[key]*entry[V]
	roots   map[Want[V]]*rootWant[V]
	loading set[*rootWant[V]] // the roots that are not loaded yet

	dirty        set[*entry[V]]    // known to have changed since they were read
	nextPass     set[*entry[V]]    // to be read before tree is published
	changedRoots set[*rootWant[V]] // loaded roots in which tree differs from the published one
}

func newGraph[V any]() *graph[V] {
	return &graph[V]{
		entries:      map[key]*entry[V]{},
		roots:        map[Want[V]]*rootWant[V]{},
		loading:      set[*rootWant[V]]{},
		dirty:        set[*entry[V]]{},
		nextPass:     set[*entry[V]]{},
		changedRoots: set[*rootWant[V]]{},
	}
}

func (g *graph[V]) addRoot(w Want[V]) {
	if g.roots[w] != nil {
		return
	}
	root := &rootWant[V]{want: w}
	g.roots[w] = root
	g.loading.add(root)
	root.claim = g.addClaim(root, w, watchAlways)
}

func (g *graph[V]) dropRoot(w Want[V]) {
	root := g.roots[w]
	if root == nil {
		return
	}
	g.dropClaim(root.claim)
	delete(g.roots, w)
	delete(g.loading, root)
	g.tree.loaded = g.tree.loaded.Delete(w.id())
}

// addClaim claims w's entry on behalf of root, and sees to it that the entry gets read.
func (g *graph[V]) addClaim(root *rootWant[V], w Want[V], mode watchMode) *claim[V] {
	k := key{path: w.Path, list: w.Rule.List}
	e := g.entries[k]
	if e == nil {
		e = &entry[V]{key: k}
		g.entries[k] = e
	}
	if e.lacksWatchFor(mode) {
		g.nextPass.add(e) // Only a read can set a watch.
	}
	e.mode = max(e.mode, mode)
	c := &claim[V]{rule: w.Rule, entry: e, root: root}
	e.claims = append(e.claims, c)

	if e.attempted {
		g.expand(c)
		return c
	}
	root.unattempted++
	if root.loaded {
		g.nextPass.add(e) // A want that was complete in one tree must be complete in the next.
	} else {
		root.backlog = append(root.backlog, e)
	}
	return c
}

// dropClaim undoes addClaim, for c and all that it brought in.
func (g *graph[V]) dropClaim(c *claim[V]) {
	for _, child := range c.children {
		g.dropClaim(child)
	}
	for _, further := range c.further {
		g.dropClaim(further)
	}
	e := c.entry
	if !e.attempted {
		c.root.unattempted--
	}
	e.claims = slices.DeleteFunc(e.claims, func(other *claim[V]) bool { return other == c })
	if e.dropped() {
		delete(g.entries, e.key)
		delete(g.dirty, e)
		delete(g.nextPass, e)
		g.tree.remove(e.key)
	}
}

// expand brings what a claim brings in into line with its entry's present content.
func (g *graph[V]) expand(c *claim[V]) {
	if c.rule.Child != nil {
		g.expandChildren(c)
	}
	if c.rule.Then != nil {
		g.expandFurther(c)
	}
}

func (g *graph[V]) expandChildren(c *claim[V]) {
	listing := g.tree.Dir(c.entry.path).Listing
	if listing == nil {
		return
	}
	if c.children == nil {
		c.children = make(map[string]*claim[V], len(listing.Names))
	}
	mode := watchWhileExists
	if c.rule.Child.Once {
		mode = unwatched
	}
	for _, name := range listing.Names {
		child := c.children[name]
		switch {
		case child == nil:
			w := Want[V]{Path: core.Join(c.entry.path, name), Rule: c.rule.Child}
			c.children[name] = g.addClaim(c.root, w, mode)
		case child.entry.stamp.missing():
			// It was deleted and made again between two lists, and has no watch to say so.
			g.nextPass.add(child.entry)
		}
	}

	// Every listed name has a claim by now, so only a surplus means that some have gone.
	if len(c.children) == len(listing.Names) {
		return
	}
	for name, child := range c.children {
		if _, listed := slices.BinarySearch(listing.Names, name); !listed {
			g.dropClaim(child)
			delete(c.children, name)
		}
	}
}

func (g *graph[V]) expandFurther(c *claim[V]) {
	var wants []Want[V]
	node := g.tree.Node(c.entry.path)
	hasValue := node != nil && !node.Missing && node.Err == nil
	if hasValue {
		wants = c.rule.Then(c.entry.path, c.root.want.Arg, node.Value)
	}
	if slices.EqualFunc(c.further, wants, (*claim[V]).isFor) {
		return
	}
	// The new claims come first, so that an entry which both sets have is not read again.
	old := c.further
	c.further = nil
	for _, w := range wants {
		c.further = append(c.further, g.addClaim(c.root, w, watchAlways))
	}
	for _, further := range old {
		g.dropClaim(further)
	}
}

func (g *graph[V]) markDirty(k key) {
	if e := g.entries[k]; e != nil {
		g.dirty.add(e)
	}
}

// applyPass folds in the readings of all of nextPass, which then holds what they bring
// in. It calls onChange with each reading that found a change.
func (g *graph[V]) applyPass(readings []reading[V], onChange func(reading[V])) {
	for e := range g.nextPass {
		delete(g.dirty, e)
	}
	g.nextPass = set[*entry[V]]{}

	// Data goes first, so that a list can notice a child that was missing and is listed again.
	for _, r := range readings {
		if r.entry.list {
			continue
		}
		changed := g.apply(r)
		if changed {
			onChange(r)
		}
	}
	for _, r := range readings {
		if !r.entry.list {
			continue
		}
		// A list may read the same because a child came and went. That is a change too,
		// in that it must not be shown before the earlier ones.
		newStamp := r.err == nil && r.stamp != r.entry.stamp
		changed := g.apply(r)
		if changed || newStamp {
			onChange(r)
		}
	}
}

// apply folds in one reading, and reports whether it changed the tree.
func (g *graph[V]) apply(r reading[V]) bool {
	e := r.entry
	if e.dropped() {
		return false // An earlier reading of the same pass took its last claim.
	}
	doubtChanged := g.tree.setDoubt(e.key, r.err)
	contentChanged := false
	if r.err == nil {
		contentChanged = g.store(r)
	}
	changed := doubtChanged || contentChanged

	if !e.attempted {
		e.attempted = true
		for _, c := range e.claims {
			c.root.unattempted--
		}
	}
	if changed {
		g.noteChangedRoots(e)
	}
	// Even a list that reads the same may name a child that was found missing.
	if changed || e.list {
		for _, c := range slices.Clone(e.claims) {
			g.expand(c)
		}
	}
	return changed
}

// store puts a successful reading in the tree, and reports whether that differs from before.
func (g *graph[V]) store(r reading[V]) bool {
	e := r.entry
	e.stamp = r.stamp
	if !e.list {
		if r.node == nil {
			return false
		}
		g.tree.setNode(e.path, r.node)
		return true
	}
	old := g.tree.Dir(e.path).Listing
	if old != nil && slices.Equal(old.Names, r.names) {
		return false
	}
	g.tree.setListing(e.path, &Listing{Names: r.names})
	return true
}

func (g *graph[V]) noteChangedRoots(e *entry[V]) {
	for _, c := range e.claims {
		if c.root.loaded {
			g.changedRoots.add(c.root)
		}
	}
}

// takeBacklog moves about n entries into the next pass, shared evenly among the loading roots.
func (g *graph[V]) takeBacklog(n int) {
	for root := range g.loading {
		share := max(n/len(g.loading), 1)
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
	for root := range g.loading {
		if root.unattempted > 0 {
			continue
		}
		root.loaded = true
		root.backlog = nil
		g.tree.loaded = g.tree.loaded.Set(root.want.id(), true)
		g.changedRoots.add(root)
		delete(g.loading, root)
	}
}

// attemptedEntries returns the entries that have been read, or have failed to be.
func (g *graph[V]) attemptedEntries() []*entry[V] {
	var entries []*entry[V]
	for _, e := range g.entries {
		if e.attempted {
			entries = append(entries, e)
		}
	}
	return entries
}
