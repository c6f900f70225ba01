package helix

import (
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Hooks are optional functions that observe a client. They must return quickly. A panic
// is logged, and one that blocks is an [ErrStuck] in [Status.Err].
type Hooks struct {
	// Status is called on each change of the client's own session, and of those
	// of the participants and controllers built on it.
	Status func(Status)
	// Session is called for each event in the life of any of those sessions.
	Session func(SessionEvent)
}

// A SessionEvent is a step in the life of a ZooKeeper session.
type SessionEvent string

// A session is started once, and ends by being either expired or closed.
const (
	SessionStarted   SessionEvent = "started"
	SessionSuspended SessionEvent = "suspended"
	SessionResumed   SessionEvent = "resumed"
	SessionExpired   SessionEvent = "expired"
	SessionClosed    SessionEvent = "closed"
)

func sessionEventOf(kind zkconn.EventKind, expired bool) SessionEvent {
	switch {
	case kind == zkconn.SessionStarted:
		return SessionStarted
	case kind == zkconn.SessionSuspended:
		return SessionSuspended
	case kind == zkconn.SessionResumed:
		return SessionResumed
	case expired:
		return SessionExpired
	}
	return SessionClosed
}

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hooks) }
}

// connectHooks has a link call the hooks. A panic in one does not cost the others their turn.
func connectHooks(link *zkconn.Config, hooks []Hooks) {
	if len(hooks) == 0 {
		return
	}
	log := link.Log
	link.OnStatus = func(status zkconn.Status) {
		for _, h := range hooks {
			if h.Status != nil {
				callback.Notify(log, "the client's Status hook", func() { h.Status(statusOf(status)) })
			}
		}
	}
	link.OnSession = func(kind zkconn.EventKind, expired bool) {
		for _, h := range hooks {
			if h.Session != nil {
				callback.Notify(log, "the client's Session hook", func() { h.Session(sessionEventOf(kind, expired)) })
			}
		}
	}
}
