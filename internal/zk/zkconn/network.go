package zkconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/strand/strand/internal/callback"
)

// dialGrace is how long a dialer has to return, once its context has ended.
const dialGrace = time.Second

// open connects to server by the deadline. The dialer and the functions in a TLS config are
// the application's, so they may panic or overrun it. Either is one failed attempt.
func (e *ensemble) open(ctx context.Context, server string, deadline time.Time) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	opened := make(chan net.Conn, 1)
	err := e.dials.Call(ctx, dialGrace, "the dialer for "+server, func() error {
		socket, err := e.connect(ctx, server)
		if err != nil {
			return err
		}
		if ctx.Err() != nil { // Nobody may be waiting any more.
			_ = socket.Close()
			return context.Cause(ctx)
		}
		opened <- socket
		return nil
	})
	switch {
	case errors.Is(err, callback.ErrStuck):
		return nil, fmt.Errorf("the dialer for %s did not return when its context ended", server)
	case err != nil:
		return nil, err
	}
	return <-opened, nil
}

// connect dials server, and starts TLS if that is configured.
func (e *ensemble) connect(ctx context.Context, server string) (net.Conn, error) {
	socket, err := e.cfg.Dial(ctx, "tcp", server)
	if err != nil {
		return nil, err
	}
	if socket == nil {
		return nil, errors.New("the dialer returned neither a connection nor an error")
	}
	if e.cfg.TLS == nil {
		return socket, nil
	}
	secure := tls.Client(socket, tlsFor(e.cfg.TLS, server))
	handshake := func() error { return secure.HandshakeContext(ctx) }
	if err := callback.Run(e.cfg.Log, "a function of the TLS config", handshake); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", server, err)
	}
	return abruptTLS{Conn: secure}, nil
}

// tlsFor has server verified against its own name, unless cfg gives another.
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
func dialAny(ctx context.Context, network, address string) (socket net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, i := range rand.Perm(len(ips)) {
		socket, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(ips[i], port))
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return socket, err
}
