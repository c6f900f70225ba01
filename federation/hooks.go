package federation

import (
	"cmp"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/routing"
)

// Hooks report what a router does. Each is optional, must be quick, and may be
// called from many goroutines. The primary's [routing.Hooks] are also called for
// each secondary, with its alias, and [Router.Clusters] gives the gauges.
//
// A panic is logged. Planned and FailedOver are part of their request. The router waits
// a second for the others, and then goes on without it: see [Router.Stuck].
type Hooks struct {
	// Planned follows each federated Route and RouteStages. The coverage is nil if
	// there is an error, and must not be changed.
	Planned func(coverage *routing.Coverage, err error)
	// Connected follows each attempt to open and read a secondary.
	Connected func(cluster string, err error)
	// FailedOver reports that Scatter is turning from a cluster to its copy.
	FailedOver func(from, to string)
	// Followed reports true for the primary at Start, and for a secondary before its connection
	// is first opened. It reports false once that is closed for good: see [WithIdle]. An alias
	// whose address has changed has two connections for a while, and each is reported.
	Followed func(cluster string, following bool)
}

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hooks) }
}

// Stuck returns a [helix.ErrStuck] while a hook is blocked, and else nil. That may be one of
// the federation's, of the primary's router, or of any cluster's client.
func (r *Router) Stuck() error {
	err := cmp.Or(r.pool.hookCalls.Err(), r.primary.Stuck())
	for _, secondary := range r.pool.routers() {
		err = cmp.Or(err, secondary.Stuck())
	}
	return err
}

func (r *Router) planned(coverage *routing.Coverage, err error) {
	for _, h := range r.hooks {
		if h.Planned != nil {
			callback.Notify(r.log, "the federation's Planned hook", func() { h.Planned(coverage, err) })
		}
	}
}

func (r *Router) failedOver(from, to string) {
	for _, h := range r.hooks {
		if h.FailedOver != nil {
			callback.Notify(r.log, "the federation's FailedOver hook", func() { h.FailedOver(from, to) })
		}
	}
}

func (p *pool) connected(cluster string, err error) {
	for _, h := range p.hooks {
		if h.Connected != nil {
			p.hookCalls.Hook("the federation's Connected hook", func() { h.Connected(cluster, err) })
		}
	}
}

func (p *pool) reportFollowed(cluster string, following bool) {
	for _, h := range p.hooks {
		if h.Followed != nil {
			p.hookCalls.Hook("the federation's Followed hook", func() { h.Followed(cluster, following) })
		}
	}
}
