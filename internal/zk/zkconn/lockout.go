package zkconn

import (
	"context"
	"errors"

	"go.uber.org/zap"
)

// A handshake renews a session even if the login after it fails. So a client that kept
// trying on its own session would keep its ephemeral nodes for ever: an instance would look
// live, or a controller would lead, without being able to act, and nobody would take over.
// Ending the session at once is no better, since the fault may pass in a moment.
//
// So a session that is locked out is left alone, and a spare one does the trying. It then
// fares as in any outage: it resumes if a login succeeds within its timeout, and until one
// does, its owner keeps what it has.

// awaitLogin returns once a spare session has logged in, or the session is over.
func (s *Session) awaitLogin() {
	cfg := s.link.cfg
	cfg.Log = zap.NewNop()
	cfg.OnSession = nil
	cfg.OnStatus = func(status Status) {
		if status.State == Connecting && status.Err != nil {
			s.link.failed(status.Err)
		}
	}
	spare, err := NewLink(cfg)
	if err != nil {
		s.link.failed(err) // The same settings have passed before, so only a mechanism's panic gets here.
		return
	}
	spare.logins = s.link.logins
	_, _ = spare.Connected(s.ctx) // It fails only once the session is over.
	_ = spare.Close()
}

// denials has the servers whose last word was to deny the client.
type denials map[string]error

// note records a failure at one server, and returns the one to report. A denial comes
// before another server's being down, since it is what keeps the client out.
func (d denials) note(server string, err error) error {
	if errors.Is(err, ErrDenied) {
		d[server] = err
		return err
	}
	delete(d, server)
	for _, denial := range d {
		return denial
	}
	return err
}

// Denial returns why the link is kept out at this moment, if that is a login that was
// refused or is missing, and else nil.
func (l *Link) Denial() error {
	status := l.Status()
	isOut := status.State == Connecting || status.State == Suspended
	if isOut && errors.Is(status.Err, ErrDenied) {
		return status.Err
	}
	return nil
}

// ShutOut ends once the link, before its first session, has tried every server twice and is
// denied. The link goes on trying, but a person who waits for it should be told.
func (l *Link) ShutOut() context.Context { return l.shutOut }

// Denial is that of the session's link, also once the session is over.
func (s *Session) Denial() error { return s.link.Denial() }

// Forbidden reports whether err is the server's refusal of one call, such as by a node's ACL.
// A client that cannot log in gets ErrDenied too, but that tells nothing about any node.
func Forbidden(err error) bool { return errors.Is(err, ErrDenied) && !errors.Is(err, ErrDisconnected) }
