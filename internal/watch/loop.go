package watch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// backlogShare is how many reads of new wants a change may wait behind.
const backlogShare = 512

// A loop is the one goroutine that reads for a cache.
type loop[V any] struct {
	cache  *Cache[V]
	policy *Policy[V]
	inbox  *inbox
	graph  *graph[V]
	aside  *aside[V]
	reader reader[V] // of the session that the entries' watches and stamps belong to

	published    *Tree[V]
	servedTicket uint64
	failed       map[*entry[V]]error // whose last read failed; to be read again after a pause
	unchecked    []*entry[V]         // what is left of the present background comparison
}

func newLoop[V any](cache *Cache[V], inbox *inbox) *loop[V] {
	return &loop[V]{
		cache:     cache,
		policy:    &cache.policy,
		inbox:     inbox,
		graph:     newGraph[V](),
		aside:     newAside[V](cache.policy.Order, inbox.wake),
		published: emptyTree[V](),
		failed:    map[*entry[V]]error{},
	}
}

// run follows ZooKeeper, one connection after another, until ctx ends or the link is closed.
func (l *loop[V]) run(ctx context.Context) error {
	link := l.cache.link
	unsubscribe := link.Subscribe(l.inbox.receive)
	defer unsubscribe()
	defer l.aside.workers.Wait()
	defer l.unwatchAll()
	pace := concur.NewBackoff()
	for {
		session, err := link.Connected(ctx)
		if err != nil {
			return err
		}
		connection := l.inbox.beginConnection(session)
		l.graph.tree.connection = connection
		err = l.catchUp(ctx, session)
		if err == nil {
			pace.Reset()
			err = l.follow(ctx, connection)
		}
		if ctx.Err() != nil {
			connection.end(zkconn.ErrClosed)
			return zkconn.ErrClosed
		}
		connection.end(err)
		if l.decodeAll(ctx) == nil { // It fails only when ctx has ended.
			l.publishDoubts(err)
		}
		_ = concur.Sleep(ctx, pace.NextBackOff()) // Connected reports the context's end.
	}
}

// catchUp reads all that may have changed without a connection, and publishes the first fresh tree.
func (l *loop[V]) catchUp(ctx context.Context, session *zkconn.Session) error {
	known := l.graph.attemptedEntries()
	if session == l.reader.session {
		// The server replays the events that were missed, but there is no telling when it is done.
		if _, err := l.recheck(ctx, known); err != nil {
			return err
		}
		l.graph.noteGap()
	} else {
		l.reader = reader[V]{policy: l.policy, session: session, tree: &l.graph.tree}
		l.graph.forgetWatches()
		for _, e := range known {
			l.graph.nextPass.add(e)
		}
	}
	if err := l.readChanges(ctx); err != nil {
		return err
	}
	l.publish()
	return nil
}

// follow does a round whenever there is cause, and returns why the connection ended.
func (l *loop[V]) follow(ctx context.Context, connection *connection) error {
	recheck := time.NewTimer(l.policy.Recheck)
	defer recheck.Stop()
	retry := retryTimer{pace: concur.NewBackoff()}
	for {
		if err := connection.err(); err != nil {
			return err
		}
		if err := l.round(ctx); err != nil {
			return err
		}
		workIsLeft := l.graph.loading.Len() > 0 || len(l.readable()) > 0
		if workIsLeft {
			l.inbox.wake.Fire()
		}
		if len(l.failed) > 0 {
			retry.start()
		} else {
			retry.reset()
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.inbox.wake:
		case <-retry.due:
			retry.due = nil
			for e := range l.failed {
				l.graph.markDirty(e)
			}
		case <-recheck.C:
			if err := l.recheckStep(ctx); err != nil {
				return err
			}
			recheck.Reset(l.recheckPause())
		}
	}
}

func (l *loop[V]) round(ctx context.Context) error {
	g := l.graph
	// What was decoded is shown before its group is read again, or it might be held for ever.
	released := l.aside.collect(l.storeDecoded)
	if released && len(g.nextPass) == 0 {
		l.publish()
	}

	ticket := l.cache.admit(l.changeRoots)
	g.takeBacklog(backlogShare)
	l.reader.leavesLarge = true
	someoneWaits := ticket > l.servedTicket || g.loading.Len() > 0
	if someoneWaits {
		if err := l.decodeAll(ctx); err != nil {
			return err
		}
	}
	if err := l.readChanges(ctx); err != nil {
		return err
	}
	l.aside.start(ctx, g)
	g.finishLoading()
	l.publish()
	l.servedTicket = ticket
	l.cache.served(ticket)
	return nil
}

