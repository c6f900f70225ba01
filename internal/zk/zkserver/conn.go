package zkserver

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/internal/zk/zkwire"
)

const (
	// readAhead is how many requests can wait behind a held one while pings are still answered.
	readAhead = 512

	// lingerTimeout bounds the wait for a client to send its hello, or to take its last replies.
	lingerTimeout = 10 * time.Second
)

// A conn is one client connection. It has a goroutine each to read, to serve and to write.
type conn struct {
	socket net.Conn
	out    *outbox
	ctx    context.Context // ends when the connection is cut
	cancel context.CancelFunc

	// These are guarded by the server's lock.
	who       caller
	challenge *digestmd5.Challenge // of a login that is under way
	session   *session             // nil before the handshake and once the connection has been detached
}

func newConn(socket net.Conn) *conn {
	ctx, cancel := context.WithCancel(context.Background())
	c := &conn{socket: socket, out: newOutbox(), ctx: ctx, cancel: cancel}
	if remote, err := netip.ParseAddrPort(socket.RemoteAddr().String()); err == nil {
		c.who.addr = remote.Addr().Unmap()
	}
	return c
}

// cut makes the connection's goroutines end now. It does not block, as closing a TLS socket can.
func (c *conn) cut() {
	c.cancel()
	c.out.seal()
}

// serve returns when the connection has ended and its goroutines are gone.
func (s *Server) serve(c *conn) {
	var group sync.WaitGroup
	group.Go(func() {
		c.out.drain(c.socket)
		c.cut()
	})
	group.Go(func() {
		<-c.ctx.Done()
		_ = c.socket.Close()
	})

	in := bufio.NewReaderSize(c.socket, 64<<10)
	sess := s.greet(c, in)
	if sess != nil {
		requests := make(chan *request, readAhead)
		group.Go(func() {
			defer close(requests)
			s.receive(c, sess, in, requests)
		})
		for req := range requests {
			c.out.awaitRoom()
			loseReply := s.intercept(c.ctx, sess.id, req)
			goesOn := s.handle(c, req, loseReply)
			if !goesOn {
				break
			}
		}
	}

	s.mu.Lock()
	s.hangUp(c)
	s.mu.Unlock()
	group.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

// greet does the handshake. It returns nil if the client gets no session.
func (s *Server) greet(c *conn, in io.Reader) *session {
	timer := time.AfterFunc(lingerTimeout, c.cut)
	packet, err := zkwire.ReadPacket(in, zkwire.MaxPacket)
	timer.Stop()
	if err != nil {
		return nil
	}
	hello, ok := zkwire.ParseConnectRequest(packet)
	if !ok {
		return nil
	}
	return s.admit(c, hello)
}

// receive reads requests until the connection ends or a packet is unacceptable.
func (s *Server) receive(c *conn, sess *session, in io.Reader, requests chan<- *request) {
	for {
		packet, err := zkwire.ReadPacket(in, zkwire.MaxPacket)
		if err != nil {
			return
		}
		req, ok := parseRequest(packet)
		if !ok {
			return
		}
		if s.isUnknown(req.op) {
			req.refusal = zkwire.Unimplemented
		}
		sess.touch()
		if req.op == zkwire.OpPing {
			// Pings skip the queue, so that an interceptor can hold a request without ending the session.
			c.out.awaitRoom()
			s.handle(c, &req, false)
			continue
		}
		select {
		case requests <- &req:
		case <-c.ctx.Done():
			return
		}
	}
}

// handle runs a request and queues its reply. It reports whether the connection goes on.
func (s *Server) handle(c *conn, req *request, loseReply bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.session == nil {
		return false
	}
	if loseReply {
		c.out.seal()
	}
	body, code := s.execute(c, req)
	s.reply(c, req.xid, s.tree.zxid, code, body)
	turnedAway := code == zkwire.AuthFailed || code == zkwire.AuthRequired
	isLastReply := req.op == zkwire.OpClose || turnedAway || s.isUnknown(req.op)
	if loseReply || isLastReply {
		s.hangUp(c)
	}
	return c.session != nil
}

func (s *Server) reply(c *conn, xid int32, zxid int64, code zkwire.Code, body zkwire.Buffer) {
	s.traffic.SentBytes += len(body)
	c.out.reply(xid, zxid, code, body)
}

func (s *Server) isUnknown(op zkwire.Op) bool {
	return !known(op) || (s.config.Release == Release35 && cameWith36(op))
}

func (s *Server) execute(c *conn, req *request) (zkwire.Buffer, zkwire.Code) {
	if s.lacksLogin(c, req.op) {
		return nil, zkwire.AuthRequired
	}
	if isWrite(req.op) {
		s.writes++
		tx := s.tree.begin(time.Now())
		defer s.publish(tx)
		return tx.write(&c.who, req)
	}
	if isRead(req.op) {
		s.reads++
	}
	if isListing(req.op) {
		s.traffic.Listings++
	}
	if req.refusal != zkwire.OK {
		return nil, req.refusal
	}
	switch req.op {
	case zkwire.OpPing:
	case zkwire.OpAuth:
		return nil, c.who.authenticate(req.scheme, req.data)
	case zkwire.OpSASL:
		return s.logIn(c, req.data)
	case zkwire.OpSetWatches:
		s.restoreWatches(c, req.restore)
	case zkwire.OpAddWatch:
		return s.addWatch(c, req)
	case zkwire.OpRemoveWatches:
		return nil, s.removeWatches(c, req)
	case zkwire.OpMultiRead:
		return s.tree.readMany(&c.who, req.ops), zkwire.OK
	case zkwire.OpClose:
		s.endSession(c.session.id)
	default:
		body, code := s.tree.read(&c.who, req)
		if w, ok := watchLeftBy(req, code); ok {
			s.arm(c, w)
		}
		return body, code
	}
	return nil, zkwire.OK
}

// hangUp ends a connection once its queued output is written. Nothing more is run for it.
func (s *Server) hangUp(c *conn) {
	if c.session != nil {
		c.session.conn = nil
		c.session = nil
	}
	s.watches.forget(c)
	c.out.seal()
	_ = c.socket.SetWriteDeadline(time.Now().Add(lingerTimeout)) // fails only if already closed
}

// drop ends a connection at once.
func (s *Server) drop(c *conn) {
	s.hangUp(c)
	c.cut()
}
