package zkdriver

import (
	"github.com/strand/strand/internal/zk/zkwire"
)

// A Requester sends one request, and returns the body of its reply.
type Requester func(op zkwire.Op, body zkwire.Buffer) ([]byte, error)

// identify has the owner present its credentials, and then lets the driver's packets
// through. It reports false if the connection has ended instead.
func (c *Conn) identify() bool {
	identify := c.client.config.Hooks.Identify
	if identify == nil {
		return true
	}
	c.identifying.Lock()
	defer c.identifying.Unlock()
	if c.Err() != nil {
		return false
	}
	if err := identify(c.socket.ctx, c, c.requestFirst); err != nil {
		// A server hangs up as it refuses, so the socket's own cause may say only that.
		c.identifyErr.Store(&err)
		c.Drop(err)
		return false
	}
	c.socket.admit()
	return true
}

// awaitIdentify waits until Err is final. The socket must have been closed.
func (c *Conn) awaitIdentify() {
	c.identifying.Lock()
	defer c.identifying.Unlock()
}

// requestFirst takes no slot, since calls that wait for the login may hold them all.
func (c *Conn) requestFirst(op zkwire.Op, body zkwire.Buffer) ([]byte, error) {
	request := bypassRequest{op: op, encode: func() zkwire.Buffer { return body }}
	return c.roundTrip(request, c.socket.ctx.Done())
}

// Identified reports whether the connection got as far as to carry the session's requests.
func (c *Conn) Identified() bool { return c.socket.admitted.Err() != nil }

// admit lets the driver's packets through. From here on the socket must outlive the
// session, to carry its close request.
func (s *socket) admit() {
	s.outliveSession()
	s.noteAdmitted()
}

// awaitAdmission holds back a packet of the driver's, and reports false if the connection
// ends first. A server that demands a login hangs up on any request before it, even a ping.
// Any other would run a queued write as nobody's.
func (s *socket) awaitAdmission() bool {
	select {
	case <-s.admitted.Done():
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}
