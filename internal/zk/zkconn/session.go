package zkconn

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// A Session is one ZooKeeper session. Nothing sent through it ever runs under
// another. While it is suspended, calls fail at once with ErrDisconnected.
type Session struct {
	link    *Link
	ctx     context.Context
	end     context.CancelCauseFunc
	born    time.Time
	started atomic.Bool // the link has handed it out

	client  *zk.Conn
	dialer  *dialer
	slots   slots
	watches watches
	// accepted carries the newest wire whose handshake succeeded.
	accepted      chan *wire
	authenticated bool

	// Wires keep these up to date.
	id, timeout, heard atomic.Int64
	zxid               atomic.Int64 // the newest in any reply
	pinnedZxid         atomic.Int64 // zxid at the first reconnect, or unpinned
}

func newSession(l *Link) *Session {
	s := &Session{link: l, born: time.Now(), slots: make(slots, maxInFlight), accepted: make(chan *wire, 1)}
	s.ctx, s.end = context.WithCancelCause(l.ctx)
	s.timeout.Store(int64(l.cfg.SessionTimeout))
	s.pinnedZxid.Store(unpinned)
	s.dialer = newDialer(s)
	return s
}

// ID returns the id that the server gave the session.
func (s *Session) ID() int64 { return s.id.Load() }

// Timeout returns the session timeout that the server granted.
func (s *Session) Timeout() time.Duration { return time.Duration(s.timeout.Load()) }

// Context ends with the session. Its cause is ErrExpired or ErrClosed.
func (s *Session) Context() context.Context { return s.ctx }

// LastHeard returns when the server last sent anything, ping replies included.
func (s *Session) LastHeard() time.Time { return s.born.Add(time.Duration(s.heard.Load())) }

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
	cfg := s.link.cfg
	client, events, err := zk.Connect(s.link.servers, cfg.SessionTimeout,
		zk.WithHostProvider(s.dialer),
		zk.WithDialer(s.dialer.dial),
		zk.WithEventCallback(s.onEvent),
		zk.WithLogger(clientLogger{s}),
		zk.WithLogInfo(false),
		zk.WithMaxConnBufferSize(max(cfg.MaxPacket, restorePacket)+lengthSize),
	)
	if err != nil {
		s.end(ErrExpired)
		return fmt.Errorf("start the client: %w", err)
	}
	s.client = client
	for s.ctx.Err() == nil {
		select {
		case w := <-s.accepted:
			if err := s.prepare(w); err != nil {
				w.fail(err)
				continue
			}
			w.proven.Store(true)
			s.link.connected(s, w)
		case <-s.ctx.Done():
		}
	}
	s.link.ended(s)
	s.stopClient(events)
	return nil
}

// prepare makes a new connection fit to be handed out.
func (s *Session) prepare(w *wire) error {
	// Calls that failed with the last connection may still sit in the client's
	// queue. They must land before anyone can read back to see whether they did.
	if !s.slots.drain(s.ctx.Done(), w.ctx.Done()) {
		return ErrDisconnected
	}
	if cfg := s.link.cfg; cfg.User != "" && !s.authenticated {
		// The client itself repeats this on later connections.
		err := s.await(w, func() error { return s.client.AddAuth("digest", []byte(cfg.User+":"+cfg.Password)) })
		if err != nil {
			return fmt.Errorf("authenticate as %s: %w", cfg.User, err)
		}
		s.authenticated = true
	}
	// This server may lag behind what an earlier session saw or a lost write did.
	err := s.await(w, func() error {
		_, err := s.client.Sync("/")
		return err
	})
	if err != nil {
		return fmt.Errorf("sync: %w", err)
	}
	return nil
}

// await runs a request of our own, for as long as the session and w last.
func (s *Session) await(w *wire, request func() error) error {
	if !s.slots.take(s.ctx.Done(), w.ctx.Done()) {
		return ErrDisconnected
	}
	return s.slots.run(s.ctx.Done(), w.ctx.Done(), request)
}

// stopClient closes the session on the server if it can, and waits for the client's goroutines.
func (s *Session) stopClient(events <-chan zk.Event) {
	w := s.dialer.wire.Load()
	if w == nil || !w.open() {
		// Closed anywhere but in its pause between dials, the client waits a second for a reply.
		<-s.dialer.parked
	}
	s.client.Close()
	if w != nil {
		w.fail(ErrClosed)
	}
	for open := true; open; {
		_, open = <-events
	}
	s.slots.drain(nil, nil)
}

var nodeEvents = map[zk.EventType]EventKind{
	zk.EventNodeCreated:         NodeCreated,
	zk.EventNodeDeleted:         NodeDeleted,
	zk.EventNodeDataChanged:     NodeChanged,
	zk.EventNodeChildrenChanged: ChildrenChanged,
}

// onEvent runs on the client's goroutines. Its event channel would drop events.
func (s *Session) onEvent(e zk.Event) {
	if kind, ok := nodeEvents[e.Type]; ok {
		path := s.link.root.strip(e.Path)
		s.watches.fired(kind, path)
		s.link.fired(Event{Kind: kind, Path: path, Session: s})
		return
	}
	if e.Type != zk.EventSession {
		return
	}
	if e.State == zk.StateExpired {
		// The fence. The client would now take a new session and send its queue
		// under that, but it dials on this goroutine, and the dialer will refuse.
		s.end(ErrExpired)
	}
	if e.State == zk.StateDisconnected {
		s.dialer.disconnected()
	}
}

// onAccepted runs on the client's connecting goroutine, the only sender.
func (s *Session) onAccepted(w *wire, id int64, timeout time.Duration) {
	s.id.Store(id)
	s.timeout.Store(int64(timeout))
	select {
	case <-s.accepted:
	default:
	}
	s.accepted <- w
}
