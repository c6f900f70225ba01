package zkconn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
)

// A Link keeps one session up, and replaces it when it ends.
type Link struct {
	*ensemble
	ctx     context.Context
	cancel  context.CancelCauseFunc
	start   sync.Once
	running sync.WaitGroup

	view atomic.Pointer[view]
	// order is held to replace the view or to emit an event, so that both have
	// one order. Readers never take it: they may hold locks that subscribers need.
	order sync.Mutex

	subscribersMu sync.Mutex
	subscribers   []*func(Event) // copied on write

	failureLog, clientLog throttle
}

// A view is a link's state at one moment. A connected view lasts exactly as long as its connection.
type view struct {
	Status
	session  *Session
	replaced chan struct{}
}

func (v *view) serves(s *Session) bool {
	return v.State == Connected && v.session == s && s.ctx.Err() == nil
}

// NewLink validates cfg. It does no I/O and starts nothing.
func NewLink(cfg Config) (*Link, error) {
	e, err := newEnsemble(cfg)
	if err != nil {
		return nil, err
	}
	return newLink(e), nil
}

func newLink(e *ensemble) *Link {
	l := &Link{ensemble: e}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	l.view.Store(&view{Status: Status{Since: time.Now()}, replaced: make(chan struct{})})
	return l
}

// Fork returns a link with the same configuration and a session of its own. It is closed separately.
func (l *Link) Fork() *Link { return newLink(l.ensemble) }

// Config returns the configuration with its defaults filled in.
func (l *Link) Config() Config { return l.cfg }

// Status returns the present status.
func (l *Link) Status() Status { return l.view.Load().Status }

// Connected waits for a connected session. The first call starts the link,
// which keeps trying after ctx has ended.
func (l *Link) Connected(ctx context.Context) (*Session, error) {
	l.start.Do(func() { l.running.Go(l.run) })
	for {
		v := l.view.Load()
		if l.ctx.Err() != nil {
			return nil, fmt.Errorf("connect to %s: %w", l.cfg.Connect, ErrClosed)
		}
		if v.serves(v.session) {
			return v.session, nil
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
			return nil, l.unreachable(ctx)
		}
	}
}

// unreachable explains a wait for a connection that ended with ctx.
func (l *Link) unreachable(ctx context.Context) error {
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
		l.subscribers = slices.DeleteFunc(slices.Clone(l.subscribers), func(g *func(Event)) bool { return g == &f })
	}
}

// Close ends the session and waits for the link's goroutines: three seconds at
// most, if the server is silent. Ephemeral nodes go at once if the session is
// connected, and else when it times out.
func (l *Link) Close() error {
	l.cancel(ErrClosed)
	l.start.Do(func() { l.enter(Closed, nil, nil) })
	l.running.Wait()
	return nil
}

func (l *Link) run() {
	defer l.enter(Closed, nil, nil)
	l.enter(Connecting, nil, nil)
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

func (l *Link) enter(state State, s *Session, err error) {
	l.order.Lock()
	defer l.order.Unlock()
	l.publish(state, s, err)
}

// connected makes s usable, unless its wire w has broken meanwhile.
func (l *Link) connected(s *Session, w *wire) {
	l.order.Lock()
	defer l.order.Unlock()
	if w.ctx.Err() != nil || s.ctx.Err() != nil {
		return
	}
	kind := SessionResumed
	if !s.started.Swap(true) {
		kind = SessionStarted
	}
	l.cfg.Log.Info(kind.String(), sessionField(s), zap.String("server", w.server), zap.Duration("timeout", s.Timeout()))
	l.publish(Connected, s, nil)
	l.emit(Event{Kind: kind, Session: s})
}

// failed records a lost connection or a failed attempt to get one.
func (l *Link) failed(err error) {
	l.order.Lock()
	defer l.order.Unlock()
	v := l.view.Load()
	if v.State == Connected {
		l.cfg.Log.Warn("session suspended", sessionField(v.session), zap.Error(err))
		l.publish(Suspended, v.session, err)
		l.emit(Event{Kind: SessionSuspended, Session: v.session})
		return
	}
	if l.failureLog.allow() {
		l.cfg.Log.Warn("cannot connect to ZooKeeper", zap.Error(err))
	}
	if v.Err == nil || v.Err.Error() != err.Error() {
		l.publish(v.State, v.session, err)
	}
}

func (l *Link) ended(s *Session) {
	l.order.Lock()
	defer l.order.Unlock()
	if !s.started.Load() {
		return
	}
	if l.ctx.Err() != nil {
		l.cfg.Log.Info("session closed", sessionField(s))
		l.publish(Closed, nil, nil)
	} else {
		l.cfg.Log.Warn("session expired", sessionField(s))
		l.publish(Connecting, nil, ErrExpired)
	}
	l.emit(Event{Kind: SessionEnded, Session: s})
}

// fired passes a watch event on, unless its session is over.
func (l *Link) fired(e Event) {
	l.order.Lock()
	defer l.order.Unlock()
	if e.Session.ctx.Err() == nil {
		l.emit(e)
	}
}

// publish replaces the view. The caller holds l.order.
func (l *Link) publish(state State, s *Session, err error) {
	old := l.view.Load()
	if old.State == Closed {
		return
	}
	status := Status{State: state, Since: old.Since, Sessions: old.Sessions, Err: cmp.Or(err, old.Err)}
	if state != old.State {
		status.Since = time.Now()
	}
	if s != nil {
		status.Session = s.ID()
		if s != old.session {
			status.Sessions++
		}
	}
	l.view.Store(&view{Status: status, session: s, replaced: make(chan struct{})})
	if l.cfg.OnStatus != nil {
		l.cfg.OnStatus(status)
	}
	close(old.replaced)
}

// emit calls the subscribers. The caller holds l.order.
func (l *Link) emit(e Event) {
	if e.Path == "" && l.cfg.OnSession != nil {
		l.cfg.OnSession(e.Kind, e.Kind == SessionEnded && l.view.Load().State != Closed)
	}
	l.subscribersMu.Lock()
	subscribers := l.subscribers
	l.subscribersMu.Unlock()
	for _, f := range subscribers {
		(*f)(e)
	}
}
