package spectator

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Listener keeps some topics of a spectator watched, through any number of
// sessions. It is safe for concurrent use.
type Listener struct {
	spectator *Spectator
	life      *lifecycle.Life
	// final is the snapshot as Close found it, and nil until then.
	final atomic.Pointer[Snapshot]

	mu sync.Mutex // Guards what follows.
	// wants is what the next Start subscribes to, repeats included. Add and Remove
	// keep it up until a Start has succeeded, so a failed one loses nothing.
	wants []want
	// sub is nil until a Start subscribes, and again if that Start fails.
	sub *watch.Subscription[value]
	// subscribed is made by a Watch that finds no sub, and closed once there is one.
	subscribed chan struct{}
}

func newListener(s *Spectator, topics []Topic) *Listener {
	return &Listener{spectator: s, life: lifecycle.New(s.cluster.Link().Outage), wants: wantsOf(topics)}
}

// Start returns once the listener's topics have been read. It fails with
// [helix.ErrNoCluster] if the cluster does not exist. A failed Start leaves
// nothing running, and may be tried again. One after a success does nothing.
func (l *Listener) Start(ctx context.Context) error {
	if err := l.life.Start(ctx, l.start); err != nil {
		return fmt.Errorf("watch cluster %s: %w", l.spectator.cluster.Name(), err)
	}
	return nil
}

func (l *Listener) start(ctx context.Context) error {
	if l.spectator.invalid != nil {
		return l.spectator.invalid
	}
	if err := l.findCluster(ctx); err != nil {
		return err
	}
	sub, err := l.subscribe()
	if err != nil {
		return err
	}
	if err := l.await(ctx, sub); err != nil {
		l.unsubscribe()
		return err
	}
	return nil
}

func (l *Listener) findCluster(ctx context.Context) error {
	c := l.spectator.cluster
	return zkconn.Retry(ctx, c.Link(), func(session *zkconn.Session) error {
		_, err := session.Stat(ctx, core.Join(c.Root(), "CONFIGS"))
		if errors.Is(err, helix.ErrNotFound) {
			return helix.ErrNoCluster
		}
		return err
	})
}

func (l *Listener) subscribe() (*watch.Subscription[value], error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.wants {
		if err := core.CheckPath(w.Path); err != nil {
			return nil, err
		}
	}
	l.sub = l.spectator.cache.Subscribe()
	l.sub.Add(l.wants...)
	if l.subscribed != nil {
		close(l.subscribed)
		l.subscribed = nil
	}
	return l.sub, nil
}

// unsubscribe undoes a Start that is about to fail.
func (l *Listener) unsubscribe() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sub.Close()
	l.sub = nil
}

// subscription returns nil if there is none.
func (l *Listener) subscription() *watch.Subscription[value] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sub
}

// await waits until the events so far are in a snapshot that has sub's topics.
func (l *Listener) await(ctx context.Context, sub *watch.Subscription[value]) error {
	err := sub.Await(ctx, func() bool { return l.Snapshot().Has(Topic{wants: sub.Wants()}) })
	if err == nil || ctx.Err() == nil {
		return err
	}
	link := l.spectator.cluster.Link()
	if link.Denial() != nil {
		return fmt.Errorf("%w: %w", link.Outage(), err)
	}
	if link.Status().State != zkconn.Connected {
		return fmt.Errorf("%w: %w", helix.ErrUnavailable, err)
	}
	return fmt.Errorf("%w: %w", helix.ErrNotReady, err)
}

// Close stops watching, and ends the listener's Watch loops. Its last snapshot
// stays readable, and is stale from then on.
func (l *Listener) Close() error {
	// The final snapshot comes first, so that whoever sees a Watch loop end finds it.
	last := l.spectator.latest.Load()
	l.final.CompareAndSwap(nil, last.with(last.tree.Ended(helix.ErrClosed)))
	return l.life.Close(func() error {
		if sub := l.subscription(); sub != nil {
			sub.Close()
		}
		return nil
	})
}

// Snapshot returns the newest snapshot, which also holds the topics of the
// spectator's other listeners. It takes no lock, and never returns nil.
func (l *Listener) Snapshot() *Snapshot {
	// In this order, a snapshot that has lost the listener's topics to Close is never
	// returned: by then final is set.
	latest := l.spectator.latest.Load()
	if final := l.final.Load(); final != nil {
		return final
	}
	return latest
}

// Watch yields the present snapshot, and then the newest after each change to
// the listener's topics or to their staleness. A slow reader skips snapshots
// and delays nobody. The loop ends with ctx, or when the listener is closed.
func (l *Listener) Watch(ctx context.Context) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		for ctx.Err() == nil {
			changed := l.changed() // Before the snapshot, so that no change falls between.
			snap := l.Snapshot()
			if l.final.Load() != nil {
				return
			}
			if !yield(snap) {
				return
			}
			select {
			case <-changed:
			case <-l.life.Context().Done():
			case <-ctx.Done():
			}
		}
	}
}

func (l *Listener) changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sub != nil {
		return l.sub.Changed()
	}
	if l.subscribed == nil {
		l.subscribed = make(chan struct{})
	}
	return l.subscribed
}

// Sync returns a snapshot that has all of a started listener's topics, with
// every write that ZooKeeper completed before the call. A record that could not
// be read is no error of Sync's: [Set.Err] tells of it.
func (l *Listener) Sync(ctx context.Context) (*Snapshot, error) {
	c := l.spectator.cluster
	if !l.life.Started() {
		return nil, fmt.Errorf("sync cluster %s: %w: the listener is not started", c.Name(), helix.ErrNotReady)
	}
	err := zkconn.Retry(ctx, c.Link(), func(session *zkconn.Session) error { return session.Sync(ctx, c.Root()) })
	if err == nil {
		err = l.await(ctx, l.subscription())
	}
	if err != nil {
		return nil, fmt.Errorf("sync cluster %s: %w", c.Name(), err)
	}
	return l.Snapshot(), nil
}

// Add starts watching more topics. They load in the background, without holding
// up other changes; [Snapshot.Has] tells when they are in.
func (l *Listener) Add(topics ...Topic) {
	added := wantsOf(topics)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sub != nil {
		l.sub.Add(added...)
	}
	if !l.life.Started() {
		l.wants = append(l.wants, added...)
	}
}

// Remove stops watching topics. One that was added twice is removed twice.
func (l *Listener) Remove(topics ...Topic) {
	removed := wantsOf(topics)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sub != nil {
		l.sub.Remove(removed...)
	}
	if l.life.Started() {
		return
	}
	for _, w := range removed {
		if i := slices.Index(l.wants, w); i >= 0 {
			l.wants = slices.Delete(l.wants, i, i+1)
		}
	}
}
