package routing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/spectator"
)

// A ClusterRouter is the [Router] of one cluster. It is safe for concurrent use.
type ClusterRouter struct {
	name      string
	secondary bool // It was made by Sibling.
	spectator *spectator.Spectator
	settings  *settings
	hooks     *hooks
	member    *Member // How its own plans show the cluster.
	health    *health.Tracker
	auditor   auditor
	log       *zap.Logger
	life      *lifecycle.Life

	// followed is what the Followed hooks were last told, by Start or Close.
	followed bool

	// state is never nil. It has one writer at a time: Start, then the loop, then Close.
	state     atomic.Pointer[state]
	laterGate atomic.Pointer[laterGate]
	// wake has the loop make a new state.
	wake concur.Signal

	mu       sync.Mutex
	demands  demands
	assigned pmap.Map[bool] // The tables that are ONLINE on this broker.
}

var _ Router = (*ClusterRouter)(nil)

// demands are what callers have asked for since the last state.
type demands struct {
	wanted   map[key]bool
	assigned *pmap.Map[bool] // Nil unless it changed.
	syncs    []chan struct{} // Each is closed once plans reflect the next snapshot.
}

// New returns a router on a spectator, whose watches it shares with the
// spectator's other users.
func New(s *spectator.Spectator, opts ...Option) (*ClusterRouter, error) {
	settings, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("new router: %w", err)
	}
	name := s.Cluster().Name()
	log := (*core.Cluster)(s.Cluster()).Log("routing")
	hooks := newHooks(log, settings.hooks)
	r := &ClusterRouter{
		name:      name,
		spectator: s,
		settings:  settings,
		hooks:     hooks,
		member:    &Member{Name: name, hooks: hooks},
		auditor:   auditor{cluster: s.Cluster(), log: log, pause: auditPause},
		log:       log,
		life:      lifecycle.New((*core.Cluster)(s.Cluster()).Link().Outage),
		wake:      concur.NewSignal(),
	}
	r.health = health.NewTracker(settings.firstEjection, settings.longestEjection, r.reportEjection)
	unstarted := &state{
		down:     fmt.Errorf("%w: the router has not started", helix.ErrNotReady),
		replaced: make(chan struct{}),
	}
	if settings.assignedOnly {
		unstarted.assigned = &pmap.Map[bool]{}
	}
	r.state.Store(unstarted)
	return r, nil
}

func (r *ClusterRouter) reportEjection(instance string, ejected bool) {
	if ejected {
		r.log.Warn("server ejected", zap.String("instance", instance))
	} else {
		r.log.Info("server is back", zap.String("instance", instance))
	}
	r.hooks.ejected(r.name, instance, ejected)
}

func (r *ClusterRouter) reportFollowed(following bool) {
	r.followed = following
	r.hooks.followed(r.name, following)
}

// Spectator returns the spectator that the router is built on.
func (r *ClusterRouter) Spectator() *spectator.Spectator { return r.spectator }

// Start returns once the cluster's instances and table names are read, and the
// tables of [WithTables] are built. It fails with [helix.ErrNoCluster] if the
// cluster does not exist, or is being restored. A failed Start may be tried again.
func (r *ClusterRouter) Start(ctx context.Context) error {
	if err := r.life.Start(ctx, r.start); err != nil {
		return fmt.Errorf("start router: %w", err)
	}
	return nil
}

func (r *ClusterRouter) start(ctx context.Context) error {
	if !r.followed {
		r.reportFollowed(true)
	}
	listener := r.spectator.Listen(routerTopic())
	u := newUpdater(r, listener)
	first, err := u.first(ctx, r.state.Load())
	if err != nil {
		u.close()
		return err
	}
	r.publish(first)
	r.life.Go(func(ctx context.Context) { r.follow(ctx, listener, first.gate) })
	r.life.Go(func(ctx context.Context) { r.run(ctx, u) })
	r.life.Go(func(ctx context.Context) { r.auditor.run(ctx, r.state.Load) })
	return nil
}

