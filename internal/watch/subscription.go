package watch

import (
	"context"
	"maps"
	"slices"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Subscription is one user's share of a cache. It counts its wants: each Add
// takes a Remove.
type Subscription[V any] struct {
	cache *Cache[V]

	// The cache's mu guards these.
	wants   set[Want[V]]
	changed broadcast
	closed  bool
}

// Add starts watching wants.
func (s *Subscription[V]) Add(wants ...Want[V]) { s.alter(wants, func(n int) int { return n + 1 }) }

// Remove undoes Add.
func (s *Subscription[V]) Remove(wants ...Want[V]) { s.alter(wants, func(n int) int { return n - 1 }) }

func (s *Subscription[V]) alter(wants []Want[V], recount func(int) int) {
	if len(wants) == 0 {
		return
	}
	c := s.cache
	c.admission.Lock()
	defer c.admission.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range wants {
		if n := recount(c.wanters[w][s]); n > 0 && !s.closed {
			if c.wanters[w] == nil {
				c.wanters[w] = map[*Subscription[V]]int{}
			}
			c.wanters[w][s] = n
			s.wants.add(w)
		} else {
			delete(s.wants, w)
			if delete(c.wanters[w], s); len(c.wanters[w]) == 0 {
				delete(c.wanters, w)
			}
		}
		c.altered.add(w)
	}
	// Another subscriber may have loaded a new want already.
	s.changed.raise()
	c.inbox.wake.Fire()
}

// Wants returns what the subscription wants now.
func (s *Subscription[V]) Wants() []Want[V] {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return slices.Collect(maps.Keys(s.wants))
}

// Changed returns a channel that is closed once a newer tree differs in what the
// subscription wants, or in freshness.
func (s *Subscription[V]) Changed() <-chan struct{} {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.changed.wait()
}

// Await waits until the events received so far have been published, and done
// reports true.
func (s *Subscription[V]) Await(ctx context.Context, done func() bool) error {
	c := s.cache
	c.admission.Lock()
	c.tickets++
	ticket := c.tickets
	c.admission.Unlock()

	for first := true; ; first = false {
		c.mu.Lock()
		served, err, progress := c.served >= ticket, c.stopped, c.progress.wait()
		if s.closed {
			err = zkconn.ErrClosed
		} else if first {
			c.inbox.wake.Fire()
		}
		c.mu.Unlock()
		if err != nil || served && done() {
			return err
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close gives up all wants. Closing the last subscription stops the cache, and
// waits for it.
func (s *Subscription[V]) Close() {
	c := s.cache
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()

	c.mu.Lock()
	last := !s.closed && len(c.subs) == 1
	s.closed = true
	delete(c.subs, s)
	c.progress.raise()
	c.mu.Unlock()

	if last {
		c.stop()
	}
	s.alter(s.Wants(), func(int) int { return 0 })
}
