package statuspage

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// An Option configures a [Page].
type Option func(*settings)

type settings struct {
	gate       []capability.Option
	router     routing.Router
	federation *federation.Router
	hosts      httpguard.Hosts
}

// WithRouter has the service's own router explain routes, so that its settings
// and ejections show. The caller starts and closes it. By default the page has a
// router of its own, which follows a table from when it is first asked about.
func WithRouter(r routing.Router) Option { return func(s *settings) { s.router = r } }

// WithFederation adds a federation's secondaries, as they come and go, and has it
// explain routes. The page's spectator must be that of its primary. The caller
// starts and closes it.
func WithFederation(f *federation.Router) Option {
	return func(s *settings) {
		if f != nil {
			s.federation = f
			s.router = f
		}
	}
}

// WithGate sets how capabilities are read. Give it what [routing.WithGate] has.
func WithGate(opts ...capability.Option) Option {
	return func(s *settings) { s.gate = append(s.gate, opts...) }
}

// WithHosts adds to the names by which the page may be called, beside "localhost" and IP
// addresses. Any other gets status 403: see [httpguard.Hosts]. Give [httpguard.AnyHost] only
// where a login or a proxy keeps other sites' pages out.
func WithHosts(names ...string) Option {
	return func(s *settings) { s.hosts = append(s.hosts, names...) }
}

// A Page is the status page's handler. It is safe for concurrent use.
type Page struct {
	settings
	spectator *spectator.Spectator
	life      *lifecycle.Life
	handler   http.Handler
	// queues has one for each of [views], so that a flood of one leaves the others working.
	queues map[string]*httpguard.Queue

	// ownRouter is the router that Start made for want of one in the settings, or nil.
	ownRouter *routing.ClusterRouter
	// clusters has the primary first, and is nil unless the page is running. Start
	// stores it after the router, so whoever finds clusters may use the router.
	clusters atomic.Pointer[[]*cluster]
}

// New returns the page of a spectator's cluster. It starts nothing.
func New(s *spectator.Spectator, opts ...Option) (*Page, error) {
	if s == nil {
		return nil, fmt.Errorf("new status page: %w: the spectator is nil", helix.ErrInvalid)
	}
	link := (*core.Cluster)(s.Cluster()).Link()
	p := &Page{spectator: s, life: lifecycle.New(link.Outage)}
	for _, opt := range opts {
		opt(&p.settings)
	}
	if err := p.hosts.Check(); err != nil {
		return nil, fmt.Errorf("new status page: %w: %w", helix.ErrInvalid, err)
	}
	p.handler = httpguard.Limits{}.Protect(p.hosts.Protect(http.HandlerFunc(p.serve)))
	p.queues = map[string]*httpguard.Queue{}
	for view := range views {
		p.queues[view] = httpguard.NewQueue(viewsAtOnce)
	}
	return p, nil
}

// Start returns once the primary cluster has been read, or fails as
// [spectator.Listener.Start] does. Until then the page answers with status 503. A
// failed Start leaves nothing behind, and may be tried again.
func (p *Page) Start(ctx context.Context) error {
	if err := p.life.Start(ctx, p.start); err != nil {
		return fmt.Errorf("start status page: %w", err)
	}
	return nil
}

func (p *Page) start(ctx context.Context) error {
	primary := newExaminer(p.spectator, p.gate)
	err := primary.listener.Start(ctx)
	if err == nil && p.router == nil {
		err = p.startOwnRouter(ctx)
	}
	if err != nil {
		primary.listener.Close()
		return err
	}
	primary.launch(p.life)
	p.clusters.Store(&[]*cluster{{name: p.spectator.Cluster().Name(), examiner: primary}})
	if p.federation != nil {
		p.reconcile()
		p.life.Go(p.followSecondaries)
	}
	return nil
}

func (p *Page) startOwnRouter(ctx context.Context) error {
	router, err := routing.New(p.spectator, routing.WithGate(p.gate...))
	if err != nil {
		return err
	}
	if err := router.Start(ctx); err != nil {
		return err
	}
	p.router = router
	p.ownRouter = router
	return nil
}

// Close releases the page's watches. From then on it answers with status 503.
func (p *Page) Close() error { return p.life.Close(p.release) }

func (p *Page) release() error {
	p.clusters.Store(nil)
	if p.ownRouter == nil {
		return nil
	}
	return p.ownRouter.Close()
}
