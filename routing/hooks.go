package routing

import (
	"cmp"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/core"
)

// Hooks report what a router does. Each is optional, must be quick, and may be
// called from many goroutines. A panic is logged. Planned and Scattered are part of their
// request. The router waits a second for the others, and then goes on without
// it: see [ClusterRouter.Stuck].
type Hooks struct {
	// Planned follows each Route and RouteStages. The error tells a refusal by
	// the gate, which is a [capability.ErrUnmet], from the rest.
	Planned func(cluster string, partial bool, err error)
	// Scattered follows the cluster's share of each Scatter.
	Scattered func(cluster string, partial bool, failedCalls int)
	// Rebuilt follows each build of a table or resource. Several tables are built at a time.
	Rebuilt func(cluster, table string, took time.Duration, err error)
	// Ejected reports that a server was ejected, or is back.
	Ejected func(cluster, instance string, ejected bool)
	// Followed reports true as a router is first started, and false once one that
	// [ClusterRouter.Sibling] made, as a secondary's is, has been closed. Its plans can still
	// be run, so other hooks may name the cluster after that.
	Followed func(cluster string, following bool)
}

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hooks) }
}

// Stuck returns a [helix.ErrStuck] while a hook of the router's or of its client's is blocked,
// and else nil. The router goes on following the cluster meanwhile.
func (r *ClusterRouter) Stuck() error {
	link := (*core.Cluster)(r.spectator.Cluster()).Link()
	return cmp.Or(r.hooks.monitor.Err(), link.Hooks().Err())
}

// hooks calls the application's hooks. A router shares it with its siblings.
type hooks struct {
	all     []Hooks
	log     *zap.Logger
	monitor *callback.Monitor
}

func newHooks(log *zap.Logger, all []Hooks) *hooks {
	return &hooks{all: all, log: log, monitor: callback.NewMonitor(log)}
}

func (h *hooks) planned(cluster string, partial bool, err error) {
	for _, one := range h.all {
		if one.Planned != nil {
			callback.Notify(h.log, "the router's Planned hook", func() { one.Planned(cluster, partial, err) })
		}
	}
}

func (h *hooks) scattered(cluster string, partial bool, failedCalls int) {
	for _, one := range h.all {
		if one.Scattered != nil {
			callback.Notify(h.log, "the router's Scattered hook", func() {
				one.Scattered(cluster, partial, failedCalls)
			})
		}
	}
}

func (h *hooks) rebuilt(cluster, table string, took time.Duration, err error) {
	for _, one := range h.all {
		if one.Rebuilt != nil {
			h.monitor.Hook("the router's Rebuilt hook", func() { one.Rebuilt(cluster, table, took, err) })
		}
	}
}

func (h *hooks) ejected(cluster, instance string, ejected bool) {
	for _, one := range h.all {
		if one.Ejected != nil {
			h.monitor.Hook("the router's Ejected hook", func() { one.Ejected(cluster, instance, ejected) })
		}
	}
}

func (h *hooks) followed(cluster string, following bool) {
	for _, one := range h.all {
		if one.Followed != nil {
			h.monitor.Hook("the router's Followed hook", func() { one.Followed(cluster, following) })
		}
	}
}
