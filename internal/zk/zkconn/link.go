package zkconn

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkdriver"
)

// A Link keeps one session up, and replaces it when it ends.
type Link struct {
	*ensemble
	life *lifecycle.Life
	// ctx ends with life, or when the link aborts. Its cause is or wraps ErrClosed.
	ctx    context.Context
	cancel context.CancelCauseFunc

	view atomic.Pointer[view]
	// order is held to replace the view or to emit an event, so that both have
	// one order. Readers never take it: they may hold locks that subscribers need.
	order sync.Mutex

	subscribersMu sync.Mutex
	subscribers   []*func(Event) // copied on write

	failureLog, denialLog, driverLog throttle

	shutOut     context.Context
	noteShutOut context.CancelFunc

	// logins counts the calls of Login that have not returned. They take turns, so all but one are stuck.
	logins *atomic.Int32
}

// A view is a link's state at one moment. A connected view lasts exactly as long as its connection.
type view struct {
	Status
	session  *Session       // set while connected or suspended
	conn     *zkdriver.Conn // set while connected
	replaced chan struct{}  // closed when a newer view has taken its place
}

// serves reports whether s can take a call.
func (v *view) serves(s *Session) bool {
	return v.State == Connected && v.session == s && s.ctx.Err() == nil
}

// NewLink validates cfg, and the version of the driver that the program was built with.
// It does no I/O and starts nothing.
func NewLink(cfg Config) (*Link, error) {
	e, err := newEnsemble(cfg)
	if err != nil {
		return nil, err
	}
	if err := zkdriver.Verify(); err != nil {
		return nil, err
	}
	return newLink(e), nil
}

func newLink(e *ensemble) *Link {
	l := &Link{ensemble: e, logins: new(atomic.Int32)}
	l.life = lifecycle.New(l.Outage)
	l.ctx, l.cancel = context.WithCancelCause(l.life.Context())
	l.shutOut, l.noteShutOut = context.WithCancel(context.Background())
	l.view.Store(&view{Status: Status{Since: time.Now()}, replaced: make(chan struct{})})
	return l
}

// Fork returns a link with the same configuration and a session of its own. It is closed separately.
func (l *Link) Fork() *Link { return newLink(l.ensemble) }

// Config returns the configuration with its defaults filled in.
func (l *Link) Config() Config { return l.cfg }

// Hooks returns the monitor of OnStatus and OnSession, which the link shares with its forks.
func (l *Link) Hooks() *callback.Monitor { return l.hooks }

// Status returns the present status.
func (l *Link) Status() Status { return l.view.Load().Status }

// Changed returns a channel that is closed by the next change of the status.
func (l *Link) Changed() <-chan struct{} { return l.view.Load().replaced }

// Connected waits for a connected session. The first call starts the link,
// which keeps trying after ctx has ended.
func (l *Link) Connected(ctx context.Context) (*Session, error) {
	l.start()
	for {
		v := l.view.Load()
		if l.ctx.Err() != nil {
			return nil, fmt.Errorf("connect to %s: %w", l.cfg.Connect, context.Cause(l.ctx))
		}
		if v.serves(v.session) {
			return v.session, nil
		}
		select {
		case <-v.replaced:
		case <-l.ctx.Done():
		case <-ctx.Done():
			return nil, l.unreachable(ctx)
		}
	}
}

func (l *Link) start() {
	// Starting never waits, and fails only once the link is closed, which l.ctx tells too.
	_ = l.life.Start(l.ctx, func(context.Context) error {
		l.life.Go(func(context.Context) { l.run() })
		l.life.Go(l.renew)
		return nil
	})
}

// unreachable explains a wait for a connection that ended with ctx.
func (l *Link) unreachable(ctx context.Context) error {
	if denial := l.Denial(); denial != nil {
		return fmt.Errorf("%w at %s: %w (last error: %w)", ErrDisconnected, l.cfg.Connect, ctx.Err(), denial)
	}
	var detail string
	if last := l.Status().Err; last != nil {
		detail = " (last error: " + last.Error() + ")"
	}
	return fmt.Errorf("%w at %s: %w%s", ErrDisconnected, l.cfg.Connect, ctx.Err(), detail)
}

// Subscribe calls f with each event, one at a time. Replies wait while f runs,
// so it must only enqueue. An event already on its way may arrive after cancel.
func (l *Link) Subscribe(f func(Event)) (cancel func()) {
	l.subscribersMu.Lock()
	defer l.subscribersMu.Unlock()
	l.subscribers = append(slices.Clip(l.subscribers), &f)
	return func() {
		l.subscribersMu.Lock()
		defer l.subscribersMu.Unlock()
		isOurs := func(subscriber *func(Event)) bool { return subscriber == &f }
		l.subscribers = slices.DeleteFunc(slices.Clone(l.subscribers), isOurs)
	}
}

// Close ends the session and waits for the link's goroutines: three seconds at
// most, if the server is silent. Ephemeral nodes go at once if the session is
// connected, and else when it times out.
func (l *Link) Close() error {
	return l.life.Close(func() error {
		l.enter(Closed) // A link that never ran has not said so yet.
		return nil
	})
}

// abort closes the link because of a fault that a new session would meet again. Every
// later call fails with an error that tells of it, and so does the status.
func (l *Link) abort(fault error) {
	l.order.Lock()
	defer l.order.Unlock()
	if l.ctx.Err() != nil {
		return
	}
	l.cfg.Log.Error("giving up on ZooKeeper", zap.Error(fault))
	l.cancel(fmt.Errorf("%w: %w", ErrClosed, fault))
	l.publish(transition{state: Closed, err: fault})
}

// run keeps one session after another, until the link is closed.
func (l *Link) run() {
	defer l.enter(Closed)
	l.enter(Connecting)
	pace := concur.NewBackoff()
	for l.ctx.Err() == nil {
		began := time.Now()
		if err := newSession(l).run(); err != nil {
			l.failed(err)
		}
		if time.Since(began) > concur.LongestPause {
			pace.Reset()
		}
		// Sessions that die young must not become a storm.
		_ = concur.Sleep(l.ctx, min(pace.NextBackOff(), l.cfg.SessionTimeout/8))
	}
}
