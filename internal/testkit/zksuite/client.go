package zksuite

import (
	"bufio"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

const replyLimit = 4 * zkwire.MaxPacket

// A client speaks the wire protocol with no goroutine, ping or retry of its own.
type client struct {
	t      *testing.T
	socket net.Conn
	in     *bufio.Reader
	ticket
	xid    int32
	events []zkwire.Event // received before the latest reply
}

// A ticket is what a client presents in its handshake, and what it is granted.
type ticket struct {
	zxid     int64
	timeout  time.Duration
	session  int64
	password []byte
}

type reply struct {
	*zkwire.Reader
	xid  int32
	zxid int64
	code zkwire.Code
}

func (s site) connect(t *testing.T) *client { return s.present(t, ticket{timeout: patience}) }

// present does a handshake. The client's session is 0 if the server says that it has expired.
func (s site) present(t *testing.T, asked ticket) *client {
	c := s.dial(t, asked)
	r := zkwire.NewReader(c.readPacket())
	require.Zero(t, r.Int(), "protocol version")
	// The handshake is spelled out here, so that a mistake in zkwire's cannot hide on both sides.
	c.ticket = ticket{timeout: time.Duration(r.Int()) * time.Millisecond, session: r.Long(), password: r.Bytes()}
	require.False(t, r.Bool(), "read-only")
	require.False(t, r.Short())
	return c
}

// dial sends a handshake and does not wait for the answer.
func (s site) dial(t *testing.T, asked ticket) *client {
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.addr)
	require.NoError(t, err)
	c := &client{t: t, socket: socket, in: bufio.NewReader(socket)}
	t.Cleanup(c.hangUp)
	c.writePacket(zkwire.Buffer{}.Int(0).Long(asked.zxid).Int(int32(asked.timeout.Milliseconds())).
		Long(asked.session).Bytes(asked.password).Bool(false))
	return c
}

func (c *client) hangUp() { _ = c.socket.Close() }

func (c *client) writePacket(packet zkwire.Buffer) {
	c.t.Helper()
	_, err := c.socket.Write(zkwire.Buffer{}.Bytes(packet))
	require.NoError(c.t, err)
}

func (c *client) tryRead() ([]byte, error) {
	_ = c.socket.SetReadDeadline(time.Now().Add(patience)) // on a closed socket, the read fails too
	return zkwire.ReadPacket(c.in, replyLimit)
}

func (c *client) readPacket() []byte {
	c.t.Helper()
	packet, err := c.tryRead()
	require.NoError(c.t, err)
	return packet
}

// requireDropped checks that the server ends the connection without sending anything more.
func (c *client) requireDropped() {
	c.t.Helper()
	packet, err := c.tryRead()
	require.Error(c.t, err, "got %x", packet)
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded)
}

func (c *client) send(req request) (xid int32) {
	c.t.Helper()
	c.xid++
	xid = c.xid
	if req.op == zkwire.OpPing {
		xid = zkwire.PingXid
	}
	c.writePacket(append(zkwire.Buffer{}.Int(xid).Int(int32(req.op)), req.body...))
	return xid
}

// receive returns the next reply, and collects the events that precede it.
func (c *client) receive() reply {
	c.t.Helper()
	for {
		r := zkwire.NewReader(c.readPacket())
		next := reply{Reader: r, xid: r.Int(), zxid: r.Long(), code: zkwire.Code(r.Int())}
		if next.xid != zkwire.EventXid {
			c.zxid = max(c.zxid, next.zxid)
			return next
		}
		kind := r.Int()
		state := r.Int()
		path := r.Text()
		require.EqualValues(c.t, zkwire.StateConnected, state)
		c.events = append(c.events, zkwire.Event{Type: zkwire.EventType(kind), Path: path})
	}
}

func (c *client) call(req request) reply {
	c.t.Helper()
	xid := c.send(req)
	r := c.receive()
	require.Equal(c.t, xid, r.xid)
	return r
}

// expect checks the outcome of each request, and returns the last reply.
func (c *client) expect(want zkwire.Code, requests ...request) (last reply) {
	c.t.Helper()
	for _, req := range requests {
		last = c.call(req)
		require.Equal(c.t, want, last.code, "outcome of %v", req)
	}
	return last
}

func (c *client) must(requests ...request) reply {
	c.t.Helper()
	return c.expect(zkwire.OK, requests...)
}

func (c *client) stat(path string) zkwire.Stat {
	c.t.Helper()
	return c.must(read(zkwire.OpExists, path)).Stat()
}

// takeEvents returns the events of every change made so far: they must precede the next reply.
func (c *client) takeEvents() []zkwire.Event {
	c.t.Helper()
	c.must(syncPath("/"))
	events := c.events
	c.events = nil
	return events
}
