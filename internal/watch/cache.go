package watch

import (
	"context"
	"sync"

	"github.com/strand/strand/internal/shrink"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Cache follows what its subscriptions want. It runs while it has any.
//
// Its three locks are taken in the order in which they are declared.
type Cache[V any] struct {
	link   *zkconn.Link
	policy Policy[V]

	// startStop is held to start or stop the loop, which never takes it.
	startStop sync.Mutex
	stopLoop  func()

	// admission is held to change wants, and by the loop from when it takes such changes
	// in until it has published the result. So if the newest tree has a want when Add
	// returns, no later tree lacks it: the loop cannot be halfway through dropping it.
	admission sync.Mutex
	altered   set[Want[V]] // added or removed since the loop last looked
	// removers have given up a want since then. They are told when it has left the tree, or they
	// would keep an older tree, and all that it holds, until something else changes.
	removers set[*Subscription[V]]
	// Each Await takes a ticket. A round serves all that were taken before it began.
	lastTicket uint64

	mu            sync.Mutex
	subscriptions set[*Subscription[V]]
	wantedBy      shrink.Map[Want[V], set[*Subscription[V]]] // holds no empty set
	inbox         *inbox                                     // of the newest loop
	servedTicket  uint64                                     // the last whose round was published
	loopErr       error                                      // why the newest loop ended; nil while it runs
	progress      broadcast                                  // raised whenever an Await may be over
}

// New returns an idle cache, and publishes its first, empty tree.
func New[V any](link *zkconn.Link, policy Policy[V]) *Cache[V] {
	policy.Publish(emptyTree[V]())
	return &Cache[V]{
		link:          link,
		policy:        policy,
		removers:      set[*Subscription[V]]{},
		altered:       set[Want[V]]{},
		subscriptions: set[*Subscription[V]]{},
	}
}

// Subscribe returns a subscription that wants nothing yet. It must be closed.
func (c *Cache[V]) Subscribe() *Subscription[V] {
	c.startStop.Lock()
	defer c.startStop.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.subscriptions) == 0 {
		c.startLoop()
	}
	s := &Subscription[V]{cache: c}
	c.subscriptions.add(s)
	return s
}

// startLoop starts a loop that knows nothing yet. The caller holds startStop and mu.
func (c *Cache[V]) startLoop() {
	c.inbox = newInbox(c.policy.Root)
	c.loopErr = nil
	l := newLoop(c, c.inbox)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.loopEnded(l.run(ctx)) })
	c.stopLoop = func() {
		cancel()
		running.Wait()
		c.policy.Publish(emptyTree[V]())
	}
}

// The methods below are the loop's.

func (c *Cache[V]) loopEnded(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loopErr = err
	c.progress.raise()
}

// admit calls apply if any want has been added or removed since the last time. It
// returns the last ticket that the coming round will serve.
func (c *Cache[V]) admit(apply func(wanted, unwanted []Want[V])) (ticket uint64) {
	c.admission.Lock()
	defer c.admission.Unlock()
	if len(c.altered) > 0 {
		apply(c.takeAltered())
		c.notifyRemovers()
	}
	return c.lastTicket
}

func (c *Cache[V]) takeAltered() (wanted, unwanted []Want[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.altered {
		if len(c.wantedBy.Get(w)) > 0 {
			wanted = append(wanted, w)
		} else {
			unwanted = append(unwanted, w)
		}
	}
	c.altered = set[Want[V]]{}
	return wanted, unwanted
}

func (c *Cache[V]) notifyRemovers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.removers {
		s.changed.raise()
	}
	clear(c.removers)
}

// served tells the waiting Awaits that a round has been published.
func (c *Cache[V]) served(ticket uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servedTicket = ticket
	c.progress.raise()
}

// notify wakes the subscriptions that have one of the changed wants.
func (c *Cache[V]) notify(changed set[*rootWant[V]]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for root := range changed {
		for s := range c.wantedBy.Get(root.want) {
			s.changed.raise()
		}
	}
}

func (c *Cache[V]) notifyAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.subscriptions {
		s.changed.raise()
	}
}

// A broadcast wakes all who wait for it. The cache's mu guards it.
type broadcast struct {
	next chan struct{} // nil while nobody waits
}

func (b *broadcast) wait() <-chan struct{} {
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

func (b *broadcast) raise() {
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}
