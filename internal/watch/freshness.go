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
	epoch   *epoch
	failure *lapse // Set while reads fail on a working connection.
}

// A lapse is when and why a tree stopped following ZooKeeper.
type lapse struct {
	since time.Time
	err   error
}

// An epoch is one unbroken stretch of connection. Its end is seen at once by
// every tree read in it, however busy the cache is.
type epoch struct {
	session *zkconn.Session
	timeout time.Duration
	heard   func() time.Time // The last sign that the tree is current.
	ended   atomic.Pointer[lapse]
}

func unreadEpoch() *epoch {
	e := &epoch{}
	e.ended.Store(&lapse{time.Now(), ErrUnread})
	return e
}

func (e *epoch) end(why error) {
	if e.ended.Load() == nil {
		e.ended.CompareAndSwap(nil, &lapse{e.heard(), why})
	}
}

// Staleness returns for how long the tree may have been missing changes, and
// why. Both are zero while it is fresh.
func (f Freshness) Staleness() (time.Duration, error) {
	stale := f.failure
	if stale == nil {
		stale = f.epoch.ended.Load()
	}
	if stale != nil {
		return max(time.Since(stale.since), 1), stale.err
	}
	// The client notices as much itself, unless the whole process was paused.
	if silence := time.Since(f.epoch.heard()); silence > f.epoch.timeout/3*2 {
		return silence, errSilent
	}
	return 0, nil
}

// SessionTimeout returns that of the session that read the tree, or 0.
func (f Freshness) SessionTimeout() time.Duration { return f.epoch.timeout }

// Detached returns the freshness of a tree that was read once. It is trusted for
// as long as a silent connection would be.
func (f Freshness) Detached() Freshness {
	if _, err := f.Staleness(); err == nil {
		now := time.Now()
		f.epoch = &epoch{timeout: f.epoch.timeout, heard: func() time.Time { return now }}
	}
	return f
}

// Ended returns the freshness of a tree that nobody keeps up any longer.
func (f Freshness) Ended(why error) Freshness {
	age, _ := f.Staleness()
	f.failure = &lapse{time.Now().Add(-age), why}
	return f
}
