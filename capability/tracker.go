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
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/spectator"
)

// A Tracker follows the capabilities of one cluster or several. Reading it takes
// no lock. It is safe for concurrent use.
type Tracker struct {
	// listeners has one for each cluster, in the order of the readings.
	listeners []*spectator.Listener
	log       *zap.Logger
	life      *lifecycle.Life

	mu    sync.Mutex // Held to replace state.
	state atomic.Pointer[trackerState]
}

// A trackerState is immutable.
type trackerState struct {
	readings Readings
	replaced chan struct{} // Closed once there is a newer state.
}

// NewTracker returns a tracker of the spectator's cluster, and of any added by
// [WithCluster]. Until it is started every revision is 0.
func NewTracker(s *spectator.Spectator, opts ...TrackerOption) (*Tracker, error) {
	config := newSettings(opts, TrackerOption.configureTracker)
	own := trackedCluster{alias: cmp.Or(config.alias, s.Cluster().Name()), spectator: s}
	first := (*core.Cluster)(s.Cluster())
	t := &Tracker{log: first.Log("capability"), life: lifecycle.New(first.Link().Outage)}
	var readings Readings
	for _, c := range append([]trackedCluster{own}, config.others...) {
		if c.alias == "" || c.spectator == nil {
			return nil, fmt.Errorf("%w: a tracked cluster lacks an alias or a spectator", helix.ErrInvalid)
		}
		if slices.ContainsFunc(readings, func(r *Reading) bool { return r.Cluster() == c.alias }) {
			return nil, fmt.Errorf("%w: two tracked clusters are named %s", helix.ErrInvalid, c.alias)
		}
		aliased := *config
		aliased.alias = c.alias
		listener := c.spectator.Listen(Topic())
		t.listeners = append(t.listeners, listener)
		readings = append(readings, aliased.unread(listener.Snapshot()))
	}
	t.state.Store(&trackerState{readings: readings, replaced: make(chan struct{})})
	return t, nil
}

// Start returns once the first cluster has been read. The others join in the
// background, however long that takes, and minimums are 0 until they have. A failed
// Start may be tried again, and one after a success does nothing.
func (t *Tracker) Start(ctx context.Context) error {
	if err := t.life.Start(ctx, t.start); err != nil {
		return fmt.Errorf("start tracker: %w", err)
	}
	return nil
}

func (t *Tracker) start(ctx context.Context) error {
	if err := t.listeners[0].Start(ctx); err != nil {
		return err
	}
	t.refresh(0)
	for i := range t.listeners {
		t.life.Go(func(ctx context.Context) { t.follow(ctx, i) })
	}
	return nil
}

// follow keeps one cluster's reading up to date until ctx ends.
func (t *Tracker) follow(ctx context.Context, i int) {
	if i > 0 && !t.keepStarting(ctx, t.listeners[i]) {
		return
	}
	for range t.listeners[i].Watch(ctx) {
		t.refresh(i)
	}
}

// keepStarting reports false if ctx ended before the listener could be started.
func (t *Tracker) keepStarting(ctx context.Context, listener *spectator.Listener) bool {
	pace := concur.NewBackoff()
	for attempt := 1; ; attempt++ {
		err := listener.Start(ctx)
		if err == nil {
			return true
		}
		if concur.Sleep(ctx, pace.NextBackOff()) != nil {
			return false
		}
		if attempt == 1 {
			t.log.Warn("cannot read a tracked cluster; trying on", zap.Error(err))
		}
	}
}

func (t *Tracker) refresh(i int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	readings := slices.Clone(t.Readings())
	readings[i] = readings[i].Next(t.listeners[i].Snapshot())
	t.publish(readings)
}

func (t *Tracker) publish(readings Readings) {
	old := t.state.Swap(&trackerState{readings: readings, replaced: make(chan struct{})})
	close(old.replaced)
}

// Close releases every cluster. From then on every revision is 0.
func (t *Tracker) Close() error { return t.life.Close(t.release) }

// release runs once the goroutines are gone, so nothing replaces what it publishes.
func (t *Tracker) release() error {
	var closed Readings
	for _, r := range t.Readings() {
		closed = append(closed, (*Reading)(r.inner().Closed()))
	}
	t.publish(closed)

	var err error
	for _, listener := range t.listeners {
		err = errors.Join(err, listener.Close())
	}
	return err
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
			minimum := readings.Minimum(of, name)
			if minimum != last && !yield(minimum) {
				return
			}
			last = minimum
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
		for ctx.Err() == nil && !t.life.Closed() {
			state := t.state.Load()
			// The timer is set first, so that a lapse during the yield is not missed.
			lapse := nextLapse(state.readings)
			if !yield(state.readings) {
				return
			}
			select {
			case <-state.replaced:
			case <-lapse:
			case <-t.life.Context().Done():
			case <-ctx.Done():
			}
		}
	}
}

// nextLapse returns a channel that fires when a stale reading runs out, if any will.
func nextLapse(readings Readings) <-chan time.Time {
	var remaining []time.Duration
	for _, r := range readings {
		if left, stale := r.inner().LapsesIn(); stale {
			remaining = append(remaining, left)
		}
	}
	if len(remaining) == 0 {
		return nil
	}
	return time.After(slices.Min(remaining))
}