// changeRoots adds before it drops, so that an entry which passes from one want to
// another is not read again. It publishes at once, as the cache's admission lock requires.
func (l *loop[V]) changeRoots(wanted, unwanted []Want[V]) {
	for _, w := range wanted {
		l.graph.addRoot(w)
	}
	for _, w := range unwanted {
		l.graph.dropRoot(w)
	}
	l.publish()
}

// readable returns the dirty entries, but for those that have to wait for their group.
func (l *loop[V]) readable() []*entry[V] {
	return slices.DeleteFunc(l.graph.dirty.list(), func(e *entry[V]) bool { return l.aside.holds(e.key()) })
}

// queueReadable puts them in the next pass.
func (l *loop[V]) queueReadable() {
	for _, e := range l.readable() {
		l.graph.nextPass.add(e)
	}
}

// readChanges reads what is dirty, and then in further passes whatever the last one
// brought in or overtook. Any other entry that turns dirty meanwhile is left for the next round.
func (l *loop[V]) readChanges(ctx context.Context) error {
	g := l.graph
	defer l.unwatch()
	l.takeEvents()
	l.queueReadable()
	for pass := 1; len(g.nextPass) > 0; pass++ {
		changed, err := l.readPass(ctx)
		if err != nil {
			return err
		}
		l.takeEvents()
		g.finishPatches()
		if l.reader.leavesLarge && slices.ContainsFunc(changed, l.listsAnotherGroupsChange) {
			if err := l.releaseGroups(ctx); err != nil {
				return err
			}
		}
		for _, e := range overtaken(g.dirty, changed, pass, l.policy.Order) {
			g.nextPass.add(e)
		}
	}
	return nil
}

// readPass returns the entries that changed. If the connection fails, it applies no reading.
func (l *loop[V]) readPass(ctx context.Context) (changed []*entry[V], err error) {
	g := l.graph
	if l.reader.leavesLarge && slices.ContainsFunc(g.nextPass.list(), l.aside.inTheWayOf) {
		if err := l.releaseGroups(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.cover(ctx); err != nil {
		return nil, err
	}
	entries := g.nextPass.list()
	for _, e := range entries {
		e.armed = e.armed || e.needsOwnWatch()
	}
	readings, err := l.reader.readAll(ctx, entries)
	// A reconnect between two requests fails neither, but leaves a gap in the events.
	if err = cmp.Or(err, ctx.Err(), g.tree.connection.err()); err != nil {
		return nil, err
	}
	for _, r := range readings {
		if r.err == nil {
			delete(l.failed, r.entry)
		} else {
			l.failed[r.entry] = r.err
		}
	}
	g.applyPass(readings, func(r reading[V]) {
		changed = append(changed, r.entry)
		l.logChange(r)
	})
	return changed, nil
}

func (l *loop[V]) logChange(r reading[V]) {
	log := l.policy.Log
	switch {
	case r.err != nil:
		log.Warn("cannot read a node; keeping what was last read", zap.Error(r.err))
	case r.node != nil && r.node.Err != nil:
		log.Warn("a record is unreadable", zap.Error(r.node.Err))
	default:
		if line := log.Check(zap.DebugLevel, "read a change"); line != nil {
			line.Write(zap.String("path", r.entry.path()))
		}
	}
}

// takeEvents makes dirty the entries that the inbox has events for.
func (l *loop[V]) takeEvents() { l.graph.applyEvents(l.inbox.take()) }

// A retryTimer fires ever more slowly for as long as something keeps failing.
type retryTimer struct {
	pace backoff.BackOff
	due  <-chan time.Time // nil while the timer is not running
}

// start does nothing to a timer that is running.
func (t *retryTimer) start() {
	if t.due == nil {
		t.due = time.After(t.pace.NextBackOff())
	}
}

func (t *retryTimer) reset() {
	t.pace.Reset()
	t.due = nil
}
