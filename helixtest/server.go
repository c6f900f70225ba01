package helixtest

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/strand/strand/internal/zk/zkserver"
)

// TB is the part of testing.TB that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// A Server is an in-memory ZooKeeper server.
type Server struct {
	zk *zkserver.Server
}

// A ServerOption configures a [Server].
type ServerOption func(*serverConfig)

type serverConfig zkserver.Config

// WithListenAddress sets the host and port to listen on. The default is a free port on 127.0.0.1.
func WithListenAddress(addr string) ServerOption {
	return func(c *serverConfig) { c.Addr = addr }
}

// WithTLS makes the server accept only TLS connections.
func WithTLS(config *tls.Config) ServerOption {
	return func(c *serverConfig) { c.TLS = config }
}

// WithSASL makes the server demand a login by DIGEST-MD5 as one of these users, like one with
// sessionRequireClientSASLAuth. The map has each user's password.
func WithSASL(passwords map[string]string) ServerOption {
	return func(c *serverConfig) { c.SASL = requiredSASL(passwords) }
}

func requiredSASL(passwords map[string]string) zkserver.SASL {
	return zkserver.SASL{Passwords: passwords, Required: true}
}

// WithSessionTimeouts sets the bounds of the session timeout that a client can negotiate.
// Zero keeps a default: 100 milliseconds and 10 minutes.
func WithSessionTimeouts(shortest, longest time.Duration) ServerOption {
	return func(c *serverConfig) {
		c.MinSessionTimeout = shortest
		c.MaxSessionTimeout = longest
	}
}

// WithZooKeeper35 makes the server lack what came with ZooKeeper 3.6: like a server of 3.5, it
// hangs up on a multi-read or a persistent watch.
func WithZooKeeper35() ServerOption {
	return func(c *serverConfig) { c.Release = zkserver.Release35 }
}

// NewServer starts a server that is closed when the test ends.
func NewServer(t TB, opts ...ServerOption) *Server {
	t.Helper()
	s, err := StartServer(opts...)
	if err != nil {
		t.Fatalf("%v", err)
		return nil
	}
	t.Cleanup(s.zk.Close)
	return s
}

// StartServer starts a server that the caller must close.
func StartServer(opts ...ServerOption) (*Server, error) {
	var config serverConfig
	for _, opt := range opts {
		opt(&config)
	}
	zk, err := zkserver.Start(zkserver.Config(config))
	if err != nil {
		return nil, fmt.Errorf("start ZooKeeper server: %w", err)
	}
	return &Server{zk: zk}, nil
}

// Addr returns the server's host and port, which is its connect string.
func (s *Server) Addr() string { return s.zk.Addr() }

// Close stops the server for good, and returns when its goroutines are gone. It does not wait for
// an interceptor that is blocked. It is safe to repeat.
func (s *Server) Close() error {
	s.zk.Close()
	return nil
}

// Stop begins an outage: connections are cut and new ones refused. Data and sessions are kept, and
// no session times out.
func (s *Server) Stop() { s.zk.Stop() }

// Restart stops the server if it is running, and listens again on the same address. As after a real
// restart, each session has a whole timeout in which to return.
func (s *Server) Restart() error { return s.zk.Restart() }

// Disconnect cuts every connection. Sessions survive, and clients can reconnect at once.
func (s *Server) Disconnect() { s.zk.Disconnect() }

// RequireSASL is [WithSASL] for a running server, and replaces its users. A connection that has
// logged in stays so: follow it with [Server.Disconnect] to make every client log in again.
func (s *Server) RequireSASL(passwords map[string]string) { s.zk.SetSASL(requiredSASL(passwords)) }

// ExpireSession ends a session as if it had timed out. Its ephemeral nodes are gone on return; its
// client finds out when it reconnects. See [Server.Owner] for a way to learn an id.
func (s *Server) ExpireSession(id int64) { s.zk.ExpireSession(id) }

// ExpireSessions expires the session of every client. Nodes from [Server.Load] stay.
func (s *Server) ExpireSessions() { s.zk.ExpireSessions() }

// Stats counts a server's requests so far, and what it holds now.
// Pings and the other requests that only keep up a session or its watches are not counted.
type Stats struct {
	Reads       int // requests that read or sync a node, failed ones included
	Writes      int // requests that change or check nodes, failed ones included; a multi is one
	Sessions    int // open sessions, connected or not
	Connections int // connections that have a session
	Watches     int // armed watches, each of one connection, path and kind
}

// Stats returns the server's counts.
func (s *Server) Stats() Stats { return Stats(s.zk.Stats()) }

// Traffic measures what a server's clients have had it send so far.
type Traffic struct {
	Listings  int // requests that list a node's children
	SentBytes int // in replies and events, without their headers
}

// Traffic returns the server's measures.
func (s *Server) Traffic() Traffic { return Traffic(s.zk.Traffic()) }
