package spectator

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/watch"
)

// A Spectator is a cache of one cluster, shared by the listeners, trackers and
// routers built on it. It needs no Start or Close of its own: it runs while one
// of them does.
type Spectator struct {
	cluster *core.Cluster
	cache   *watch.Cache[value]
	latest  atomic.Pointer[Snapshot]
	invalid error
}

// An Option configures a [Spectator].
type Option func(*settings)

type settings struct{ recheck time.Duration }

// WithRecheckInterval sets how long the spectator takes to compare all that it
// holds with ZooKeeper, in case an event was lost. The default is five minutes.
func WithRecheckInterval(d time.Duration) Option {
	return func(s *settings) { s.recheck = d }
}

// New returns a spectator of cluster. A bad option is reported when its first
// listener starts.
func New(cluster *helix.Cluster, opts ...Option) *Spectator {
	config := settings{recheck: 5 * time.Minute}
	for _, opt := range opts {
		opt(&config)
	}
	c := (*core.Cluster)(cluster)
	s := &Spectator{cluster: c, invalid: helix.CheckName(c.Name())}
	if config.recheck <= 0 {
		s.invalid = fmt.Errorf("%w: recheck interval %v is not positive", helix.ErrInvalid, config.recheck)
	}
	s.latest.Store(&Snapshot{cluster: c, tree: &tree{}})
	s.cache = watch.New(c.Link(), watch.Policy[value]{
		Root:    c.Root(),
		Decode:  decoder{cluster: c}.decode,
		Abridge: value.abridged,
		Memo:    c.Memo(),
		Order:   order,
		Publish: func(t *tree) { s.latest.Store(s.latest.Load().next(t)) },
		Recheck: config.recheck,
		Log:     c.Log("spectator"),
	})
	return s
}

// Cluster returns the cluster that the spectator follows.
func (s *Spectator) Cluster() *helix.Cluster { return (*helix.Cluster)(s.cluster) }

// Listen returns a listener for topics. It watches nothing until it is started.
func (s *Spectator) Listen(topics ...Topic) *Listener {
	return newListener(s, topics)
}

// Read returns one snapshot of topics, with every write completed before the
// call. Nothing keeps it up, so it turns stale within a session timeout.
func (s *Spectator) Read(ctx context.Context, topics ...Topic) (*Snapshot, error) {
	l := s.Listen(topics...)
	defer l.Close()
	if err := l.Start(ctx); err != nil {
		return nil, err
	}
	snap, err := l.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return snap.with(snap.tree.Detached()), nil
}
