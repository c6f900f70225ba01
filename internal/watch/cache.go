package watch

import (
	"context"
	"sync"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Cache follows what its subscriptions want. It runs while it has any.
type Cache[V any] struct {
	link   *zkconn.Link
	policy Policy[V]

	// lifecycle is held to start or stop the loop, which never takes it.
	lifecycle sync.Mutex
	stop      func()

	// admission is held while wants change hands, so that a tree that has a want
	// keeps it for as long as anyone who asked earlier wants it.
	admission sync.Mutex
	altered   set[Want[V]]
	tickets   uint64

	mu       sync.Mutex
	subs     set[*Subscription[V]]
	wanters  map[Want[V]]map[*Subscription[V]]int
	inbox    *inbox
	served   uint64 // The last ticket whose round was published.
	stopped  error
	progress broadcast
}

// New returns an idle cache, and publishes its first, empty tree.
func New[V any](link *zkconn.Link, policy Policy[V]) *Cache[V] {
	c := &Cache[V]{
		link: link, policy: policy,
		altered: set[Want[V]]{}, subs: set[*Subscription[V]]{}, wanters: map[Want[V]]map[*Subscription[V]]int{},
	}
	policy.Publish(emptyTree[V]())
	return c
}

func emptyTree[V any]() *Tree[V] { return &Tree[V]{Freshness: Freshness{epoch: unreadEpoch()}} }

// Subscribe returns a subscription that wants nothing yet. It must be closed.
func (c *Cache[V]) Subscribe() *Subscription[V] {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &Subscription[V]{cache: c, wants: set[Want[V]]{}}
	if c.subs.add(s); len(c.subs) == 1 {
		c.start()
	}
	return s
}

func (c *Cache[V]) start() {
	c.inbox, c.stopped = newInbox(c.policy.Root), nil
	l := &loop[V]{
		graph: newGraph[V](), reader: reader[V]{Policy: &c.policy}, cache: c, inbox: c.inbox,
		published: emptyTree[V](), failed: map[*entry[V]]error{},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		err := l.run(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stopped = err
		c.progress.raise()
	})
	c.stop = func() {
		cancel()
		running.Wait()
		c.policy.Publish(emptyTree[V]())
	}
}

// admit hands the loop the wants that came and went. It returns the last ticket
// that the coming round will serve.
func (c *Cache[V]) admit(l *loop[V]) uint64 {
	c.admission.Lock()
	defer c.admission.Unlock()
	if len(c.altered) == 0 {
		return c.tickets
	}
	var unwanted []Want[V]
	for w := range c.altered {
		if c.wanted(w) {
			l.addRoot(w)
		} else {
			unwanted = append(unwanted, w)
		}
	}
	c.altered = set[Want[V]]{}
	for _, w := range unwanted {
		l.dropRoot(w)
	}
	l.publish()
	return c.tickets
}

func (c *Cache[V]) wanted(w Want[V]) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.wanters[w]) > 0
}

func (c *Cache[V]) settled(ticket uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.served = ticket
	c.progress.raise()
}

func (c *Cache[V]) notify(touched set[*root[V]], everyone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := range touched {
		for s := range c.wanters[r.want] {
			s.changed.raise()
		}
	}
	if everyone {
		for s := range c.subs {
			s.changed.raise()
		}
	}
}

// A broadcast wakes all who wait for it. The cache's mu guards it.
type broadcast struct{ next chan struct{} }

func (s *broadcast) wait() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *broadcast) raise() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
