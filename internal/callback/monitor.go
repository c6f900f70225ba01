package callback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

// ErrStuck reports code of the application's that has not returned in its time.
var ErrStuck = errors.New("stuck")

var errGoexit = errors.New("the callback ended its goroutine with runtime.Goexit")

const (
	// maxNamed is how many stuck calls an error names.
	maxNamed = 3
	// maxStuck is how many calls of one name may be stuck before no more are made. It keeps
	// a loop that tries again from leaving a goroutine behind at each attempt, for ever.
	maxStuck = 100
)

// A Monitor runs one component's callbacks, each on a goroutine of its own, and knows
// which are stuck. Go cannot stop a goroutine, so these are the only ones that may outlive
// their owner. It is safe for concurrent use.
type Monitor struct {
	// Patience is how long a loop waits for a hook. Set it, like OnChange, before any call.
	Patience time.Duration
	// OnChange is called when a call gets stuck, and when such a call returns. It must not wait.
	OnChange func()

	log *zap.Logger

	mu       sync.Mutex
	stuck    []*call             // The oldest is first.
	backlogs map[string]*backlog // By the hook's name.
}

// A call is one run of a callback.
type call struct {
	name string
	done chan struct{}
	err  error // It is set before done is closed.
}

// endsWithin waits for the call, for d at most.
func (c *call) endsWithin(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-c.done:
		return true
	case <-timer.C:
		return false
	}
}

// outlasts waits for the call, for a grace period at most. That is counted in steps, so that
// a pause of the whole process uses up only one of them.
func (c *call) outlasts(grace time.Duration) bool {
	const steps = 10
	for range steps {
		if c.endsWithin(grace / steps) {
			return false
		}
	}
	return true
}

// NewMonitor returns a monitor that logs the calls that go wrong.
func NewMonitor(log *zap.Logger) *Monitor {
	return &Monitor{Patience: hookPatience, OnChange: func() {}, log: log, backlogs: map[string]*backlog{}}
}

// Call is [Run] for a callback that should return once ctx has ended. If it has not a
// grace period later, Call returns an [ErrStuck], and so does [Monitor.Err] until it has.
// F is then still running, so the caller must not read what f writes.
func (m *Monitor) Call(ctx context.Context, grace time.Duration, name string, f func() error) error {
	if m.countStuck(name) >= maxStuck {
		return StuckIn(name)
	}
	c := m.start(name, f)
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
	}
	if c.outlasts(grace) && m.abandon(c) {
		return stuckError([]*call{c})
	}
	return c.err
}

// Err returns an [ErrStuck] that names the calls that are stuck now, or nil.
func (m *Monitor) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return stuckError(m.stuck)
}

func (m *Monitor) countStuck(name string) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.stuck {
		if c.name == name {
			count++
		}
	}
	return count
}

func (m *Monitor) start(name string, f func() error) *call {
	c := &call{name: name, done: make(chan struct{})}
	go func() {
		returned := false
		defer func() {
			if !returned {
				c.err = errGoexit
				m.log.Error("callback ended its goroutine", zap.String("callback", name), zap.Stack("stack"))
			}
			m.finish(c)
		}()
		c.err = Run(m.log, name, f)
		returned = true
	}()
	return c
}

func (m *Monitor) finish(c *call) {
	m.mu.Lock()
	at := slices.Index(m.stuck, c)
	if at >= 0 {
		m.stuck = slices.Delete(m.stuck, at, at+1)
	}
	close(c.done)
	m.mu.Unlock()
	if at >= 0 {
		m.log.Warn("stuck callback returned", zap.String("callback", c.name))
		m.OnChange()
	}
}

// abandon counts a call as stuck. It reports false if the call has just ended.
func (m *Monitor) abandon(c *call) bool {
	m.mu.Lock()
	select {
	case <-c.done:
		m.mu.Unlock()
		return false
	default:
	}
	m.stuck = append(m.stuck, c)
	m.mu.Unlock()
	m.log.Error("callback is stuck", zap.String("callback", c.name))
	m.OnChange()
	return true
}

func stuckError(calls []*call) error {
	var names []string
	for _, c := range calls {
		names = append(names, c.name)
	}
	return StuckIn(names...)
}

// StuckIn returns an [ErrStuck] that gives the first few of some calls' names, or nil if there are none.
func StuckIn(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	shown := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if more := len(names) - maxNamed; more > 0 {
		shown += fmt.Sprintf(", %d more", more)
	}
	return fmt.Errorf("%w in %s", ErrStuck, shown)
}
