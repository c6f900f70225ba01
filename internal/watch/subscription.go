package watch

import (
	"context"

	"github.com/strand/strand/internal/shrink"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Subscription is one user's share of a cache. It counts its wants: each Add
// takes a Remove.
type Subscription[V any] struct {
	cache *Cache[V]

	// The cache's mu guards these.
	counts  shrink.Map[Want[V], int] // holds no zero
	changed broadcast
	closed  bool
}

// Add starts watching wants. After Close it does nothing.
func (s *Subscription[V]) Add(wants ...Want[V]) {
	s.recount(wants, func(count int) int { return count + 1 })
}

// Remove undoes Add.
func (s *Subscription[V]) Remove(wants ...Want[V]) {
	s.recount(wants, func(count int) int { return count - 1 })
}

// recount gives each want a new count, and has the loop look at it.
func (s *Subscription[V]) recount(wants []Want[V], newCount func(int) int) {
	if len(wants) == 0 {
		return
	}
	c := s.cache
	c.admission.Lock()
	defer c.admission.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range wants {
		count := newCount(s.counts.Get(w))
		if count > 0 && !s.closed {
			s.keep(w, count)
		} else {
			s.giveUp(w)
			c.removers.add(s)
		}
		c.altered.add(w)
	}
	// Another subscriber may have loaded a new want already, and then no new tree will come.
	s.changed.raise()
	c.inbox.wake.Fire()
}

func (s *Subscription[V]) keep(w Want[V], count int) {
	wantedBy := &s.cache.wantedBy
	if wantedBy.Get(w) == nil {
		wantedBy.Set(w, set[*Subscription[V]]{})
	}
	wantedBy.Get(w).add(s)
	s.counts.Set(w, count)
}

func (s *Subscription[V]) giveUp(w Want[V]) {
	wantedBy := &s.cache.wantedBy
	delete(wantedBy.Get(w), s)
	if len(wantedBy.Get(w)) == 0 {
		wantedBy.Delete(w)
	}
	s.counts.Delete(w)
}

// Wants returns what the subscription wants now.
func (s *Subscription[V]) Wants() []Want[V] {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.counts.Keys()
}

// Changed returns a channel that is closed once a newer tree differs in what the
// subscription wants, or in freshness.
func (s *Subscription[V]) Changed() <-chan struct{} {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.changed.wait()
}

// Await waits until the events received so far have been published, and done
// reports true. It asks done again after each round.
func (s *Subscription[V]) Await(ctx context.Context, done func() bool) error {
	ticket := s.takeTicket()
	for {
		served, progress, err := s.lookUp(ticket)
		if err != nil {
			return err
		}
		if served && done() {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// takeTicket asks for a round that begins after this call.
func (s *Subscription[V]) takeTicket() uint64 {
	c := s.cache
	c.admission.Lock()
	defer c.admission.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastTicket++
	c.inbox.wake.Fire()
	return c.lastTicket
}

// lookUp reports whether a ticket's round has been published, or why none will be. The
// channel is closed when there is more to know.
func (s *Subscription[V]) lookUp(ticket uint64) (served bool, progress <-chan struct{}, err error) {
	c := s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.closed {
		return false, nil, zkconn.ErrClosed
	}
	return c.servedTicket >= ticket, c.progress.wait(), c.loopErr
}

// Close gives up all wants. Closing the last subscription stops the cache, and
// waits for it. It is safe to repeat.
func (s *Subscription[V]) Close() {
	c := s.cache
	c.startStop.Lock()
	defer c.startStop.Unlock()

	c.mu.Lock()
	wasLast := !s.closed && len(c.subscriptions) == 1
	s.closed = true
	delete(c.subscriptions, s)
	c.progress.raise()
	c.mu.Unlock()

	// Stopping comes first, which spares the loop from dropping the entries one by one.
	if wasLast {
		c.stopLoop()
	}
	s.recount(s.Wants(), func(int) int { return 0 })
}
