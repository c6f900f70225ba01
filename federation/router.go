package federation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A Router is the [routing.Router] of a primary cluster and its secondaries.
// Beside that interface's errors it returns [ErrSchemaMismatch].
type Router struct {
	*settings
	name    string   // The primary's Helix name.
	places  []string // The primary's.
	primary *routing.ClusterRouter
	source  *source // The primary's.
	log     *zap.Logger

	pool       *pool
	identifier *identifier
	schemas    schemaCache
	roster     atomic.Pointer[roster] // Nil before Start.

	life *lifecycle.Life
	// These are set by a Start that succeeds.
	storedListener *spectator.Listener // It has the stored record, if that is followed.
	ownsPrimary    bool                // Start started the primary's router, so Close closes it.

	mu     sync.Mutex // Held to change the entries, and to publish a roster of them.
	given  []entry
	stored []entry
}

var _ routing.Router = (*Router)(nil)

// New returns a router that adds secondaries to the primary's. Each of them gets
// a router with the primary's options, but for [routing.WithAssignedTables].
func New(primary *routing.ClusterRouter, opts ...Option) (*Router, error) {
	settings, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("new federation: %w", err)
	}
	handle := (*core.Cluster)(primary.Spectator().Cluster())
	own := Remote{Alias: handle.Name(), Cluster: handle.Name(), Connect: handle.Link().Config().Connect}
	log := handle.Log("federation")
	r := &Router{
		settings:   settings,
		name:       own.Alias,
		places:     own.places(),
		primary:    primary,
		source:     newSource(own),
		log:        log,
		identifier: newIdentifier(log),
		life:       lifecycle.New(handle.Link().Outage),
	}
	r.pool = &pool{
		settings:   settings,
		primary:    primary,
		identifier: r.identifier,
		linkEnded:  r.forgetEnded,
		log:        log,
		clientLog:  handle.Codec().Log,
		hookCalls:  callback.NewMonitor(log),
		setupCalls: callback.NewMonitor(log),
		links:      map[linkKey]*link{},
	}
	if err := r.SetRemotes(settings.remotes...); err != nil {
		return nil, fmt.Errorf("new federation: %w", err)
	}
	return r, nil
}

// Start starts the primary's router if it is not running, and returns once that is
// usable and the stored secondaries are known. It waits for none of them: see
// [Router.Wait]. It fails if a secondary given in code is a copy of a cluster that is
// neither given nor stored. A failed Start may be tried again, and one after a success
// does nothing.
func (r *Router) Start(ctx context.Context) error {
	if err := r.life.Start(ctx, r.start); err != nil {
		return fmt.Errorf("start federation: %w", err)
	}
	return nil
}

func (r *Router) start(ctx context.Context) error {
	// There are two listeners so that a change of instances makes no new roster.
	identity := r.primary.Spectator().Listen(identityTopic())
	stored := r.primary.Spectator().Listen(spectator.Property(storedPath))
	if err := r.startPrimary(ctx, identity, stored); err != nil {
		return errors.Join(err, identity.Close(), stored.Close())
	}
	r.pool.reportFollowed(r.name, true)
	r.storedListener = stored
	r.source.cluster = r.primary.Spectator().Cluster()
	r.source.listener = identity
	r.identifier.add(ctx, r.source)
	r.life.Go(func(ctx context.Context) { r.identifier.follow(ctx, r.source) })

	r.update(stored.Snapshot())
	if r.followStored {
		r.life.Go(func(ctx context.Context) {
			for snap := range stored.Watch(ctx) {
				r.update(snap)
			}
		})
	}
	return nil
}

// startPrimary starts the primary's router last, since that cannot be undone.
func (r *Router) startPrimary(ctx context.Context, identity, stored *spectator.Listener) error {
	if err := identity.Start(ctx); err != nil {
		return err
	}
	if r.followStored {
		if err := stored.Start(ctx); err != nil {
			return err
		}
		if err := r.checkGiven(stored.Snapshot()); err != nil {
			return err
		}
	}
	wasRunning := r.primary.View().Status().Status != routing.StatusUnavailable
	if err := r.primary.Start(ctx); err != nil {
		return err
	}
	r.ownsPrimary = !wasRunning
	return nil
}

// Close closes every secondary's connection, and the primary's router if Start
// started it. Plans already made can still be run.
func (r *Router) Close() error { return r.life.Close(r.release) }

func (r *Router) release() error {
	r.pool.close()
	if !r.life.Started() {
		return nil
	}
	err := errors.Join(r.pool.hookCalls.Finish(), r.source.listener.Close(), r.storedListener.Close())
	if r.ownsPrimary {
		err = errors.Join(err, r.primary.Close())
	}
	return err
}

// federates reports whether a request goes to the secondaries too.
func (r *Router) federates(ctx context.Context, req *routing.Request) bool {
	unlessOff := r.byDefault || len(req.Clusters) > 0 || r.attached(ctx) != nil
	return req.Federate.Or(unlessOff)
}
