package statuspage

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// An Option configures a [Page].
type Option func(*settings)

type settings struct {
	gate       []capability.Option
	router     routing.Router
	federation *federation.Router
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
			s.federation, s.router = f, f
		}
	}
}

// WithGate sets how capabilities are read. Give it what [routing.WithGate] has.
func WithGate(opts ...capability.Option) Option {
	return func(s *settings) { s.gate = append(s.gate, opts...) }
}

// A Page is the status page's handler. It is safe for concurrent use.
type Page struct {
	settings
	spectator *spectator.Spectator
	ownRouter bool

	life     context.Context
	end      context.CancelFunc
	starting sync.Mutex
	loops    sync.WaitGroup
	// Clusters has the primary first, and is nil unless the page is running.
	clusters atomic.Pointer[[]*cluster]
}

// New returns the page of a spectator's cluster. It starts nothing.
func New(s *spectator.Spectator, opts ...Option) (*Page, error) {
	if s == nil {
		return nil, fmt.Errorf("new status page: %w: the spectator is nil", helix.ErrInvalid)
	}
	p := &Page{spectator: s}
	for _, opt := range opts {
		opt(&p.settings)
	}
	p.ownRouter = p.router == nil
	p.life, p.end = context.WithCancel(context.Background())
	return p, nil
}

// Start returns once the primary cluster has been read, or fails as
// [spectator.Listener.Start] does. Until then the page answers with status 503. A
// failed Start leaves nothing behind, and may be tried again.
func (p *Page) Start(ctx context.Context) error {
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.life.Err() != nil {
		return fmt.Errorf("start status page: %w", helix.ErrClosed)
	}
	if p.clusters.Load() != nil {
		return nil
	}
	ctx, cancel := concur.Within(ctx, p.life)
	defer cancel()

	primary := newExaminer(p.spectator, p.gate)
	err := primary.listener.Start(ctx)
	if err == nil && p.ownRouter {
		err = p.startRouter(ctx)
	}
	if err != nil {
		primary.listener.Close()
		return fmt.Errorf("start status page: %w", err)
	}
	primary.launch(p.life, &p.loops)
	p.clusters.Store(&[]*cluster{{name: p.spectator.Cluster().Name(), examiner: primary}})
	if p.federation != nil {
		p.reconcile()
		p.loops.Go(p.followSecondaries)
	}
	return nil
}

func (p *Page) startRouter(ctx context.Context) error {
	router, err := routing.New(p.spectator, routing.WithGate(p.gate...))
	if err != nil {
		return err
	}
	if err := router.Start(ctx); err != nil {
		router.Close()
		return err
	}
	p.router = router
	p.loops.Go(func() {
		<-p.life.Done()
		router.Close()
	})
	return nil
}

// Close releases the page's watches. From then on it answers with status 503.
func (p *Page) Close() error {
	p.end()
	p.starting.Lock()
	defer p.starting.Unlock()
	p.loops.Wait()
	p.clusters.Store(nil)
	return nil
}
