package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A Router is the [routing.Router] of a primary cluster and its secondaries.
// Beside that interface's errors it returns [ErrSchemaMismatch].
type Router struct {
	*settings
	name    string
	places  []string
	primary *routing.ClusterRouter
	pool    *pool
	schemas schemaCache
	roster  atomic.Pointer[roster] // Nil before Start.
	// Listener follows the primary's vital signs and stored record. It is set before the roster.
	listener *spectator.Listener

	life *lifecycle.Life
	// ownsPrimary says that Start started the primary's router, so Close closes it.
	ownsPrimary bool

	mu                   sync.Mutex
	given, storedEntries []entry
}

var _ routing.Router = (*Router)(nil)

// New returns a router that adds secondaries to the primary's. Each of them gets
// a router with the primary's options, but for [routing.WithAssignedTables].
func New(primary *routing.ClusterRouter, opts ...Option) (*Router, error) {
	settings, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("new federation: %w", err)
	}
	cluster := (*core.Cluster)(primary.Spectator().Cluster())
	r := &Router{settings: settings, name: cluster.Name(), primary: primary, life: lifecycle.New(cluster.Link().Outage)}
	r.places = Remote{Cluster: r.name, Connect: cluster.Link().Config().Connect}.places()
	r.pool = &pool{
		settings: settings, primary: primary, links: map[linkKey]*link{},
		log: cluster.Log("federation"), clientLog: cluster.Codec().Log,
	}
	if err := r.SetRemotes(settings.remotes...); err != nil {
		return nil, fmt.Errorf("new federation: %w", err)
	}
	return r, nil
}

// Start starts the primary's router if it is not running, and returns once that is
// usable and the stored secondaries are known. It waits for none of them: see
// [Router.Wait]. A failed Start may be tried again.
func (r *Router) Start(ctx context.Context) error {
	if err := r.life.Start(ctx, r.start); err != nil {
		return fmt.Errorf("start federation: %w", err)
	}
	return nil
}

func (r *Router) start(ctx context.Context) error {
	topics := []spectator.Topic{spectator.Names(vitalSigns)}
	if r.stored {
		topics = append(topics, spectator.Property(storedPath))
	}
	listener := r.primary.Spectator().Listen(topics...)
	if err := listener.Start(ctx); err != nil {
		return err
	}
	r.ownsPrimary = r.primary.View().Status().Status == routing.StatusUnavailable
	if err := r.primary.Start(ctx); err != nil {
		r.ownsPrimary = false
		return errors.Join(err, listener.Close())
	}
	r.listener = listener
	r.update(listener.Snapshot())
	if r.stored {
		r.life.Go(func(ctx context.Context) {
			for snap := range listener.Watch(ctx) {
				r.update(snap)
			}
		})
	}
	return nil
}

func (r *Router) update(snap *spectator.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stored {
		before := r.storedEntries
		r.storedEntries = nextEntries(before, snap)
		for _, e := range r.storedEntries {
			if e.err != nil && !slices.ContainsFunc(before, func(old entry) bool { return old.Alias == e.Alias && old.err != nil }) {
				r.pool.log.Warn("cannot use stored secondary", zap.Error(e.err))
			}
		}
	}
	r.publish()
}

// nextEntries keeps the last entries if the whole record is unreadable. It then
// adds one for the record itself, since that may name secondaries unknown to us.
func nextEntries(last []entry, snap *spectator.Snapshot) []entry {
	var entries []entry
	record, err := snap.Property(storedPath)
	if err == nil {
		entries, err = readEntries(record, snap.Cluster())
	}
	if err == nil || errors.Is(err, helix.ErrNotFound) {
		return entries
	}
	unknown := entry{Remote: Remote{Alias: string(storedPath)}, stored: true, err: err}
	return append(slices.DeleteFunc(slices.Clone(last), func(e entry) bool { return e.Alias == unknown.Alias }), unknown)
}

// Close closes every secondary's connection, and the primary's router if Start
// started it. Plans already made can still be run.
func (r *Router) Close() error { return r.life.Close(r.release) }

func (r *Router) release() error {
	r.pool.close()
	var err error
	if r.listener != nil {
		err = r.listener.Close()
	}
	if r.ownsPrimary {
		err = errors.Join(err, r.primary.Close())
	}
	return err
}

func (r *Router) federates(ctx context.Context, req *routing.Request) bool {
	return req.Federate.Or(r.byDefault || len(req.Clusters) > 0 || r.attached(ctx) != nil)
}

func (r *Router) planned(coverage *routing.Coverage, err error) {
	for _, h := range r.hooks {
		if h.Planned != nil {
			h.Planned(coverage, err)
		}
	}
}
