package zkconn

import (
	"cmp"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/zk/zkdriver"
)

// This file turns what happens to a link's sessions into its status and its events.

// enter moves to a state that has no session.
func (l *Link) enter(state State) {
	l.order.Lock()
	defer l.order.Unlock()
	l.publish(transition{state: state})
}

// connected makes s usable, unless it or its connection has ended meanwhile.
func (l *Link) connected(s *Session, conn *zkdriver.Conn) {
	l.order.Lock()
	defer l.order.Unlock()
	if conn.Err() != nil || s.ctx.Err() != nil {
		return
	}
	kind := SessionStarted
	if s.started.Load() {
		kind = SessionResumed
	}
	s.started.Store(true)
	l.cfg.Log.Info(kind.String(),
		sessionField(s),
		zap.String("server", conn.Server()),
		zap.Duration("timeout", s.Timeout()))
	l.publish(transition{state: Connected, session: s, conn: conn})
	l.emit(Event{Kind: kind, Session: s})
}

// failed records a lost connection or a failed attempt to get one.
func (l *Link) failed(err error) {
	l.order.Lock()
	defer l.order.Unlock()
	v := l.view.Load()
	if v.State == Connected {
		l.cfg.Log.Warn("session suspended", sessionField(v.session), zap.Error(err))
		l.publish(transition{state: Suspended, session: v.session, err: err})
		l.emit(Event{Kind: SessionSuspended, Session: v.session})
		return
	}
	limit := &l.failureLog
	if errors.Is(err, ErrDenied) {
		limit = &l.denialLog // Someone must act on it, so no other failure may hide it.
	}
	if limit.allow() {
		l.cfg.Log.Warn("cannot connect to ZooKeeper", zap.Error(err))
	}
	repeated := v.Err != nil && v.Err.Error() == err.Error()
	if !repeated {
		l.publish(transition{state: v.State, session: v.session, err: err})
	}
}

// ended records the end of s, if anyone was told of its start.
func (l *Link) ended(s *Session) {
	l.order.Lock()
	defer l.order.Unlock()
	if !s.started.Load() {
		return
	}
	if l.ctx.Err() != nil {
		l.cfg.Log.Info("session closed", sessionField(s))
		l.publish(transition{state: Closed})
	} else {
		l.cfg.Log.Warn("session expired", sessionField(s))
		l.publish(transition{state: Connecting, err: ErrExpired})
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

// A transition is what the next view is to show.
type transition struct {
	state   State
	session *Session
	conn    *zkdriver.Conn
	err     error // nil keeps the last one
}

// publish replaces the view. Closed is final. The caller holds l.order.
func (l *Link) publish(to transition) {
	old := l.view.Load()
	if old.State == Closed {
		return
	}
	status := Status{State: to.state, Since: old.Since, Sessions: old.Sessions, Err: cmp.Or(to.err, old.Err)}
	if to.state != old.State {
		status.Since = time.Now()
	}
	if to.session != nil {
		status.Session = to.session.ID()
		if to.session != old.session {
			status.Sessions++
		}
	}
	l.view.Store(&view{Status: status, session: to.session, conn: to.conn, replaced: make(chan struct{})})
	if l.cfg.OnStatus != nil {
		l.hooks.Hook("the client's Status hook", func() { l.cfg.OnStatus(status) })
	}
	close(old.replaced)
}

// emit calls the subscribers. The caller holds l.order.
func (l *Link) emit(e Event) {
	isSessionEvent := e.Path == ""
	if isSessionEvent && l.cfg.OnSession != nil {
		expired := e.Kind == SessionEnded && l.Status().State != Closed
		l.hooks.Hook("the client's Session hook", func() { l.cfg.OnSession(e.Kind, expired) })
	}
	l.subscribersMu.Lock()
	subscribers := l.subscribers
	l.subscribersMu.Unlock()
	for _, f := range subscribers {
		(*f)(e)
	}
}
