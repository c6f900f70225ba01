// Package lease keeps the leases of one session. It does no I/O: it is told until
// when the session is sure to last, and reads the clock for the rest.
package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/participant/internal/replica"
)

// A Lease is one replica's lease within one period. Once it has ended it stays so.
// The zero Lease has ended.
type Lease struct {
	ctx    context.Context // Ends with the period, or by revoke.
	revoke context.CancelFunc
	period *period
	token  int64
}

// Valid reports whether the lease still holds. It reads the clock, since after a
// pause of the process the period's timer has yet to run.
func (l Lease) Valid() bool {
	return l.period != nil && l.ctx.Err() == nil && l.period.current()
}

// Done is closed when the lease ends.
func (l Lease) Done() <-chan struct{} {
	if l.period == nil {
		ended := make(chan struct{})
		close(ended)
		return ended
	}
	return l.ctx.Done()
}

// Token returns the fencing token that the lease was granted with.
func (l Lease) Token() int64 { return l.token }

// A period is an unbroken run of renewals.
type period struct {
	ctx   context.Context
	lapse context.CancelFunc
	began time.Time
	// length is how long after began the period ends, unless it is renewed. It is a
	// duration so that it can be read without a lock and stay on the monotonic clock.
	length atomic.Int64
	// timer calls lapse when length has passed.
	timer *time.Timer
}

func (p *period) current() bool {
	return p.ctx.Err() == nil && time.Since(p.began) < time.Duration(p.length.Load())
}

// A Table is the leases of one session. One renewal serves them all.
//
// A grant lasts until it is revoked, but its lease is valid only within a period.
// When renewals resume after a lapse, each grant gets a new lease with its old token.
//
// Nothing else is locked or called under its lock.
type Table struct {
	ctx context.Context
	// needed is fired when renewals become wanted.
	needed concur.Signal

	mu sync.RWMutex
	// period is the newest period, which may have lapsed. It is never nil.
	period *period
	// granted holds a lease of that period for each grant.
	granted map[replica.Key]Lease
	// promotions counts the transitions that are running toward a grant.
	promotions int
	// renewed is closed and replaced by each renewal.
	renewed chan struct{}
}

// NewTable returns a table in which no lease is valid before the first renewal, nor
// once ctx has ended.
func NewTable(ctx context.Context) *Table {
	t := &Table{
		ctx:     ctx,
		needed:  concur.NewSignal(),
		granted: map[replica.Key]Lease{},
		renewed: make(chan struct{}),
	}
	t.beginPeriod(time.Now())
	t.period.lapse()
	return t
}

// Get returns a replica's lease, or the zero Lease if it has no grant.
func (t *Table) Get(key replica.Key) Lease {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.granted[key]
}

// Grant gives a lease to a replica that has none.
func (t *Table) Grant(key replica.Key, token int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.startRenewals()
	t.issue(key, token)
}

// Revoke ends a replica's grant, and reports whether it had one.
func (t *Table) Revoke(key replica.Key) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	lease, granted := t.granted[key]
	if granted {
		lease.revoke()
		delete(t.granted, key)
	}
	return granted
}

// BeginPromotion keeps renewals going until [Table.EndPromotion]. If they have
// lapsed it waits for the next, or for ctx to end, so that a promoted replica has
// a valid lease by the time that it is reported.
func (t *Table) BeginPromotion(ctx context.Context) {
	t.mu.Lock()
	t.startRenewals()
	t.promotions++
	current := t.period.current()
	renewed := t.renewed
	t.mu.Unlock()

	if current {
		return
	}
	select {
	case <-renewed:
	case <-ctx.Done():
	}
}

// EndPromotion follows each [Table.BeginPromotion], after the grant if there is one.
func (t *Table) EndPromotion() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.promotions--
}

// WantsRenewals reports whether any replica has a grant or is being promoted. A
// renewal is a transaction, so an instance without either sends none.
func (t *Table) WantsRenewals() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return !t.idle()
}

// RenewalNeeded yields a value when [Table.WantsRenewals] has turned true.
func (t *Table) RenewalNeeded() <-chan struct{} { return t.needed }

// Renew has the leases hold until a time. One that has passed renews nothing, and
// leaves promotions waiting.
func (t *Table) Renew(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Until(until) <= 0 {
		return
	}
	inTime := t.holdPeriod()
	if !inTime {
		t.period.lapse()
		t.beginPeriod(until)
	}
	t.period.length.Store(int64(until.Sub(t.period.began)))
	t.period.timer.Reset(time.Until(until))

	close(t.renewed)
	t.renewed = make(chan struct{})
}

// The methods below are called with the lock held.

func (t *Table) idle() bool { return len(t.granted) == 0 && t.promotions == 0 }

// startRenewals comes before a change that ends idleness.
func (t *Table) startRenewals() {
	if t.idle() {
		t.needed.Fire()
	}
}

// holdPeriod stops the period's timer so that it can be extended. It reports false
// if that comes too late: someone may have seen a lease end, and it must stay so.
func (t *Table) holdPeriod() bool {
	if !t.period.current() {
		return false
	}
	return t.period.timer.Stop()
}

// beginPeriod starts a period whose length is yet to be set, and gives each grant a lease in it.
func (t *Table) beginPeriod(until time.Time) {
	ctx, lapse := context.WithCancel(t.ctx)
	t.period = &period{
		ctx:   ctx,
		lapse: lapse,
		began: time.Now(),
		timer: time.AfterFunc(time.Until(until), lapse),
	}
	for key, old := range t.granted {
		t.issue(key, old.token)
	}
}

func (t *Table) issue(key replica.Key, token int64) {
	ctx, revoke := context.WithCancel(t.period.ctx)
	t.granted[key] = Lease{ctx: ctx, revoke: revoke, period: t.period, token: token}
}