// follow wakes the loop for each snapshot. It reads each one's capabilities
// itself, so that the gate can close while the loop is busy.
func (r *ClusterRouter) follow(ctx context.Context, listener *spectator.Listener, gate *capability.Reading) {
	for snap := range listener.Watch(ctx) {
		r.wake.Fire()
		gate = gate.Next(snap)
		r.laterGate.Store(&laterGate{revision: snap.Revision(), reading: gate})
	}
}

// A pendingSync is a call of Sync that waits for the jobs of a round, and of all before it.
type pendingSync struct {
	round uint64
	done  chan struct{}
}

// run is the loop that publishes each state after the first.
func (r *ClusterRouter) run(ctx context.Context, u *updater) {
	defer u.close()
	var syncs []pendingSync // In the order of their rounds.
	for {
		var finished *job
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case finished = <-u.finished:
		case <-u.alarm():
		}
		// The demands come first, so that the snapshot is as new as any Sync among them needs.
		d := r.takeDemands()
		snap := u.listener.Snapshot()
		s := u.next(r.state.Load(), snap, d, finished, time.Now())
		r.publish(s)
		u.dispatch(s)

		for _, done := range d.syncs {
			syncs = append(syncs, pendingSync{round: u.round.number, done: done})
		}
		for len(syncs) > 0 && syncs[0].round < u.schedule.oldest().number {
			close(syncs[0].done)
			syncs = syncs[1:]
		}
	}
}

func (r *ClusterRouter) takeDemands() demands {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.demands
	r.demands = demands{}
	return d
}

func (r *ClusterRouter) publish(s *state) {
	old := r.state.Swap(s)
	close(old.replaced)
}

// Close stops following the cluster. Plans already made can still be run, and
// for one session timeout their retries can still pass the gate.
func (r *ClusterRouter) Close() error { return r.life.Close(r.release) }

func (r *ClusterRouter) release() error {
	r.publishClosed()
	if !r.secondary { // A sibling only borrows the hooks.
		return r.hooks.monitor.Finish()
	}
	if r.followed {
		r.reportFollowed(false)
	}
	return nil
}

func (r *ClusterRouter) publishClosed() {
	last := *r.state.Load()
	last.down = helix.ErrClosed
	last.replaced = make(chan struct{})
	if last.listener != nil {
		// A closed listener's snapshot ages, even if its spectator goes on.
		last.gate = last.gate.Next(last.listener.Snapshot())
		r.laterGate.Store(&laterGate{revision: math.MaxUint64, reading: last.gate})
	}
	r.publish(&last)
}

// want has the loop watch and build some entries.
func (r *ClusterRouter) want(keys []key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.demands.wanted == nil {
		r.demands.wanted = map[key]bool{}
	}
	for _, k := range keys {
		r.demands.wanted[k] = true
	}
	r.wake.Fire()
}

// Sync returns once plans reflect every write that ZooKeeper completed before
// the call.
func (r *ClusterRouter) Sync(ctx context.Context) error {
	s := r.state.Load()
	if s.down != nil && !errors.Is(s.down, errRestoring) { // A restore may have ended since.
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
		if down := r.state.Load().down; down != nil {
			return fmt.Errorf("sync router: %w", down)
		}
		return nil
	case <-r.life.Context().Done():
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
		if !req.DescribeOnly {
			v.planned(nil, err)
		}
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

// viewFor returns a view in which the requests' tables are built. It refuses a
// request for another cluster, lest this one's rows pass for that one's.
func (r *ClusterRouter) viewFor(ctx context.Context, requests ...Request) (View, error) {
	v := r.View()
	for _, name := range requests[0].Clusters {
		if name != r.name {
			err := fmt.Errorf("%w: the request names cluster %.256q, and is not federated", helix.ErrInvalid, name)
			return v, v.routeError(requests[0].Table, err)
		}
	}
	return v.Load(ctx, requests...)
}
