// Package health remembers how each server has been answering: whether it is
// ejected, and how loaded it is. Reading takes no lock.
package health

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The weight of a new sample in a moving average, as in Pinot.
	sampleWeight = 0.666
	// A hung server behind hedges never fails outright, so this many lost races
	// in a row count as a failure.
	lostRacesLimit = 3
)

// An Outcome is what one call says about its server.
type Outcome int

// The outcomes of a call.
const (
	Abandoned Outcome = iota // It was given up for a reason that is not the server's.
	Answered
	Outrun // A hedge answered first.
	Failed
)

// A Tracker holds the policy for the servers of one cluster.
type Tracker struct {
	first, longest time.Duration
	onChange       func(instance string, ejected bool)
	epoch          time.Time
	ejected        atomic.Int32 // How many servers are.
}

// NewTracker ejects a server for first, and for twice as long after each failed
// probe, up to longest. It ejects none if first is 0.
func NewTracker(first, longest time.Duration, onChange func(instance string, ejected bool)) *Tracker {
	return &Tracker{first: first, longest: longest, onChange: onChange, epoch: time.Now()}
}

// AnyEjected reports whether it is worth asking each server.
func (t *Tracker) AnyEjected() bool { return t.ejected.Load() > 0 }

// Now returns the time in the form that [Server.Avoided] takes.
func (t *Tracker) Now() time.Duration { return time.Since(t.epoch) }

// NewServer returns a healthy server with no history.
func (t *Tracker) NewServer(instance string) *Server { return &Server{tracker: t, instance: instance} }

// A Server is the health of one instance.
type Server struct {
	tracker  *Tracker
	instance string

	// These are written under mu, and read without it.
	avoidUntil      atomic.Int64 // By Tracker.Now. It is the largest value during a probe.
	inFlight        atomic.Int64
	queue, duration average

	mu        sync.Mutex
	backoff   time.Duration // 0 unless ejected.
	lostRaces int           // In a row.
	era       int           // Grows with each ejection and return, to tell calls begun before it.
	retired   bool
}

// Avoided reports whether plans should pass the server over. An ejected server
// that is due a probe is not avoided, since some plan must bring the probe.
func (s *Server) Avoided(now time.Duration) bool { return int64(now) < s.avoidUntil.Load() }

// A Call is one request in flight.
type Call struct {
	server *Server
	start  time.Duration
	era    int
	probe  bool
}

// Begin admits a call to a healthy server, or as the one probe of an ejected
// one. With force it admits any call.
func (s *Server) Begin(force bool) (Call, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := Call{server: s, start: s.tracker.Now(), era: s.era}
	avoided := s.Avoided(call.start)
	if avoided && !force {
		return Call{}, false
	}
	if !avoided && s.backoff > 0 {
		call.probe = true
		s.avoidUntil.Store(math.MaxInt64)
	}
	inFlight := s.inFlight.Add(1)
	s.queue.add(float64(inFlight))
	return call, true
}

// End records how a call went. The zero Call records nothing.
func (c Call) End(outcome Outcome) {
	s := c.server
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight.Add(-1)
	now := s.tracker.Now()
	if outcome == Answered || outcome == Outrun {
		s.duration.add(float64(now - c.start))
	}
	if c.era != s.era || s.retired {
		return
	}
	if outcome == Outrun {
		s.lostRaces++
		if c.probe || s.lostRaces >= lostRacesLimit {
			outcome = Failed
		}
	}
	// A call that was forced on an ejected server does not lengthen its ejection.
	forced := s.backoff > 0 && !c.probe
	switch {
	case outcome == Answered:
		s.restore()
	case outcome == Failed && !forced:
		s.eject(now)
	case c.probe: // It told nothing, so the next call may probe.
		s.avoidUntil.Store(int64(now))
	}
}

// Retire ends the server's record, once the instance has restarted or left.
func (s *Server) Retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restore()
	s.retired = true
}

func (s *Server) eject(now time.Duration) {
	t := s.tracker
	if t.first == 0 {
		return
	}
	if s.backoff == 0 {
		t.ejected.Add(1)
		t.onChange(s.instance, true)
	}
	s.era++
	s.backoff = min(max(t.first, 2*s.backoff), t.longest)
	s.avoidUntil.Store(int64(now + s.backoff))
}

func (s *Server) restore() {
	s.lostRaces = 0
	if s.backoff == 0 {
		return
	}
	s.era++
	s.backoff = 0
	s.avoidUntil.Store(0)
	s.tracker.ejected.Add(-1)
	s.tracker.onChange(s.instance, false)
}

// InFlight returns the number of calls that have begun and not ended.
func (s *Server) InFlight() float64 { return float64(s.inFlight.Load()) }

// Latency returns the moving average of answers' durations, 0 before the first.
func (s *Server) Latency() float64 { return s.duration.value() }

// Hybrid returns Pinot's score that weighs latency by the cube of the queue.
func (s *Server) Hybrid() float64 {
	queue := s.InFlight() + s.queue.value()
	return queue * queue * queue * s.Latency()
}

// An average has one writer at a time and any number of readers.
type average struct{ bits atomic.Uint64 }

func (a *average) value() float64 { return math.Float64frombits(a.bits.Load()) }

func (a *average) add(sample float64) {
	if old := a.value(); old != 0 {
		sample = sampleWeight*sample + (1-sampleWeight)*old
	}
	a.bits.Store(math.Float64bits(sample))
}
