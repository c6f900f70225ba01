package watch

import "slices"

// publish shows the graph's tree, if it differs from the last one shown. The groups that
// are held stay as they were.
func (l *loop[V]) publish() {
	g := l.graph
	l.updateFailure()
	tree := g.tree
	var held []key
	if len(l.aside.held) > 0 {
		changed := tree.changedKeys(l.published)
		held = slices.DeleteFunc(slices.Clone(changed), func(k key) bool { return !l.aside.holds(k) })
		if len(held) == len(changed) {
			tree.dirs = l.published.dirs
			tree.doubts = l.published.doubts
		} else {
			tree.revert(held, l.published)
		}
	}
	if tree == *l.published {
		return
	}
	freshnessChanged := tree.Freshness != l.published.Freshness
	l.show(tree)
	if freshnessChanged {
		l.cache.notifyAll()
	} else {
		l.cache.notify(g.changedRoots)
	}
	g.changedRoots = set[*rootWant[V]]{}
	for _, k := range held {
		g.noteUnshown(k)
	}
}

// noteUnshown keeps in mind who must be told when a change is shown at last. If the key's
// entry is gone, those are the ones who want the list that had it.
func (g *graph[V]) noteUnshown(k key) {
	e := g.find(k)
	if e == nil {
		e = g.find(listKey(k.dir))
	}
	if e != nil {
		g.noteChangedRoots(e)
	}
}

// publishDoubts follows the loss of a connection. What was half read stays unpublished,
// since it may be out of order. The last tree is shown again, with every path in doubt
// that is known to have changed since.
func (l *loop[V]) publishDoubts(reason error) {
	l.takeEvents()
	tree := *l.published
	for _, k := range l.graph.tree.changedKeys(l.published) {
		tree.setDoubt(k, reason)
	}
	for e := range l.graph.dirty {
		tree.setDoubt(e.key(), reason)
	}
	l.show(tree)
	l.cache.notifyAll()
}

func (l *loop[V]) show(tree Tree[V]) {
	l.published = &tree
	l.policy.Publish(&tree)
}

// updateFailure makes the next tree stale while any read keeps failing for a reason that may pass.
func (l *loop[V]) updateFailure() {
	var reason error
	for e, err := range l.failed {
		switch {
		case e.dropped():
			delete(l.failed, e)
		case !isAboutTheNode(err):
			reason = err
		}
	}
	tree := &l.graph.tree
	switch {
	case reason == nil:
		tree.failure = nil
	case tree.failure == nil:
		tree.failure = l.published.staleFor(reason)
	}
}
