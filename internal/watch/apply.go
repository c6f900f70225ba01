package watch

import (
	"slices"
	"strings"
)

// applyPass folds in the readings of all of nextPass, which then holds what they bring
// in. It calls onChange with each reading that found a change.
func (g *graph[V]) applyPass(readings []reading[V], onChange func(reading[V])) {
	for e := range g.nextPass {
		delete(g.dirty, e)
	}
	if len(g.dirty) == 0 {
		g.dirty = set[*entry[V]]{} // An emptied map keeps its size.
	}
	g.nextPass = set[*entry[V]]{}

	// Data goes first, so that a list can notice a child that was missing and is listed again.
	var withNodes []reading[V]
	for _, r := range readings {
		if r.entry.list {
			continue
		}
		changed := g.apply(r)
		if changed {
			onChange(r)
		}
		if r.node != nil {
			withNodes = append(withNodes, r)
		}
	}
	g.setNodes(withNodes)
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

// apply folds in one reading but for its node, and reports whether it found a change.
func (g *graph[V]) apply(r reading[V]) bool {
	e := r.entry
	if e.dropped() {
		return false // An earlier reading of the same pass took its last claim.
	}
	if !e.attempted {
		e.attempted = true
		for _, c := range e.claims {
			c.root.unattempted--
		}
	}
	doubtChanged := g.tree.setDoubt(e.key(), r.err)
	contentChanged := false
	switch {
	case r.err != nil:
		e.dir.gapless = false // ZooKeeper also withholds the events of a node that we may not read.
	case e.list:
		contentChanged = g.storeList(r)
	default:
		contentChanged = g.storeData(r)
	}
	changed := doubtChanged || contentChanged
	if changed {
		g.noteChangedRoots(e)
	}
	return changed
}

func (g *graph[V]) storeData(r reading[V]) (changed bool) {
	e := r.entry
	e.stamp = r.stamp
	switch {
	case r.decode != nil:
		g.undecoded[e] = r.decode
	case r.node != nil:
		delete(g.undecoded, e)
	default:
		return false
	}
	return true
}

// setNodes puts the nodes of some readings in the tree. Most leave all claims as they are,
// and those go in together, which copies far less of the tree.
func (g *graph[V]) setNodes(readings []reading[V]) {
	together := map[string]map[string]*Node[V]{} // by directory and name
	var alone []reading[V]
	for _, r := range readings {
		e := r.entry
		switch {
		case e.dropped():
		case len(g.redirected(e, r.node)) > 0:
			alone = append(alone, r)
		case together[e.dir.path] == nil:
			together[e.dir.path] = map[string]*Node[V]{e.name: r.node}
		default:
			together[e.dir.path][e.name] = r.node
		}
	}
	for dir, nodes := range together {
		g.tree.setNodes(dir, nodes)
	}
	for _, r := range alone {
		g.setNode(r.entry, r.node)
	}
}

// setNode puts a node in the tree, and brings what its claims bring in into line with it.
func (g *graph[V]) setNode(e *entry[V], node *Node[V]) {
	if e.dropped() {
		return
	}
	old := g.tree.node(e.key())
	redirected := g.redirected(e, node)
	g.tree.setNode(e.key(), node)
	for _, c := range redirected {
		// The new claims come first, so that an entry which both sets have is not read again.
		for _, w := range c.further(e, node) {
			g.addWant(c.root, w)
		}
		for _, w := range c.further(e, old) {
			g.dropWant(c.root, w)
		}
	}
}

// redirected returns the entry's claims that a new node would make bring in something else.
func (g *graph[V]) redirected(e *entry[V], node *Node[V]) []claim[V] {
	var claims []claim[V]
	for _, c := range e.claims {
		if c.rule.Then != nil && !slices.Equal(c.further(e, node), c.further(e, g.tree.node(e.key()))) {
			claims = append(claims, c)
		}
	}
	return claims
}

func (g *graph[V]) storeList(r reading[V]) (changed bool) {
	e := r.entry
	d := e.dir
	e.stamp = r.stamp
	d.exists = nil
	d.patched = r.patched
	if r.patched {
		g.patches = append(g.patches, r)
	}
	switch {
	case !r.patched:
		d.gapless = d.covered
		g.rereadMissing(d, r.names)
	case !d.covered:
		g.nextPass.add(e) // It lost its cover in this pass, and with it the events that the patch lacks.
	}

	added, removed := difference(r.names, g.names(d))
	changed = len(added)+len(removed) > 0 || g.tree.Dir(d.path).Listing == nil
	if changed {
		g.tree.setListing(d.path, &Listing{Names: r.names})
		for _, c := range slices.Clone(e.claims) {
			g.addChildren(d, c, added)
			g.dropChildren(d, c, removed)
		}
	}
	g.reviewCover(d)
	return changed
}

// rereadMissing looks for listed children that were found missing. Such a one was deleted
// and made again between two lists, and may have no watch to say so.
func (g *graph[V]) rereadMissing(d *directory[V], listed []string) {
	for _, name := range listed {
		if child := d.nodes.Get(name); child != nil && child.stamp.missing() {
			g.nextPass.add(child)
		}
	}
}

func (g *graph[V]) noteChangedRoots(e *entry[V]) {
	for _, c := range e.claims {
		if c.root.loaded {
			g.changedRoots.add(c.root)
		}
	}
}

func (g *graph[V]) markDirty(e *entry[V]) {
	if !e.dropped() {
		g.dirty.add(e)
	}
}

// applyEvents makes dirty the entries that events have named.
func (g *graph[V]) applyEvents(ev events) {
	for k := range ev.changed {
		e := g.find(k)
		// A recursive watch also reports the changes of a node that is read once.
		if e != nil && (e.mode != unwatched || e.stamp.missing()) {
			g.dirty.add(e)
		}
		// A missing directory is awaited by a watch on its data. If another user of the session
		// gives that up, it goes with an event that names only the data.
		if list := g.find(listKey(k.path())); list != nil && list.stamp.missing() {
			g.dirty.add(list)
		}
	}
	for k, exists := range ev.exists {
		d := g.dirs.Get(k.dir)
		if d == nil || !d.covered {
			continue
		}
		if d.exists == nil {
			d.exists = map[string]bool{}
		}
		d.exists[strings.Clone(k.name)] = exists // Or the list would keep the whole path.
		if d.patched {
			g.dirty.add(d.list)
		}
	}
}

// finishPatches follows a pass, once all events up to its replies are applied. A patched list
// that came out with the wrong length is read in full, unless newer events may explain it.
func (g *graph[V]) finishPatches() {
	for _, r := range g.patches {
		d := r.entry.dir
		d.patched = false
		if r.miscounted && d.list != nil && len(d.exists) == 0 {
			d.gapless = false
			g.nextPass.add(d.list)
		}
	}
	g.patches = nil
}
