package zkconn

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

// open connects to server by the deadline, with TLS if that is configured.
func (e *ensemble) open(ctx context.Context, server string, deadline time.Time) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	socket, err := e.cfg.Dial(ctx, "tcp", server)
	if err != nil {
		return nil, err
	}
	if e.cfg.TLS == nil {
		return socket, nil
	}
	secure := tls.Client(socket, tlsFor(e.cfg.TLS, server))
	if err := secure.HandshakeContext(ctx); err != nil {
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
