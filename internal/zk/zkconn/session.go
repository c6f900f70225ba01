package zkconn

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// A Session is one ZooKeeper session. Nothing sent through it ever runs under
// another. While it is suspended, calls fail at once with ErrDisconnected.
type Session struct {
	link    *Link
	ctx     context.Context
	end     context.CancelCauseFunc
	driver  *zkdriver.Client
	dialer  *dialer
	started atomic.Bool // the link has handed it out

	// lastHangUp is the last connection that ended with a request of ZooKeeper 3.6 unanswered.
	lastHangUp atomic.Pointer[zkdriver.Conn]
	// restoresCut counts the connections in a row that ended while trees were being
	// restored. It belongs to the goroutine of run.
	restoresCut int
}

func newSession(l *Link) *Session {
	s := &Session{link: l}
	s.ctx, s.end = context.WithCancelCause(l.ctx)
	s.dialer = newDialer(s)
	config := zkdriver.Config{
		Servers:        l.servers,
		SessionTimeout: l.cfg.SessionTimeout,
		ACL:            l.cfg.ACL,
		MaxPacket:      l.cfg.MaxPacket,
		MaxReply:       l.cfg.MaxReply,
		Hooks: zkdriver.Hooks{
			Dial:         s.dialer.dial,
			Disconnected: s.dialer.disconnected,
			Event:        s.onEvent,
			Expired:      func() { s.end(ErrExpired) },
			Incompatible: func(err *zkdriver.IncompatibleError) { l.abort(err) },
			Logf:         s.logDriverMessage,
		},
	}
	if l.cfg.hasCredentials() {
		config.Hooks.Identify = s.identify
	}
	s.driver = zkdriver.New(s.ctx, config)
	return s
}

// ID returns the id that the server gave the session.
func (s *Session) ID() int64 { return s.driver.ID() }

// Timeout returns the session timeout that the server granted.
func (s *Session) Timeout() time.Duration { return s.driver.Timeout() }

// Context ends with the session. Its cause is ErrExpired or ErrClosed.
func (s *Session) Context() context.Context { return s.ctx }

// LastHeard returns when the server last sent anything, ping replies included.
func (s *Session) LastHeard() time.Time { return s.driver.LastHeard() }

// LastZxid returns the newest transaction that the session is known to have outlived.
func (s *Session) LastZxid() int64 { return s.driver.LastZxid() }

// A Contact tells when the server of one connection is known to have heard from the session.
type Contact = zkdriver.Contact

// An Exchange is a request that was answered.
type Exchange = zkdriver.Exchange

// Contact returns that of the connection which calls now use, and fails as they do if there is
// none. If two results were opened at the same time, every call between them used that connection.
func (s *Session) Contact() (Contact, error) {
	v := s.link.view.Load()
	if !v.serves(s) {
		return Contact{}, s.whyUnanswered(s.ctx, ErrDisconnected)
	}
	return v.conn.Contact(), nil
}

// Abandon ends the session with ErrExpired, without waiting. The link closes
// it on the server if it is connected, and then makes a new one.
func (s *Session) Abandon() { s.end(ErrExpired) }

// Connected waits until this session is connected. Once the session is over it
// returns ErrExpired or ErrClosed.
func (s *Session) Connected(ctx context.Context) (*Session, error) {
	for {
		v := s.link.view.Load()
		switch {
		case v.serves(s):
			return s, nil
		case s.ctx.Err() != nil:
			return nil, context.Cause(s.ctx)
		case ctx.Err() != nil:
			return nil, s.link.unreachable(ctx)
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
		}
	}
}

// run is the session's whole life.
func (s *Session) run() error {
	defer s.end(ErrExpired)
	if err := s.driver.Start(); err != nil {
		return err
	}
	for {
		conn, ok := s.driver.Accept()
		if !ok {
			break
		}
		err := s.prepare(conn)
		if s.ctx.Err() != nil {
			break // The connection must stay open, to carry the request that closes the session.
		}
		if err != nil {
			conn.Drop(err)
			continue
		}
		s.dialer.lastUsable.Store(conn)
		s.link.connected(s, conn)
		conn.RemoveUnwanted()
	}
	s.link.ended(s)
	if err := s.driver.Stop(); err != nil {
		s.link.cfg.Log.Error("an ended session left goroutines behind", sessionField(s), zap.Error(err))
	}
	return nil
}

// prepare makes a new connection fit to be handed out.
func (s *Session) prepare(conn *zkdriver.Conn) error {
	// This server may lag behind what an earlier session saw or a lost write did.
	if err := conn.Sync(s.ctx, "/"); err != nil {
		return fmt.Errorf("sync: %w", translate(err))
	}
	if err := s.restoreWatches(conn); err != nil {
		return fmt.Errorf("restore watches: %w", translate(err))
	}
	return nil
}

var nodeEvents = map[zkwire.EventType]EventKind{
	zkwire.NodeCreated:     NodeCreated,
	zkwire.NodeDeleted:     NodeDeleted,
	zkwire.DataChanged:     NodeChanged,
	zkwire.ChildrenChanged: ChildrenChanged,
}

func (s *Session) onEvent(e zkwire.Event) {
	s.link.fired(Event{Kind: nodeEvents[e.Type], Path: s.link.root.strip(e.Path), Session: s})
}
