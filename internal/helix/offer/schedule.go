package offer

import (
	"context"
	"time"
)

// A Pace is how often the lead is offered, and for how long.
type Pace struct {
	// Interval runs from the end of one offer to the start of the next.
	Interval time.Duration
	// Fair is how long an offer must stand to count as a chance for Java. Its candidates
	// need one event and one request, so this is mostly room for a pause of their JVM.
	Fair time.Duration
	// Longest is how long an offer stands while the leader has nothing else to do.
	Longest time.Duration
	// Respected is how long Strand's other candidates stand back from one offer. After
	// that they take its maker to be stuck.
	Respected time.Duration
}

// Usual is the pace of every controller outside tests. At worst every second offer is a
// fair one, so two intervals must fit in a minute with room to spare.
func Usual() Pace {
	return Pace{
		Interval:  25 * time.Second,
		Fair:      500 * time.Millisecond,
		Longest:   time.Second,
		Respected: 5 * time.Second,
	}
}

type paceKey struct{}

// WithPace returns a context that gives another pace to a controller that is started
// with it. It is for tests, which cannot wait for the usual one.
func WithPace(ctx context.Context, pace Pace) context.Context {
	return context.WithValue(ctx, paceKey{}, pace)
}

// PaceOf returns the pace that [WithPace] has set, or else the usual one.
func PaceOf(ctx context.Context) Pace {
	if pace, set := ctx.Value(paceKey{}).(Pace); set {
		return pace
	}
	return Usual()
}

// A Schedule times the offers of one term. An offer gives way to the leader's work, since a
// fail-over may be waiting. But two in a row never do, or a busy cluster would keep Java out.
// The first offer is due at once, and does not give way.
type Schedule struct {
	Pace
	next        time.Time
	lastWasFair bool
}

// Next returns when the next offer is due. It is zero before the first.
func (s *Schedule) Next() time.Time { return s.next }

// Least returns how long the next offer must stand, whatever work is waiting.
func (s *Schedule) Least() time.Duration {
	if s.lastWasFair {
		return 0
	}
	return s.Fair
}

// Note takes in an offer that ended now. One that was skipped stood for no time.
func (s *Schedule) Note(stood time.Duration, now time.Time) {
	s.lastWasFair = stood >= s.Fair
	s.next = now.Add(s.Interval)
}

// Suspend is for a time in which the cluster does not need Java. The offer that follows
// does not give way, since the change that calls for it would itself count as work.
func (s *Schedule) Suspend() { s.lastWasFair = false }
