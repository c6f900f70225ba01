package watch

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/zk/zkconn"
)

// ErrUnread is why a tree is stale before the cache first reaches ZooKeeper.
var ErrUnread = errors.New("not read yet")

var errSilent = fmt.Errorf("%w: nothing heard from it", zkconn.ErrDisconnected)

// Freshness tells how far a tree can be trusted, at the time of asking.
type Freshness struct {
	connection *connection // that the tree was read on
	failure    *staleness  // set if the tree is stale whatever becomes of the connection
}

// A staleness is when and why a tree stopped following ZooKeeper.
type staleness struct {
	since  time.Time
	reason error
}

// A connection is one unbroken stretch of contact with ZooKeeper. Every tree that was
// read on it points to it, so all of them turn stale the moment that it ends, however
// busy the loop is.
type connection struct {
	sessionTimeout time.Duration
	lastHeard      func() time.Time          // the last sign that its trees were current
	denial         func() error              // what keeps the link from logging in now; may be nil
	ended          atomic.Pointer[staleness] // set once
}

// end records the first reason that it is given.
func (c *connection) end(reason error) {
	if c.ended.Load() == nil {
		c.ended.CompareAndSwap(nil, &staleness{since: c.lastHeard(), reason: reason})
	}
}

// err returns why the connection has ended, or nil.
func (c *connection) err() error {
	if ended := c.ended.Load(); ended != nil {
		return ended.reason
	}
	return nil
}

// explain adds to a lost connection that a login is what keeps it from coming back.
func (c *connection) explain(reason error) error {
	lost := errors.Is(reason, zkconn.ErrDisconnected) || errors.Is(reason, zkconn.ErrExpired)
	if !lost || c.denial == nil {
		return reason
	}
	if denial := c.denial(); denial != nil {
		return fmt.Errorf("%w: %w", reason, denial)
	}
	return reason
}

// unread returns the freshness of a tree that was never read.
func unread() Freshness {
	never := &connection{}
	never.ended.Store(&staleness{since: time.Now(), reason: ErrUnread})
	return Freshness{connection: never}
}

// Staleness returns for how long the tree may have been missing changes, and
// why. Both are zero while it is fresh.
func (f Freshness) Staleness() (time.Duration, error) {
	stale := f.failure
	if stale == nil {
		stale = f.connection.ended.Load()
	}
	if stale != nil {
		return max(time.Since(stale.since), time.Nanosecond), f.connection.explain(stale.reason)
	}
	// The link drops a connection after the same silence. But if the whole process was
	// paused, a reader may get to ask before the link has noticed.
	silence := time.Since(f.connection.lastHeard())
	if silence > f.connection.sessionTimeout/3*2 {
		return silence, errSilent
	}
	return 0, nil
}

// SessionTimeout returns that of the session that read the tree, or 0.
func (f Freshness) SessionTimeout() time.Duration { return f.connection.sessionTimeout }

// Detached returns the freshness of a tree that was read once. It is trusted for
// as long as a silent connection would be.
func (f Freshness) Detached() Freshness {
	if _, err := f.Staleness(); err != nil {
		return f
	}
	now := time.Now()
	return Freshness{connection: &connection{
		sessionTimeout: f.SessionTimeout(),
		lastHeard:      func() time.Time { return now },
	}}
}

// Ended returns the freshness of a tree that nobody keeps up any longer.
func (f Freshness) Ended(why error) Freshness {
	f.failure = f.staleFor(why)
	return f
}

// staleFor returns a staleness that began now, or when f turned stale if it has.
func (f Freshness) staleFor(reason error) *staleness {
	age, _ := f.Staleness()
	return &staleness{since: time.Now().Add(-age), reason: reason}
}
