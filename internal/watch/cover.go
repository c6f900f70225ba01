package watch

import (
	"context"
	"maps"

	"github.com/strand/strand/internal/concur"
)

// reviewCover decides whether a directory is to get a recursive watch, or to lose it. One
// that has shrunk keeps its watch.
func (g *graph[V]) reviewCover(d *directory[V]) {
	delete(g.toCover, d)
	switch {
	case !d.covered && d.worthCovering(len(g.names(d))):
		g.toCover.add(d)
	case d.covered && len(d.childRules()) == 0:
		g.toUncover = append(g.toUncover, d.path)
		if d.patched && d.list != nil {
			g.nextPass.add(d.list)
		}
		d.loseCover()
		// The children that are still wanted, by name, need watches of their own again.
		for _, e := range d.nodes.All() {
			if e.attempted && e.needsOwnWatch() {
				g.nextPass.add(e)
			}
		}
	}
}

func (d *directory[V]) loseCover() {
	d.covered = false
	d.gapless = false
	d.patched = false
	d.exists = nil
}

// forgetWatches follows the end of a session, which takes all watches with it.
func (g *graph[V]) forgetWatches() {
	g.toUncover = nil
	g.toUnwatch = nil
	for _, d := range g.dirs.All() {
		d.loseCover()
		g.reviewCover(d)
	}
}

// noteGap follows a reconnect, once the entries that differ are dirty. Their lists cannot be
// patched, since the events of a recursive watch are lost while there is no connection.
func (g *graph[V]) noteGap() {
	for _, d := range g.dirs.All() {
		if g.dirty.has(d.list) || g.nextPass.has(d.list) {
			d.gapless = false
		}
	}
}

// cover sets the recursive watches that the graph has asked for. A directory that the server
// refuses one does without, until its list next changes.
func (l *loop[V]) cover(ctx context.Context) error {
	g := l.graph
	session := l.reader.session
	if len(g.toCover) == 0 {
		return nil
	}
	if !session.WatchesTrees() {
		g.toCover = set[*directory[V]]{}
		return nil
	}
	dirs := g.toCover.list()
	err := concur.ForEach(len(dirs), inFlight, func(i int) error {
		return interruption(ctx, l.coverOne(ctx, dirs[i]))
	})
	if err != nil {
		maps.DeleteFunc(g.toCover, func(d *directory[V], _ struct{}) bool { return d.covered })
		return err
	}
	g.toCover = set[*directory[V]]{}
	return nil
}

// coverOne changes only its own directory, so it can run concurrently.
func (l *loop[V]) coverOne(ctx context.Context, d *directory[V]) error {
	session := l.reader.session
	path := l.reader.absolute(d.path)
	if err := session.WatchTree(ctx, path); err != nil {
		return err
	}
	d.covered = true
	if len(l.graph.names(d)) < worthPatching || l.graph.nextPass.has(d.list) {
		return nil
	}
	// The list was read before there was a watch to name what changes in it. It need not
	// be read again if nothing has.
	stat, err := session.Stat(ctx, path)
	d.gapless = err == nil && stat.Pzxid == d.list.stamp.zxid
	return err
}

// unwatch has the session remove, in the background, the watches that are no longer wanted.
func (l *loop[V]) unwatch() {
	g := l.graph
	session := l.reader.session
	for _, path := range g.toUncover {
		session.UnwatchTree(l.reader.absolute(path))
	}
	for _, k := range g.toUnwatch {
		path := l.reader.absolute(k.path())
		session.Unwatch(path, false) // A list has this kind too while its node is missing.
		if k.list {
			session.Unwatch(path, true)
		}
	}
	g.toUncover = nil
	g.toUnwatch = nil
}

// unwatchAll gives up every watch when the loop ends, since the session may go on.
func (l *loop[V]) unwatchAll() {
	g := l.graph
	for _, d := range g.dirs.All() {
		if d.covered {
			g.toUncover = append(g.toUncover, d.path)
		}
	}
	for e := range g.entries() {
		if e.armed {
			g.toUnwatch = append(g.toUnwatch, e.key())
		}
	}
	l.unwatch()
}
