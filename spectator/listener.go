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
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Listener keeps some topics of a spectator watched, through any number of
// sessions. It is safe for concurrent use.
type Listener struct {
	spectator *Spectator
	final     atomic.Pointer[Snapshot] // Set by Close.
	closed    chan struct{}

	mu      sync.Mutex
	topics  []Topic // Those not yet handed to sub.
	sub     *watch.Subscription[value]
	started chan struct{} // Made for a Watch that came before Start.
}

// Start returns once the listener's topics have been read. It fails with
// [helix.ErrNoCluster] if the cluster does not exist. A failed Start leaves
// nothing running, and may be tried again.
func (l *Listener) Start(ctx context.Context) error {
	if err := l.start(ctx); err != nil {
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
	sub, fresh, err := l.subscribe()
	if err != nil {
		return err
	}
	if err = l.await(ctx, sub); err != nil && fresh {
		l.unsubscribe(sub)
	}
	return err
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

func (l *Listener) subscribe() (sub *watch.Subscription[value], fresh bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.final.Load() != nil {
		return nil, false, helix.ErrClosed
	}
	if l.sub != nil {
		return l.sub, false, nil
	}
	wants := wantsOf(l.topics)
	for _, w := range wants {
		if err := core.CheckPath(w.Path); err != nil {
			return nil, false, err
		}
	}
	l.sub, l.topics = l.spectator.cache.Subscribe(), nil
	l.sub.Add(wants...)
	if l.started != nil {
		close(l.started)
		l.started = nil
	}
	return l.sub, true, nil
}

func (l *Listener) unsubscribe(sub *watch.Subscription[value]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sub, l.topics = nil, []Topic{{sub.Wants()}}
	sub.Close()
}

// await waits until the events so far are in a snapshot that has sub's topics.
func (l *Listener) await(ctx context.Context, sub *watch.Subscription[value]) error {
	err := sub.Await(ctx, func() bool { return l.Snapshot().Has(Topic{sub.Wants()}) })
	if err == nil || ctx.Err() == nil {
		return err
	}
	if l.spectator.cluster.Link().Status().State != zkconn.Connected {
		return fmt.Errorf("%w: %w", helix.ErrUnavailable, err)
	}
	return fmt.Errorf("%w: %w", helix.ErrNotReady, err)
}

// Close stops watching, and ends the listener's Watch loops. Its last snapshot
// stays readable, and is stale from then on.
func (l *Listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.spectator.latest.Load()
	if !l.final.CompareAndSwap(nil, last.with(last.tree.Ended(helix.ErrClosed))) {
		return nil
	}
	close(l.closed)
	if l.sub != nil {
		l.sub.Close()
	}
	return nil
}

// Snapshot returns the newest snapshot, which also holds the topics of the
// spectator's other listeners. It takes no lock, and never returns nil.
func (l *Listener) Snapshot() *Snapshot {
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
			changed := l.changed()
			snap := l.Snapshot()
			if l.final.Load() != nil || !yield(snap) {
				return
			}
			select {
			case <-changed:
			case <-l.closed:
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
	if l.started == nil {
		l.started = make(chan struct{})
	}
	return l.started
}

// Sync returns a snapshot that has all of a started listener's topics, with
// every write that ZooKeeper completed before the call. A record that could not
// be read is no error of Sync's: [Set.Err] tells of it.
func (l *Listener) Sync(ctx context.Context) (*Snapshot, error) {
	l.mu.Lock()
	sub, c := l.sub, l.spectator.cluster
	l.mu.Unlock()
	if sub == nil {
		return nil, fmt.Errorf("sync cluster %s: %w: the listener is not started", c.Name(), helix.ErrNotReady)
	}
	err := zkconn.Retry(ctx, c.Link(), func(session *zkconn.Session) error { return session.Sync(ctx, c.Root()) })
	if err == nil {
		err = l.await(ctx, sub)
	}
	if err != nil {
		return nil, fmt.Errorf("sync cluster %s: %w", c.Name(), err)
	}
	return l.Snapshot(), nil
}

// Add starts watching more topics. They load in the background, without holding
// up other changes; [Snapshot.Has] tells when they are in.
func (l *Listener) Add(topics ...Topic) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sub == nil {
		l.topics = append(slices.Clip(l.topics), topics...)
		return
	}
	l.sub.Add(wantsOf(topics)...)
}

// Remove stops watching topics. One that was added twice is removed twice.
func (l *Listener) Remove(topics ...Topic) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sub != nil {
		l.sub.Remove(wantsOf(topics)...)
		return
	}
	wants := wantsOf(l.topics)
	for _, w := range wantsOf(topics) {
		if i := slices.Index(wants, w); i >= 0 {
			wants = slices.Delete(wants, i, i+1)
		}
	}
	l.topics = []Topic{{wants}}
}
