package callback

import (
	"context"
	"time"

	"go.uber.org/zap"
)

const (
	// hookPatience is how long a loop waits for a hook. The call is then late.
	hookPatience = time.Second
	// lateGrace is how long a call may be late before it is stuck.
	lateGrace = 4 * time.Second
	// maxPostponed is how many calls of one hook are kept while it is late.
	maxPostponed = 1000
)

// A backlog is what one hook has yet to do. It exists while a call of the hook is late,
// and until the calls that were postponed meanwhile have been made.
type backlog struct {
	late      int      // How many calls are.
	postponed []func() // The oldest is first.
	dropped   int
	cleared   chan struct{}
}

// Notify runs a hook on the goroutine of the request that it reports, and logs its panic.
func Notify(log *zap.Logger, name string, hook func()) { _ = Run(log, name, withoutError(hook)) }

func withoutError(hook func()) func() error {
	return func() error {
		hook()
		return nil
	}
}

// Hook runs a hook for a loop that must go on whatever the hook does. It waits for it, but
// for a second at most. Until that call has returned, the later ones of the same name are
// postponed, so that they keep their order and do not pile up goroutines.
func (m *Monitor) Hook(name string, hook func()) {
	if m.postpone(name, hook) {
		return
	}
	c := m.start(name, withoutError(hook))
	if c.endsWithin(m.Patience) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.backlogs[name]
	if b == nil {
		b = &backlog{cleared: make(chan struct{})}
		m.backlogs[name] = b
	}
	b.late++
	go m.catchUp(b, c)
}

// Quick is [Monitor.Call] for a function that takes no context, and has a hook's time.
func (m *Monitor) Quick(name string, f func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), m.Patience)
	defer cancel()
	return m.Call(ctx, lateGrace, name, f)
}

// postpone reports false if the hook has no backlog. A full one loses its oldest call,
// since the newest says how things stand.
func (m *Monitor) postpone(name string, hook func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.backlogs[name]
	if b == nil {
		return false
	}
	b.postponed = append(b.postponed, hook)
	if len(b.postponed) > maxPostponed {
		b.postponed = b.postponed[1:]
		b.dropped++
	}
	return true
}

// catchUp waits for a late call. If no other is late then, it makes the postponed ones.
func (m *Monitor) catchUp(b *backlog, c *call) {
	for {
		if c.outlasts(lateGrace) {
			m.abandon(c)
			<-c.done
		}
		hook := m.nextPostponed(b, c.name)
		if hook == nil {
			return
		}
		c = m.start(c.name, withoutError(hook))
	}
}

// nextPostponed returns the call to make in place of a late one that has ended, or nil.
func (m *Monitor) nextPostponed(b *backlog, name string) func() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if b.late > 1 {
		b.late--
		return nil
	}
	if len(b.postponed) > 0 {
		next := b.postponed[0]
		b.postponed = b.postponed[1:]
		return next
	}
	if b.dropped > 0 {
		m.log.Warn("calls of a slow hook were dropped", zap.String("callback", name), zap.Int("calls", b.dropped))
	}
	delete(m.backlogs, name)
	close(b.cleared)
	return nil
}

// Finish is for a component's Close. It waits for the hooks that are late, for as long as a
// call may be. It then drops the calls that are still postponed, and returns an [ErrStuck]
// if any callback is left running.
func (m *Monitor) Finish() error {
	ctx, cancel := context.WithTimeout(context.Background(), lateGrace)
	defer cancel()
	for b := m.anyBacklog(); b != nil && ctx.Err() == nil && m.Err() == nil; b = m.anyBacklog() {
		select {
		case <-b.cleared:
		case <-ctx.Done():
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	err := stuckError(m.stuck)
	for name, b := range m.backlogs {
		b.dropped += len(b.postponed)
		b.postponed = nil
		if err == nil {
			err = StuckIn(name)
		}
	}
	return err
}

func (m *Monitor) anyBacklog() *backlog {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.backlogs {
		return b
	}
	return nil
}
