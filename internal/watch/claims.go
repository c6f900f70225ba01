package watch

func (g *graph[V]) addWant(root *rootWant[V], w Want[V]) {
	g.addClaim(w.key(), claim[V]{rule: w.Rule, root: root}, watchAlways)
}

func (g *graph[V]) dropWant(root *rootWant[V], w Want[V]) {
	g.dropClaim(w.key(), claim[V]{rule: w.Rule, root: root})
}

// addClaim claims a key's entry, and sees to it that the entry gets read.
func (g *graph[V]) addClaim(k key, c claim[V], mode watchMode) {
	e := g.find(k)
	if e == nil {
		e = g.addEntry(k)
	}
	if e.lacksWatchFor(mode) {
		g.nextPass.add(e) // Only a read can set a watch.
	}
	e.mode = max(e.mode, mode)
	if !c.rule.Abridged && !e.whole {
		e.whole = true
		if e.attempted {
			e.stamp.sum = 0 // So that it is decoded again, changed or not.
			g.nextPass.add(e)
		}
	}
	e.claims = append(e.claims, c)

	switch {
	case e.attempted:
		g.bringIn(e, c)
		return
	case c.root.loaded:
		g.nextPass.add(e) // A want that was complete in one tree must be complete in the next.
	default:
		c.root.backlog = append(c.root.backlog, e)
	}
	c.root.unattempted++
}

// bringIn adds the claims that follow from a new claim on an entry that has been read.
func (g *graph[V]) bringIn(e *entry[V], c claim[V]) {
	if e.list {
		g.addChildren(e.dir, c, g.names(e.dir))
		g.reviewCover(e.dir)
		return
	}
	for _, w := range c.further(e, g.tree.node(e.key())) {
		g.addWant(c.root, w)
	}
}

// dropClaim undoes addClaim, for c and all that it brought in.
func (g *graph[V]) dropClaim(k key, c claim[V]) {
	e := g.find(k)
	if e.list {
		g.dropChildren(e.dir, c, g.names(e.dir))
	} else {
		for _, w := range c.further(e, g.tree.node(e.key())) {
			g.dropWant(c.root, w)
		}
	}
	if !e.attempted {
		c.root.unattempted--
	}
	e.removeClaim(c)
	if e.dropped() {
		g.removeEntry(e)
	}
	if e.list {
		g.reviewCover(e.dir)
	}
}

// names returns a directory's children as they were last read.
func (g *graph[V]) names(d *directory[V]) []string { return g.tree.names(d.path) }

// addChildren claims some children on behalf of a claim on their directory's list.
func (g *graph[V]) addChildren(d *directory[V], c claim[V], names []string) {
	child := c.rule.Child
	if child == nil {
		return
	}
	mode := watchWhileExists
	if child.Once {
		mode = unwatched
	}
	// Most children have no other claim, and then share one slice.
	only := []claim[V]{{rule: child, root: c.root}}
	for _, name := range names {
		k := child.keyIn(d.path, name)
		g.addClaim(k, only[0], mode)
		if e := g.find(k); len(e.claims) == 1 {
			e.claims = only
		}
	}
}

func (g *graph[V]) dropChildren(d *directory[V], c claim[V], names []string) {
	child := c.rule.Child
	if child == nil {
		return
	}
	for _, name := range names {
		g.dropClaim(child.keyIn(d.path, name), claim[V]{rule: child, root: c.root})
	}
}
