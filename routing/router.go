package routing

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/spectator"
)

// A ClusterRouter is the [Router] of one cluster. It is safe for concurrent use.
type ClusterRouter struct {
	name      string
	spectator *spectator.Spectator
	settings  *settings
	member    *Member
	health    *health.Tracker
	log       *zap.Logger

	state     atomic.Pointer[state]
	laterGate atomic.Pointer[laterGate]
	wake      concur.Signal
	life      context.Context
	end       context.CancelFunc

	mu       sync.Mutex
	running  bool
	loops    sync.WaitGroup
	demands  demands
	assigned map[string]bool
}

var _ Router = (*ClusterRouter)(nil)

// demands are what callers have asked for since the last state.
type demands struct {
	wanted   map[key]bool
	assigned map[string]bool // Nil unless it changed.
	syncs    []chan struct{} // Closed once the next state is published.
}

// New returns a router on a spectator, whose watches it shares with the
// spectator's other users.
func New(s *spectator.Spectator, opts ...Option) (*ClusterRouter, error) {
	settings, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("new router: %w", err)
	}
	r := &ClusterRouter{
		name: s.Cluster().Name(), spectator: s, settings: settings,
		log: (*core.Cluster)(s.Cluster()).Log("routing"), wake: concur.NewSignal(), assigned: map[string]bool{},
	}
	r.member = &Member{Name: r.name, hooks: settings.hooks}
	r.health = health.NewTracker(settings.ejection, settings.longEjection, r.reportEjection)
	r.life, r.end = context.WithCancel(context.Background())
	first := &state{down: fmt.Errorf("%w: the router has not started", helix.ErrNotReady), replaced: make(chan struct{})}
	if settings.assignedOnly {
		first.assigned = map[string]bool{}
	}
	r.state.Store(first)
	return r, nil
}

func (r *ClusterRouter) reportEjection(instance string, ejected bool) {
	if ejected {
		r.log.Warn("server ejected", zap.String("instance", instance))
	} else {
		r.log.Info("server is back", zap.String("instance", instance))
	}
	for _, h := range r.settings.hooks {
		if h.Ejected != nil {
			h.Ejected(r.name, instance, ejected)
		}
	}
}

// Spectator returns the spectator that the router is built on.
func (r *ClusterRouter) Spectator() *spectator.Spectator { return r.spectator }

// Start returns once the cluster's instances and table names are read, and the
// tables of [WithTables] are built. It fails with [helix.ErrNoCluster] if the
// cluster does not exist. A failed Start may be tried again.
func (r *ClusterRouter) Start(ctx context.Context) error {
	if r.state.Load().down == nil {
		return nil
	}
	ctx, cancel := concur.Within(ctx, r.life)
	defer cancel()
	if !r.enter() {
		return fmt.Errorf("start router: %w", helix.ErrClosed)
	}
	defer r.loops.Done()

	u := newUpdater(r, r.spectator.Listen(routerTopic()))
	first, err := u.first(ctx, r.state.Load())
	if err == nil && r.launch(u, first) {
		return nil
	}
	u.listener.Close()
	if r.life.Err() != nil {
		err = helix.ErrClosed
	}
	if err != nil {
		return fmt.Errorf("start router: %w", err)
	}
	return nil
}

// enter counts a Start among the goroutines that Close waits for.
func (r *ClusterRouter) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return false
	}
	r.loops.Add(1)
	return true
}

// launch reports false if the router is closed, or another Start came first.
func (r *ClusterRouter) launch(u *updater, first *state) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running || r.life.Err() != nil {
		return false
	}
	r.running = true
	r.publish(first)
	r.loops.Go(func() {
		gate := first.gate
		for snap := range u.listener.Watch(r.life) {
			r.wake.Fire()
			gate = gate.Next(snap)
			r.laterGate.Store(&laterGate{snap.Revision(), gate})
		}
	})
	r.loops.Go(func() { r.run(u) })
	return true
}

func (r *ClusterRouter) run(u *updater) {
	defer u.listener.Close()
	for {
		select {
		case <-r.life.Done():
			return
		case <-r.wake:
		case <-u.alarm():
		}
		r.mu.Lock()
		d := r.demands
		r.demands = demands{}
		r.mu.Unlock()
		r.publish(u.next(r.state.Load(), u.listener.Snapshot(), d, time.Now()))
		for _, done := range d.syncs {
			close(done)
		}
	}
}

func (r *ClusterRouter) publish(s *state) { close(r.state.Swap(s).replaced) }

// Close stops following the cluster. Plans already made can still be run, and
// for one session timeout their retries can still pass the gate.
func (r *ClusterRouter) Close() error {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.loops.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	last := *r.state.Load()
	last.down, last.replaced = helix.ErrClosed, make(chan struct{})
	if last.listener != nil {
		// A closed listener's snapshot ages, even if its spectator goes on.
		last.gate = last.gate.Next(last.listener.Snapshot())
		r.laterGate.Store(&laterGate{math.MaxUint64, last.gate})
	}
	r.publish(&last)
	return nil
}

func (r *ClusterRouter) want(keys []key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range keys {
		if r.demands.wanted == nil {
			r.demands.wanted = map[key]bool{}
		}
		r.demands.wanted[k] = true
	}
	r.wake.Fire()
}

// Sync returns once plans reflect every write that ZooKeeper completed before
// the call.
func (r *ClusterRouter) Sync(ctx context.Context) error {
	s := r.state.Load()
	if s.down != nil {
		return fmt.Errorf("sync router: %w", s.down)
	}
	if _, err := s.listener.Sync(ctx); err != nil {
		return err
	}
	done := make(chan struct{})
	r.mu.Lock()
	r.demands.syncs = append(r.demands.syncs, done)
	r.mu.Unlock()
	r.wake.Fire()
	select {
	case <-done:
		return nil
	case <-r.life.Done():
		return fmt.Errorf("sync router: %w", helix.ErrClosed)
	case <-ctx.Done():
		return fmt.Errorf("sync router: %w", context.Cause(ctx))
	}
}

// Route implements [Router]. Once a table is built it takes no lock and does no
// I/O, so ctx bounds only the first request for each table.
func (r *ClusterRouter) Route(ctx context.Context, req Request) (*Plan, error) {
	v, err := r.viewFor(ctx, req)
	if err != nil {
		v.planned(nil, err)
		return nil, err
	}
	return v.Route(req)
}

// RouteStages implements [Router].
func (r *ClusterRouter) RouteStages(ctx context.Context, req StageRequest) (*StagePlan, error) {
	v, err := r.viewFor(ctx, req.Requests()...)
	if err != nil {
		v.planned(nil, err)
		return nil, err
	}
	return v.RouteStages(req)
}

// Explain implements [Router].
func (r *ClusterRouter) Explain(ctx context.Context, req Request) (*Explanation, error) {
	v, err := r.viewFor(ctx, req)
	if err != nil {
		return nil, err
	}
	return v.Explain(req)
}

// viewFor keeps this cluster's rows from passing for those of another.
func (r *ClusterRouter) viewFor(ctx context.Context, requests ...Request) (View, error) {
	v := r.View()
	for _, name := range requests[0].Clusters {
		if name != r.name {
			return v, v.blame(requests[0].Table, fmt.Errorf("%w: the request names cluster %.256q, and is not federated", helix.ErrInvalid, name))
		}
	}
	return v.Load(ctx, requests...)
}
