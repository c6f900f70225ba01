package zkconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// A dialer makes the connections of one session. It sets their pace, and gives the
// session up if the ensemble has been rebuilt. Apart from lastUsable, it belongs to the
// one goroutine that calls dial and disconnected.
type dialer struct {
	session *Session

	lastUsable atomic.Pointer[zkdriver.Conn] // the newest connection that was fit to hand out
	attempts   int                           // since the end of such a connection
	pace       backoff.BackOff

	denials denials // since the end of such a connection
	// unfinished counts the logins since then that failed or were cut short.
	unfinished int
	// lockedOut tells that in this pass a server has renewed the session, and no login followed.
	lockedOut bool

	refusedSince time.Time       // the first refusal since a handshake last succeeded
	grantsNew    map[string]bool // servers that have granted a new session since then
}

func newDialer(s *Session) *dialer {
	return &dialer{session: s, pace: concur.NewBackoff(), denials: denials{}, grantsNew: map[string]bool{}}
}

// dial connects to server, after a pause if every server has just been tried.
func (d *dialer) dial(server string) (net.Conn, time.Time, error) {
	s := d.session
	passEnded := d.attempts > 0 && d.attempts%len(s.link.servers) == 0
	if passEnded {
		// A second pass may succeed where the first did not, such as with a new ticket.
		if d.attempts > len(s.link.servers) && len(d.denials) > 0 && s.link.Status().Sessions == 0 {
			s.link.noteShutOut()
		}
		_ = concur.Sleep(s.ctx, d.nextPause()) // The session's end is checked below.
		if d.lockedOut && s.started.Load() && s.ctx.Err() == nil {
			s.awaitLogin()
		}
		d.lockedOut = false
	}
	d.attempts++
	if s.ctx.Err() != nil {
		return nil, time.Time{}, context.Cause(s.ctx)
	}
	deadline := d.handshakeDeadline()
	socket, err := s.link.open(s.ctx, server, deadline)
	if err != nil {
		delete(d.grantsNew, server)
		if s.ctx.Err() == nil {
			s.link.failed(d.denials.note(server, err))
		}
	}
	return socket, deadline, err
}

// nextPause backs off, but stays under a quarter of the session timeout: a restarted
// server waits only one timeout for the session to return.
func (d *dialer) nextPause() time.Duration {
	eighth := d.session.Timeout() / 8
	return min(d.pace.NextBackOff(), eighth+rand.N(eighth))
}

// handshakeDeadline gives one server its share of the session timeout, so that a
// silent one leaves time to resume the session on the others.
func (d *dialer) handshakeDeadline() time.Time {
	s := d.session
	share := s.Timeout() / time.Duration(max(len(s.link.servers), 2))
	if s.ID() == 0 {
		share = max(share, time.Second) // There is no session to lose yet.
	}
	return time.Now().Add(share)
}

// disconnected deals with the end of a connection, whether or not its handshake succeeded.
func (d *dialer) disconnected(conn *zkdriver.Conn) {
	s := d.session
	if s.ctx.Err() != nil {
		return
	}
	if conn == d.lastUsable.Load() {
		d.attempts = 0
		d.pace.Reset()
		d.lockedOut = false
		d.unfinished = 0
		clear(d.denials)
	}
	if conn.HadSession() {
		d.refusedSince = time.Time{}
		clear(d.grantsNew)
	}
	cause := conn.Err()
	if errors.Is(cause, zkwire.AuthRequired) {
		cause = s.link.loginMissing()
	}
	if conn.HadSession() && !conn.Identified() {
		d.unfinished++
		recurs := d.unfinished > 1 // One may be no more than a lost connection.
		d.lockedOut = d.lockedOut || recurs
		if recurs && s.link.cfg.SASL != nil && errors.Is(cause, zkdriver.ErrHungUp) {
			cause = s.link.loginFailed(errLoginHungUp)
		}
	}
	if errors.Is(cause, ErrDenied) {
		d.lockedOut = true
	}
	s.link.failed(d.denials.note(conn.Server(), fmt.Errorf("server %s: %w", conn.Server(), cause)))
	if s.ID() != 0 && errors.Is(cause, zkdriver.ErrRefused) {
		d.refused(conn.Server())
	}
}

// refused detects a rebuilt ensemble, which hangs up on a client whose zxid is ahead of
// its own, and never says that the session expired. A server without a quorum hangs up
// too, but on everyone. So after a timeout of refusals it asks for a new session, and
// gives ours up if a server grants that and then refuses ours once more.
func (d *dialer) refused(server string) {
	switch {
	case d.refusedSince.IsZero():
		d.refusedSince = time.Now()
	case d.grantsNew[server]:
		d.session.end(ErrExpired)
	case time.Since(d.refusedSince) >= d.session.Timeout():
		d.grantsNew[server] = d.probe(server)
	}
}

// probe reports whether server grants a new session.
func (d *dialer) probe(server string) bool {
	s := d.session
	deadline := d.handshakeDeadline()
	socket, err := s.link.open(s.ctx, server, deadline)
	if err != nil {
		return false
	}
	defer socket.Close()
	stop := context.AfterFunc(s.ctx, func() { _ = socket.Close() })
	defer stop()
	_ = socket.SetDeadline(deadline) // A broken socket fails the exchange too.

	request := zkwire.ConnectRequest{Timeout: s.Timeout(), Password: make([]byte, zkwire.PasswordSize)}
	packet, err := exchange(socket, request.Encode(), zkwire.MaxConnectResponse)
	if err != nil {
		return false
	}
	response, ok := zkwire.ParseConnectResponse(packet)
	if !ok || response.Session == 0 {
		return false
	}
	// A server may take a close only after a login. If either fails, the empty session just times out.
	ctx, cancel := context.WithDeadline(s.ctx, deadline)
	defer cancel()
	if s.present(ctx, server, requesterOn(socket)) == nil {
		_, _ = requesterOn(socket)(zkwire.OpClose, nil)
	}
	return true
}

// requesterOn sends requests, one at a time, on a socket that has a session and no watches.
func requesterOn(socket io.ReadWriter) zkdriver.Requester {
	return func(op zkwire.Op, body zkwire.Buffer) ([]byte, error) {
		const xid = 1
		request := append(zkwire.Buffer{}.Int(xid).Int(int32(op)), body...)
		packet, err := exchange(socket, request, zkwire.MaxPacket)
		if err != nil || len(packet) < zkwire.ReplyHeaderSize {
			return nil, zkwire.ConnectionLoss
		}
		header := zkwire.NewReader(packet)
		header.Int()  // the request's id
		header.Long() // the zxid
		if code := zkwire.Code(header.Int()); code != zkwire.OK {
			return nil, code
		}
		return packet[zkwire.ReplyHeaderSize:], nil
	}
}

// exchange sends one packet and returns the next, which must be within the limit.
func exchange(socket io.ReadWriter, request zkwire.Buffer, limit int) ([]byte, error) {
	if _, err := socket.Write(zkwire.Buffer{}.Bytes(request)); err != nil {
		return nil, err
	}
	return zkwire.ReadPacket(socket, limit)
}
