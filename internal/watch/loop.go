package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// backlogShare is how many reads of new subscriptions a change may wait behind.
const backlogShare = 512

// A loop is the one goroutine that reads for a cache.
type loop[V any] struct {
	*graph[V]
	reader[V]
	cache *Cache[V]
	inbox *inbox

	published *Tree[V]
	unshown   []*entry[V]         // Known to have changed since then.
	failed    map[*entry[V]]error // To be read again after a pause.
	unchecked []*entry[V]         // What is left of the background comparison.
}

// run follows ZooKeeper until ctx ends or the link is closed.
func (l *loop[V]) run(ctx context.Context) error {
	defer l.cache.link.Subscribe(l.inbox.receive)()
	pace := concur.NewBackoff()
	for {
		session, err := l.cache.link.Connected(ctx)
		if err != nil {
			return err
		}
		if err = l.revalidate(ctx, session); err == nil {
			pace.Reset()
			err = l.follow(ctx)
		}
		if ctx.Err() != nil {
			l.tree.epoch.end(zkconn.ErrClosed)
			return zkconn.ErrClosed
		}
		l.lapse(err)
		_ = concur.Sleep(ctx, pace.NextBackOff()) // Connected reports the context's end.
	}
}

// revalidate begins an epoch by catching up with all that it may have missed.
func (l *loop[V]) revalidate(ctx context.Context, session *zkconn.Session) error {
	l.tree.epoch = l.inbox.beginEpoch(session)
	known := slices.DeleteFunc(slices.Collect(maps.Values(l.entries)), func(e *entry[V]) bool { return !e.tried })
	if session != l.session {
		l.session = session
		for _, e := range known {
			l.discovered.add(e)
		}
	} else if _, err := l.recheck(ctx, known); err != nil {
		return err
	}
	if err := l.settle(ctx); err != nil {
		return err
	}
	l.publish()
	return nil
}

// follow applies changes until the epoch ends.
func (l *loop[V]) follow(ctx context.Context) error {
	recheck := time.NewTimer(l.Recheck)
	defer recheck.Stop()
	retries := retryTimer{pace: concur.NewBackoff()}
	for {
		if ended := l.tree.epoch.ended.Load(); ended != nil {
			return ended.err
		}
		if err := l.round(ctx); err != nil {
			return err
		}
		if len(l.dirty)+len(l.loading) > 0 {
			l.inbox.wake.Fire()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.inbox.wake:
		case <-retries.due(len(l.failed) > 0):
			retries.fired()
			for e := range l.failed {
				l.markDirty(e.key)
			}
		case <-recheck.C:
			pause, err := l.recheckSome(ctx)
			if err != nil {
				return err
			}
			recheck.Reset(pause)
		}
	}
}

func (l *loop[V]) round(ctx context.Context) error {
	ticket := l.cache.admit(l)
	l.takeBacklog(backlogShare)
	if err := l.settle(ctx); err != nil {
		return err
	}
	l.finishLoading()
	l.publish()
	l.cache.settled(ticket)
	return nil
}

// settle reads what is dirty, then what that brings in or has overtaken.
func (l *loop[V]) settle(ctx context.Context) error {
	l.collect()
	due := slices.Collect(maps.Keys(l.dirty))
	for pass := 1; len(due)+len(l.discovered) > 0; pass++ {
		for _, e := range due {
			l.discovered.add(e)
		}
		changed, err := l.readDiscovered(ctx)
		if err != nil {
			return err
		}
		l.unshown = append(l.unshown, changed...)
		l.collect()
		due = overtaken(l.dirty, changed, pass, l.Order)
	}
	return nil
}

// readDiscovered leaves its entries as they were if the connection fails.
func (l *loop[V]) readDiscovered(ctx context.Context) (changed []*entry[V], err error) {
	readings, err := pipeline(ctx, slices.Collect(maps.Keys(l.discovered)), l.read)
	if err != nil {
		return nil, err
	}
	for e := range l.discovered {
		delete(l.dirty, e)
	}
	l.discovered = set[*entry[V]]{}
	// Lists go last, to notice a child that was missing and is listed again.
	for _, lists := range []bool{false, true} {
		for _, r := range readings {
			if r.entry.list != lists {
				continue
			}
			// A list may read the same because a child came and went. That too must
			// not be shown before the earlier changes.
			churned := lists && r.err == nil && r.stamp != r.entry.stamp
			if l.apply(r) || churned {
				changed = append(changed, r.entry)
				l.report(r)
			}
		}
	}
	for _, r := range readings {
		if delete(l.failed, r.entry); r.err != nil {
			l.failed[r.entry] = r.err
		}
	}
	return changed, nil
}

func (l *loop[V]) report(r reading[V]) {
	switch {
	case r.err != nil:
		l.Log.Warn("cannot read a node; keeping what was last read", zap.Error(r.err))
	case r.node != nil && r.node.Err != nil:
		l.Log.Warn("a record is unreadable", zap.Error(r.node.Err))
	default:
		if line := l.Log.Check(zap.DebugLevel, "read a change"); line != nil {
			line.Write(zap.String("path", r.entry.path))
		}
	}
}

func (l *loop[V]) collect() {
	for k := range l.inbox.take() {
		l.markDirty(k)
	}
}

func (l *loop[V]) markDirty(k key) {
	if e := l.entries[k]; e != nil {
		l.dirty.add(e)
	}
}

// publish shows the graph's tree, if it differs from the last one shown.
func (l *loop[V]) publish() {
	l.noteFailures()
	tree, touched := l.tree, l.touched
	l.unshown = nil
	if tree != *l.published {
		l.touched = set[*root[V]]{}
		l.show(&tree, touched)
	}
}

func (l *loop[V]) show(tree *Tree[V], touched set[*root[V]]) {
	everyone := tree.Freshness != l.published.Freshness
	l.published = tree
	l.Publish(tree)
	l.cache.notify(touched, everyone)
}

// noteFailures makes the tree stale while any read fails for a passing reason.
func (l *loop[V]) noteFailures() {
	var cause error
	for e, err := range l.failed {
		if len(e.holds) == 0 {
			delete(l.failed, e)
		} else if !isLasting(err) {
			cause = err
		}
	}
	if cause == nil {
		l.tree.failure = nil
	} else if l.tree.failure == nil {
		age, _ := l.published.Staleness()
		l.tree.failure = &lapse{time.Now().Add(-age), cause}
	}
}

// lapse ends the epoch. What was half read stays unpublished, since it may be
// out of order; the last tree is shown again, with those paths in doubt.
func (l *loop[V]) lapse(why error) {
	l.tree.epoch.end(why)
	l.collect()
	tree := *l.published
	for _, e := range slices.AppendSeq(slices.Clone(l.unshown), maps.Keys(l.dirty)) {
		tree.setDoubt(e.key, why)
	}
	l.published = &tree
	l.Publish(&tree)
	l.cache.notify(nil, true)
}

// A retryTimer fires ever more slowly for as long as something keeps failing.
type retryTimer struct {
	pace backoff.BackOff
	next <-chan time.Time
}

func (t *retryTimer) due(failing bool) <-chan time.Time {
	if !failing {
		t.pace.Reset()
		t.next = nil
	} else if t.next == nil {
		t.next = time.After(t.pace.NextBackOff())
	}
	return t.next
}

func (t *retryTimer) fired() { t.next = nil }
