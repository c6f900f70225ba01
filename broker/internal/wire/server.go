package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"
)

// A server is an address that has connections which take requests, or a dial under way.
type server struct {
	address string
	conns   []*conn
	dial    *dial
	// growAfter holds back further connections after a dial has failed.
	growAfter time.Time
}

// A dial is one attempt to connect, on behalf of all who wait for it.
type dial struct {
	done chan struct{}
	// conn or err is set before done is closed.
	conn *conn
	err  error
}

// assign gives a call to a connection, and waits for a new one if it must.
func (p *Pool) assign(ctx context.Context, address string, c *call) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var last *dial
	for {
		conn, next, err := p.tryAssign(address, c, last)
		if next == nil {
			return conn, err
		}
		select {
		case <-next.done:
			last = next
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryAssign returns the connection that has the call, a dial to wait for, or an
// error. last is the dial that the call has waited for already, if any.
func (p *Pool) tryAssign(address string, c *call, last *dial) (*conn, *dial, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, nil, ErrClosed
	}
	s := p.servers[address]
	var best *conn
	if s != nil {
		best = s.leastBusy(p.config.InFlight)
	}
	if best == nil && last != nil && last.failure() != nil {
		return nil, nil, last.failure()
	}
	if s == nil {
		s = &server{address: address}
		p.servers[address] = s
	}

	allBusy := best == nil || best.inBulk || len(best.calls) > 0
	mayGrow := len(s.conns) < p.config.Connections && s.dial == nil
	if allBusy && mayGrow && (best == nil || time.Now().After(s.growAfter)) {
		s.dial = &dial{done: make(chan struct{})}
		p.goroutines.Go(func() { p.connect(s) })
	}
	// Sharing a connection is quicker than a new one, but not behind a large reply.
	worthWaiting := best == nil || best.inBulk && last == nil
	switch {
	case worthWaiting && s.dial != nil:
		return nil, s.dial, nil
	case best == nil:
		return nil, nil, ErrBusy
	default:
		c.dialled = last != nil && last.conn == best
		best.add(c)
		return best, nil, nil
	}
}

// failure returns why the dial has left no connection that is of use. A server
// may accept one and close it at once, as when it refuses a certificate.
func (d *dial) failure() error {
	if d.err != nil {
		return d.err
	}
	return d.conn.failure
}

// leastBusy returns the connection that is likely to answer first, or nil if none has room.
func (s *server) leastBusy(inFlight int) *conn {
	var best *conn
	for _, conn := range s.conns {
		switch {
		case len(conn.calls) >= inFlight:
		case best == nil, best.inBulk && !conn.inBulk:
			best = conn
		case best.inBulk == conn.inBulk && len(conn.calls) < len(best.calls):
			best = conn
		}
	}
	return best
}

// connect carries out a server's dial, and then reads the connection until it ends.
func (p *Pool) connect(s *server) {
	stream, socket, err := p.open(s.address)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		// It is not wrapped, or it would pass for the end of a caller's context.
		err = fmt.Errorf("%s did not accept a connection within %s", s.address, p.config.StallTimeout)
	}

	p.mu.Lock()
	d := s.dial
	s.dial = nil
	if err == nil {
		d.conn = newConn(p, s, stream)
		s.conns = append(s.conns, d.conn)
	} else {
		d.err = err
		s.growAfter = time.Now().Add(p.config.StallTimeout)
		p.forgetIfUnused(s)
	}
	p.mu.Unlock()
	close(d.done)

	if err == nil {
		d.conn.run(socket)
	}
}

// open returns the stream that carries frames, and the socket beneath it.
func (p *Pool) open(address string) (stream, socket net.Conn, err error) {
	dialer := &net.Dialer{
		Timeout: p.config.StallTimeout,
		// A host that vanishes closes nothing. Probes find that out, also while a query runs.
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 3},
	}
	if p.config.TLS == nil {
		socket, err = dialer.DialContext(p.life, "tcp", address)
		return socket, socket, err
	}
	stream, err = (&tls.Dialer{NetDialer: dialer, Config: p.config.TLS}).DialContext(p.life, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	return stream, stream.(*tls.Conn).NetConn(), nil
}

// withdraw keeps further requests from a connection.
func (p *Pool) withdraw(c *conn) {
	s := c.server
	s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == c })
	p.forgetIfUnused(s)
}

func (p *Pool) forgetIfUnused(s *server) {
	if len(s.conns) == 0 && s.dial == nil && p.servers[s.address] == s {
		delete(p.servers, s.address)
	}
}
