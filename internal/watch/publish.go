package watch

// publish shows the graph's tree, if it differs from the last one shown.
func (l *loop[V]) publish() {
	g := l.graph
	l.updateFailure()
	l.unpublished = nil
	if g.tree == *l.published {
		return
	}
	freshnessChanged := g.tree.Freshness != l.published.Freshness
	l.show(g.tree)
	if freshnessChanged {
		l.cache.notifyAll()
	} else {
		l.cache.notify(g.changedRoots)
	}
	g.changedRoots = set[*rootWant[V]]{}
}

// publishDoubts follows the loss of a connection. What was half read stays unpublished,
// since it may be out of order. The last tree is shown again, with every path in doubt
// that is known to have changed since.
func (l *loop[V]) publishDoubts(reason error) {
	l.takeEvents()
	tree := *l.published
	for _, e := range l.unpublished {
		tree.setDoubt(e.key, reason)
	}
	for e := range l.graph.dirty {
		tree.setDoubt(e.key, reason)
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
