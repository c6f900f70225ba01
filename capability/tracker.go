package capability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/spectator"
)

// A Tracker follows the capabilities of one cluster or several. Reading it takes
// no lock. It is safe for concurrent use.
type Tracker struct {
	listeners []*spectator.Listener
	log       *zap.Logger
	state     atomic.Pointer[trackerState]
	closed    chan struct{}

	mu      sync.Mutex // Held to replace state, and to start or stop.
	stop    context.CancelFunc
	running sync.WaitGroup
}

type trackerState struct {
	readings Readings
	replaced chan struct{}
}

// NewTracker returns a tracker of the spectator's cluster, and of any added by
// [WithCluster]. Until it is started every revision is 0.
func NewTracker(s *spectator.Spectator, opts ...TrackerOption) (*Tracker, error) {
	config := newSettings(opts, TrackerOption.configureTracker)
	t := &Tracker{log: (*core.Cluster)(s.Cluster()).Log("capability"), closed: make(chan struct{})}
	var readings Readings
	for _, c := range append([]aliased{{cmp.Or(config.alias, s.Cluster().Name()), s}}, config.others...) {
		if c.alias == "" || c.spectator == nil {
			return nil, fmt.Errorf("%w: a tracked cluster lacks an alias or a spectator", helix.ErrInvalid)
		}
		if slices.ContainsFunc(readings, func(r *Reading) bool { return r.Cluster() == c.alias }) {
			return nil, fmt.Errorf("%w: two tracked clusters are named %s", helix.ErrInvalid, c.alias)
		}
		own := *config
		own.alias = c.alias
		l := c.spectator.Listen(topic)
		t.listeners = append(t.listeners, l)
		readings = append(readings, &Reading{settings: &own, snap: l.Snapshot(), unread: helix.ErrNotReady})
	}
	t.state.Store(&trackerState{readings, make(chan struct{})})
	return t, nil
}

// Start returns once the first cluster has been read. The others join in the
// background, however long that takes, and minimums are 0 until they have.
func (t *Tracker) Start(ctx context.Context) error {
	if err := t.listeners[0].Start(ctx); err != nil {
		return err
	}
	t.refresh(0)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stop == nil && !t.isClosed() {
		ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
		for i := range t.listeners {
			t.running.Go(func() { t.follow(ctx, i) })
		}
	}
	return nil
}

func (t *Tracker) follow(ctx context.Context, i int) {
	pace := concur.NewBackoff()
	for logged := false; i > 0; logged = true {
		err := t.listeners[i].Start(ctx)
		if err == nil {
			break
		}
		if concur.Sleep(ctx, pace.NextBackOff()) != nil {
			return
		}
		if !logged {
			t.log.Warn("cannot read a tracked cluster; trying on", zap.Error(err))
		}
	}
	for range t.listeners[i].Watch(ctx) {
		t.refresh(i)
	}
}

func (t *Tracker) refresh(i int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isClosed() {
		readings := slices.Clone(t.Readings())
		readings[i] = readings[i].Next(t.listeners[i].Snapshot())
		t.publish(readings)
	}
}

func (t *Tracker) publish(readings Readings) {
	close(t.state.Swap(&trackerState{readings, make(chan struct{})}).replaced)
}

func (t *Tracker) isClosed() bool {
	select {
	case <-t.closed:
		return true
	default:
		return false
	}
}

// Close releases every cluster. From then on every revision is 0.
func (t *Tracker) Close() error {
	t.mu.Lock()
	if !t.isClosed() {
		close(t.closed)
		var readings Readings
		for _, r := range t.Readings() {
			readings = append(readings, &Reading{settings: r.settings, snap: r.snap, unread: helix.ErrClosed})
		}
		t.publish(readings)
	}
	if t.stop != nil {
		t.stop()
	}
	t.mu.Unlock()

	t.running.Wait()
	for _, l := range t.listeners {
		_ = l.Close() // It cannot fail.
	}
	return nil
}

// Readings returns the newest reading of each cluster, the tracker's own first.
// The caller must not change the slice.
func (t *Tracker) Readings() Readings { return t.state.Load().readings }

// Minimum returns the lowest revision among the instances of a type in all the
// clusters, capped by any hold.
func (t *Tracker) Minimum(of Type, name string) int { return t.Readings().Minimum(of, name) }

// Check is [Readings.Check] on the newest readings.
func (t *Tracker) Check(needs ...Capability) error { return t.Readings().Check(needs...) }

// Watch yields a minimum, and then each new value of it, a drop through
// staleness too. The loop ends with ctx, or when the tracker is closed.
func (t *Tracker) Watch(ctx context.Context, of Type, name string) iter.Seq[int] {
	return func(yield func(int) bool) {
		last := -1
		for readings := range t.changes(ctx) {
			if minimum := readings.Minimum(of, name); minimum != last {
				if last = minimum; !yield(minimum) {
					return
				}
			}
		}
	}
}

// Wait returns once every need is met. If ctx ends first, its error comes with
// an [*UnmetError].
func (t *Tracker) Wait(ctx context.Context, needs ...Capability) error {
	for readings := range t.changes(ctx) {
		if err := readings.Check(needs...); !errors.Is(err, ErrUnmet) {
			return err
		}
	}
	if unmet := t.Check(needs...); unmet != nil {
		return fmt.Errorf("%w: %w", cmp.Or(ctx.Err(), helix.ErrClosed), unmet)
	}
	return nil
}

// changes yields the readings whenever they are replaced, or one of them lapses.
func (t *Tracker) changes(ctx context.Context) iter.Seq[Readings] {
	return func(yield func(Readings) bool) {
		for ctx.Err() == nil && !t.isClosed() {
			state := t.state.Load()
			lapse := nextLapse(state.readings)
			if !yield(state.readings) {
				return
			}
			select {
			case <-state.replaced:
			case <-lapse:
			case <-ctx.Done():
			}
		}
	}
}

// nextLapse returns a channel that fires when a stale reading runs out, if any will.
func nextLapse(readings Readings) <-chan time.Time {
	var remaining []time.Duration
	for _, r := range readings {
		if age := r.snap.Age(); age > 0 && !r.Lapsed() {
			remaining = append(remaining, r.snap.SessionTimeout()-age)
		}
	}
	if len(remaining) == 0 {
		return nil
	}
	return time.After(slices.Min(remaining))
}
