package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/core"
)

// Status describes a participant at one moment.
type Status struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// ZooKeeper describes the participant's own session.
	ZooKeeper helix.Status
	// Joined reports that the instance is live, as far as it knows. It stays
	// true while the session is suspended.
	Joined bool
	// Since is when Joined last changed.
	Since time.Time
	// Joins counts the times that the instance has gone live.
	Joins int
	// Serving reports that the instance is joined, and neither waiting for its
	// replicas under [WithReadiness] nor past the hand-off of [Participant.Leave].
	// It is also false while there is an Unstored, except in a broker: its clients
	// follow its readiness, and one quota would turn them away from all brokers at once.
	Serving bool
	// Unstored is why some replicas' states cannot be stored at present, or nil. Routers
	// and the controller then see those replicas as they were. All other replicas go on as
	// usual, and routers keep using them.
	Unstored error
	// Frozen reports that the controller has frozen the instance.
	Frozen bool
	// Refused counts the messages that were deleted unhandled, as they had no handler
	// or could not be read. Transitions are not among them.
	Refused int
	// Err is why the instance last failed to join, stopped being live, could not store
	// a state or could not act on a message. It is kept after recovery, of which there
	// is none from [ErrKilled]. A refused message replaces no other kind of error.
	//
	// It is also a [helix.ErrStuck] for as long as a callback is stuck, and names that.
	Err error

	// admitted is Serving without regard to Unstored.
	admitted bool
}

// Status returns the present status.
func (p *Participant) Status() Status {
	status, _ := p.board.read()
	return status
}

// Watch yields the present status, then the newest after each change, until ctx
// ends or the participant is closed. A slow reader skips changes and delays
// nobody.
func (p *Participant) Watch(ctx context.Context) iter.Seq[Status] {
	return func(yield func(Status) bool) {
		for ctx.Err() == nil {
			changed, linkChanged := p.board.changes()
			status, last := p.board.read()
			if !yield(status) || last {
				return
			}
			select {
			case <-changed:
			case <-linkChanged:
			case <-ctx.Done():
			}
		}
	}
}

// WaitServing returns once [Status.Serving] is true, or would be but for [Status.Unstored]:
// under [WithReadiness], when the replicas are loaded and routers have been let in. It returns a
// [helix.ErrClosed] if the participant is closed first, and [ErrKilled] if it is killed.
func (p *Participant) WaitServing(ctx context.Context) error {
	for status := range p.Watch(ctx) {
		if status.admitted {
			return nil
		}
		if errors.Is(status.Err, ErrKilled) {
			return fmt.Errorf("wait for %s to serve: %w", p.id, status.Err)
		}
	}
	return fmt.Errorf("wait for %s to serve: %w", p.id, cmp.Or(ctx.Err(), helix.ErrClosed))
}

// A board holds the status, and wakes those who watch it. No part is called under
// its lock.
type board struct {
	monitor *callback.Monitor
	broker  bool // Whether the instance is one.

	mu sync.Mutex
	// status lacks the field ZooKeeper, which is asked of client at each read.
	status Status
	// client is that of the participant's own link, or nil before the first Start.
	client *helix.Client
	// changed is closed by the next update. It is nil while nobody has been given it.
	changed chan struct{}
	closed  bool
}

// newBoard returns a board that also shows which of a monitor's calls are stuck.
func newBoard(monitor *callback.Monitor) *board {
	b := &board{monitor: monitor}
	monitor.OnChange = func() { b.update(func(*Status) {}) }
	return b
}

func (b *board) read() (status Status, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	status = b.status
	status.Err = withStuck(status.Err, b.monitor.Err())
	switch {
	case b.client != nil:
		status.ZooKeeper = b.client.Status()
	case b.closed:
		status.ZooKeeper.Connection = helix.Closed
	default:
		status.ZooKeeper.Connection = helix.Idle
	}
	if status.ZooKeeper.Session == "" { // The link learns of an expiry first.
		status.Joined = false
		status.Serving = false
	}
	status.admitted = status.Serving
	if status.Unstored != nil && !b.broker {
		status.Serving = false
	}
	return status, b.closed
}

// withStuck puts what is stuck now before the last error. Either may be nil.
func withStuck(last, stuck error) error {
	if last == nil || stuck == nil {
		return cmp.Or(stuck, last)
	}
	return fmt.Errorf("%w; last error: %w", stuck, last)
}

func (b *board) update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// follow shows the state of a cluster's link from now on.
func (b *board) follow(own *core.Cluster) {
	b.update(func(*Status) { b.client = (*helix.Cluster)(own).Client() })
}

// changes returns what is closed by the next update, and by the link's next change, which is
// nil before the first Start. Taken before a read, they miss nothing that follows it.
func (b *board) changes() (own, ofLink <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	if b.client == nil {
		return b.changed, nil
	}
	return b.changed, (*core.Client)(b.client).Link().Changed()
}

// Fail shows an error in the status.
func (b *board) Fail(err error) {
	if errors.Is(err, helix.ErrStuck) {
		err = errors.New(err.Error()) // It is kept after the call has returned, and must not fail liveness then.
	}
	b.update(func(s *Status) { s.Err = err })
}

func (b *board) close() { b.update(func(*Status) { b.closed = true }) }
