package participant

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Lease is the assurance that no other instance has been promoted to an
// exclusive state, such as MASTER or LEADER, in which this one holds a replica.
//
// It ends half a session timeout after ZooKeeper's quorum was last asked and
// answered, well before the session could expire. It also ends before any
// transition of the replica starts, on Close, and as soon as the participant
// hears that its live node was deleted. A lease that has ended stays so; if the
// session survives, [Participant.Lease] gives a new one. The zero Lease has
// ended.
type Lease struct {
	ctx    context.Context
	revoke context.CancelFunc
	period *period
	token  int64
}

// Lease returns the lease on a partition, and whether it is valid. It does no
// I/O and allocates nothing, so call it for each request.
func (p *Participant) Lease(resource, partition string) (Lease, bool) {
	t := p.term.Load()
	if t == nil {
		return Lease{}, false
	}
	t.leases.mu.RLock()
	lease := t.leases.held[key{resource, partition}]
	t.leases.mu.RUnlock()
	return lease, lease.Valid()
}

// Valid reports whether the lease still holds. It reads the clock, so it is right
// even just after the process was paused.
func (l Lease) Valid() bool { return l.period != nil && l.ctx.Err() == nil && l.period.current() }

// Done is closed when the lease ends. After a pause it can lag behind
// [Lease.Valid].
func (l Lease) Done() <-chan struct{} {
	if l.period == nil {
		ended := make(chan struct{})
		close(ended)
		return ended
	}
	return l.ctx.Done()
}

// Token returns the fencing token. Each promotion of a partition's replica, on
// any instance, has a greater one than the last, for as long as the ZooKeeper
// ensemble keeps its history. Storage that refuses tokens below the greatest it
// has seen is safe even from a holder that paused after checking its lease.
func (l Lease) Token() int64 { return l.token }

// A period is an unbroken run of renewals.
type period struct {
	ctx    context.Context
	lapse  context.CancelFunc
	began  time.Time
	length atomic.Int64
	timer  *time.Timer
}

func (p *period) current() bool {
	return p.ctx.Err() == nil && time.Since(p.began) < time.Duration(p.length.Load())
}

// leases are a term's leases. One renewal serves them all.
type leases struct {
	ctx   context.Context
	span  time.Duration
	renew concur.Signal

	mu         sync.RWMutex
	held       map[key]Lease
	promotions int
	period     *period
	renewed    chan struct{}
}

func newLeases(ctx context.Context, span time.Duration, renew concur.Signal) *leases {
	l := &leases{ctx: ctx, span: span, renew: renew, held: map[key]Lease{}, renewed: make(chan struct{})}
	l.begin(time.Now())
	l.period.lapse()
	return l
}

func (l *leases) begin(at time.Time) {
	l.period = &period{began: at}
	l.period.ctx, l.period.lapse = context.WithCancel(l.ctx)
	l.period.timer = time.AfterFunc(time.Until(at.Add(l.span)), l.period.lapse)
	for k, old := range l.held {
		l.issue(k, old.token)
	}
}

func (l *leases) issue(k key, token int64) {
	lease := Lease{period: l.period, token: token}
	lease.ctx, lease.revoke = context.WithCancel(l.period.ctx)
	l.held[k] = lease
}

// extend takes note of a successful check that was sent at the given time.
func (l *leases) extend(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.period.current() || !l.period.timer.Stop() {
		l.period.lapse()
		l.begin(sent)
	}
	until := sent.Add(l.span)
	l.period.length.Store(int64(until.Sub(l.period.began)))
	l.period.timer.Reset(time.Until(until))
	close(l.renewed)
	l.renewed = make(chan struct{})
}

func (l *leases) grant(k key, token int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.want()
	l.issue(k, token)
}

// revoke ends a lease, and reports whether there was one.
func (l *leases) revoke(k key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	lease, ok := l.held[k]
	if ok {
		lease.revoke()
		delete(l.held, k)
	}
	return ok
}

// want starts the renewals if they have stopped. The caller holds l.mu.
func (l *leases) want() {
	if len(l.held)+l.promotions == 0 {
		l.renew.Fire()
	}
}

func (l *leases) wanted() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.held)+l.promotions > 0
}

// expect keeps renewals going during a promotion, until done is called. It waits
// for the first, so that a replica has its lease by the time it is reported.
func (l *leases) expect(ctx context.Context) (done func()) {
	l.mu.Lock()
	l.want()
	l.promotions++
	current, renewed := l.period.current(), l.renewed
	l.mu.Unlock()
	if !current {
		select {
		case <-renewed:
		case <-ctx.Done():
		}
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.promotions--
	}
}

// guard ends the term if the live node is no longer ours, and renews the leases
// while there are any.
func (t *term) guard() {
	for t.ctx.Err() == nil {
		var due <-chan time.Time
		renewing := t.leases.wanted()
		if renewing {
			due = time.After(t.session.Timeout() / 6)
		}
		t.persist("check the live node", func() error { return t.checkLive(renewing) })
		select {
		case <-due:
		case <-t.live.changed:
		case <-t.ctx.Done():
		}
	}
}

func (t *term) checkLive(renew bool) error {
	sent := time.Now()
	if renew {
		// A server cut off from its leader still answers pings and reads. Only a
		// transaction proves that the quorum knows the session.
		_, err := t.session.Multi(t.ctx, zkconn.CheckOp(t.live.path, zkconn.AnyVersion))
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return err
		}
	}
	stat, err := t.session.StatW(t.ctx, t.live.path)
	switch {
	case err != nil && !errors.Is(err, helix.ErrNotFound):
		return err
	case stat.Owner != t.session.ID():
		return errEvicted
	}
	t.live.read.Store(lastChange(stat))
	if renew {
		t.leases.extend(sent)
	}
	return nil
}
