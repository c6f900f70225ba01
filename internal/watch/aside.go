package watch

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
)

// Data is decoded aside from either of these sizes on, as it is stored and as JSON. It is often
// compressed, and then takes milliseconds.
const (
	largeNode = 32 << 10
	largeJSON = 1 << 20
)

// worthDecodingAside reports whether others need not wait for a node's data to be decoded.
// They must if it leads, and only a group can be left behind as a whole.
func worthDecodingAside(path string, data []byte, order orderFunc) bool {
	if len(data) < largeNode && core.InflatedSize(data) < largeJSON {
		return false
	}
	group, leading := order(path)
	return group != "" && !leading
}

// An aside decodes large nodes on other goroutines, so that the loop can go on with the rest.
//
// Meanwhile the node's group is held: none of it is read, and every tree shows it as the last
// one did. The graph keeps the group's other changes of the same round, which are shown
// together with the decoded nodes. Its methods belong to the loop.
type aside[V any] struct {
	order   orderFunc
	wake    concur.Signal
	held    map[string]*decoding[V] // by group
	cores   *semaphore.Weighted
	workers sync.WaitGroup
}

// A decoding is the work on one group's large nodes.
type decoding[V any] struct {
	entries []*entry[V]
	decodes []*deferred[V]
	nodes   []*Node[V] // to be read once done is closed
	done    chan struct{}
}

func newAside[V any](order orderFunc, wake concur.Signal) *aside[V] {
	return &aside[V]{
		order: order,
		wake:  wake,
		held:  map[string]*decoding[V]{},
		cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
}

// holds reports whether a key belongs to a group that is held.
func (a *aside[V]) holds(k key) bool {
	if len(a.held) == 0 {
		return false
	}
	group, _ := a.order(k.path())
	return a.held[group] != nil
}

// inTheWayOf reports whether an entry cannot be read while anything is left undecoded. Its
// group may be held. Or it may be new, and brought in from outside its group: what brought it
// in would then be shown without it, if the group came to be held.
func (a *aside[V]) inTheWayOf(e *entry[V]) bool {
	if e.attempted {
		return a.holds(e.key())
	}
	group, _ := a.order(e.path())
	groupAbove, _ := a.order(e.dir.path)
	return group != "" && (e.list || group != groupAbove || a.held[group] != nil)
}

// start takes over what the graph has left undecoded. None of its groups is held yet.
func (a *aside[V]) start(ctx context.Context, g *graph[V]) {
	if len(g.undecoded) == 0 {
		return
	}
	started := map[string]*decoding[V]{}
	for e, decode := range g.undecoded {
		group, _ := a.order(e.path())
		if started[group] == nil {
			started[group] = &decoding[V]{done: make(chan struct{})}
		}
		d := started[group]
		d.entries = append(d.entries, e)
		d.decodes = append(d.decodes, decode)
	}
	clear(g.undecoded)
	for group, d := range started {
		a.held[group] = d
		a.workers.Go(func() { a.run(ctx, d) })
	}
}

func (a *aside[V]) run(ctx context.Context, d *decoding[V]) {
	for _, decode := range d.decodes {
		node, err := a.decode(ctx, decode)
		if err != nil {
			return // The loop is ending.
		}
		d.nodes = append(d.nodes, node)
	}
	close(d.done)
	a.wake.Fire()
}

// decode fails only if ctx ends. A huge node takes no core: few of them are decoded at a time, and
// the rest would hold every core while they wait for that.
func (a *aside[V]) decode(ctx context.Context, data *deferred[V]) (*Node[V], error) {
	if !data.huge {
		if err := a.cores.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer a.cores.Release(1)
	}
	node := data.run()
	return node, ctx.Err()
}

// collect passes on the nodes of the groups that are done, and holds those no longer. It
// reports whether there were any.
func (a *aside[V]) collect(store func(*entry[V], *Node[V])) (released bool) {
	for group, d := range a.held {
		select {
		case <-d.done:
		default:
			continue
		}
		for i, e := range d.entries {
			store(e, d.nodes[i])
		}
		delete(a.held, group)
		released = true
	}
	return released
}

// wait returns when every group is done.
func (a *aside[V]) wait(ctx context.Context) error {
	for _, d := range a.held {
		select {
		case <-d.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// decodeAll brings all that has been read into the graph's tree, and leaves nothing
// undecoded for the rest of the round.
func (l *loop[V]) decodeAll(ctx context.Context) error {
	l.reader.leavesLarge = false
	l.aside.start(ctx, l.graph)
	if err := l.aside.wait(ctx); err != nil {
		return err
	}
	l.aside.collect(l.storeDecoded)
	return nil
}

// releaseGroups is decodeAll in the middle of a round. The next pass then reads the changes
// that were waiting for their groups.
func (l *loop[V]) releaseGroups(ctx context.Context) error {
	if err := l.decodeAll(ctx); err != nil {
		return err
	}
	l.queueReadable()
	return nil
}

// listsAnotherGroupsChange reports whether an entry is a list outside all groups that has gained
// or lost a node of one. It cannot be held with that group, so it would show the change early.
func (l *loop[V]) listsAnotherGroupsChange(e *entry[V]) bool {
	inAGroup := func(path string) bool {
		group, _ := l.policy.Order(path)
		return group != ""
	}
	dir := e.dir.path
	if !e.list || inAGroup(dir) {
		return false
	}
	names := l.graph.tree.Dir(dir).Listing.Changes(l.published.Dir(dir).Listing)
	return slices.ContainsFunc(names, func(name string) bool { return inAGroup(core.Join(dir, name)) })
}

func (l *loop[V]) storeDecoded(e *entry[V], node *Node[V]) {
	l.graph.setNode(e, node)
	l.graph.noteChangedRoots(e)
	l.logChange(reading[V]{entry: e, node: node})
}
