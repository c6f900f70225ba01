package zkconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
)

// A dialer is the client's host list and dial function for one session. It
// chooses the server, sets the pace, and refuses once the session is over.
// Apart from wire and parked, it belongs to the client's connecting goroutine.
type dialer struct {
	session *Session
	wire    atomic.Pointer[wire] // nil between connections
	parked  chan struct{}        // closed when the client has been told to stop dialing
	park    func()

	servers  []string
	next     int
	attempts int // since the last connection that worked
	pace     backoff.BackOff

	refusedSince time.Time
	takesNew     map[string]bool // servers that gave a new session after refusing ours
}

func newDialer(s *Session) *dialer {
	d := &dialer{session: s, parked: make(chan struct{}), pace: concur.NewBackoff(), takesNew: map[string]bool{}}
	d.park = sync.OnceFunc(func() { close(d.parked) })
	return d
}

// Init takes the names as they are, shuffled by the client: each dial resolves them anew.
func (d *dialer) Init(servers []string) error {
	d.servers = servers
	return nil
}

func (d *dialer) Len() int { return len(d.servers) }

func (d *dialer) Connected() {
	d.refusedSince = time.Time{}
	clear(d.takesNew)
}

// Next reports the end of a pass only once the session is over. That report
// costs a fixed second, but is the one place where the client notices Close.
func (d *dialer) Next() (server string, retryStart bool) {
	d.next = (d.next + 1) % len(d.servers)
	over := d.session.ctx.Err() != nil
	if over {
		d.park()
	}
	return d.servers[d.next], over
}

func (d *dialer) dial(_, server string, _ time.Duration) (net.Conn, error) {
	s := d.session
	if d.attempts > 0 && d.attempts%len(d.servers) == 0 {
		// A restarted server waits one timeout for us, so a pause must be well short of that.
		_ = concur.Sleep(s.ctx, min(d.pace.NextBackOff(), s.Timeout()/8+rand.N(s.Timeout()/8)))
	}
	d.attempts++
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	conn, err := d.open(server)
	if err != nil {
		delete(d.takesNew, server)
		if s.ctx.Err() == nil {
			s.link.failed(err)
		}
		return nil, err
	}
	w := newWire(s, server, conn)
	d.wire.Store(w)
	return w, nil
}

// open connects to server, and leaves a deadline on the socket for the
// handshake: the client would wait on a silent server for over six timeouts.
func (d *dialer) open(server string) (net.Conn, error) {
	s, cfg := d.session, d.session.link.cfg
	patience := s.Timeout() / time.Duration(max(len(d.servers), 2))
	if s.ID() == 0 {
		patience = max(patience, time.Second) // there is no session to lose yet
	}
	deadline := time.Now().Add(patience)
	ctx, cancel := context.WithDeadline(s.ctx, deadline)
	defer cancel()
	conn, err := cfg.Dial(ctx, "tcp", server)
	if err != nil {
		return nil, err
	}
	if cfg.TLS != nil {
		secure := tls.Client(conn, tlsFor(cfg.TLS, server))
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("TLS handshake with %s: %w", server, err)
		}
		conn = abruptTLS{secure}
	}
	_ = conn.SetDeadline(deadline) // a broken socket fails the first read too
	return conn, nil
}

// disconnected deals with the end of a connection, whether or not its handshake succeeded.
func (d *dialer) disconnected() {
	s, w := d.session, d.wire.Swap(nil)
	if w == nil {
		return
	}
	w.fail(net.ErrClosed) // the client leaves the socket open after an expiry
	if s.ctx.Err() != nil {
		return
	}
	if w.proven.Load() {
		d.attempts = 0
		d.pace.Reset()
	}
	cause := context.Cause(w.ctx)
	s.link.failed(fmt.Errorf("server %s: %w", w.server, cause))
	if s.ID() != 0 && errors.Is(cause, errRefused) {
		d.refused(w.server)
	}
}

// refused detects a rebuilt ensemble, which hangs up on a client whose zxid is
// ahead of its own and never says that the session expired. A server without a
// quorum hangs up too, but on everyone.
func (d *dialer) refused(server string) {
	switch {
	case d.refusedSince.IsZero():
		d.refusedSince = time.Now()
	case d.takesNew[server]:
		d.session.end(ErrExpired)
	case time.Since(d.refusedSince) >= d.session.Timeout():
		d.takesNew[server] = d.probe(server)
	}
}

// probe reports whether server grants a new session.
func (d *dialer) probe(server string) bool {
	conn, err := d.open(server)
	if err != nil {
		return false
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(d.session.ctx, hangUp)()
	return grantsSession(conn, d.session.Timeout())
}

func tlsFor(cfg *tls.Config, server string) *tls.Config {
	if cfg.ServerName == "" {
		cfg = cfg.Clone()
		cfg.ServerName, _, _ = net.SplitHostPort(server)
	}
	return cfg
}

// abruptTLS closes without the farewell alert, which can block for five seconds on a stalled peer.
type abruptTLS struct{ *tls.Conn }

func (c abruptTLS) Close() error { return c.NetConn().Close() }

// dialAny tries a name's addresses in random order. In the resolver's order, one
// server that accepts connections but does not serve would hide all the others.
func dialAny(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	for _, i := range rand.Perm(len(ips)) {
		conn, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(ips[i], port))
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}
