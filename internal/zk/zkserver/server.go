// Package zkserver is an in-memory ZooKeeper server for tests and trials.
//
// It speaks the wire protocol of a standalone ZooKeeper 3.9, and package zksuite holds it to that
// server's behaviour. Container and TTL nodes, persistent watches that are not recursive, lists in
// a multi-read and reconfiguration are answered with "unimplemented". Four-letter commands
// and Kerberos are absent too. Sessions expire on time, not at the next tick, and children are listed
// in order.
//
// One lock guards the tree, the sessions and the watches. Replies and events are queued under it,
// which gives every client ZooKeeper's ordering.
package zkserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// Config configures a Server. The zero value is usable.
type Config struct {
	Addr              string        // default: a free port on 127.0.0.1
	TLS               *tls.Config   // default: plain TCP
	MinSessionTimeout time.Duration // default: 100ms
	MaxSessionTimeout time.Duration // default: 10m
	SASL              SASL          // at first; default: none
	Release           Release       // default: 3.9
}

// A Release is a line of ZooKeeper's, whose watches and multi-reads the server imitates.
type Release int

// The releases that differ in those.
const (
	Release39 Release = iota
	Release38         // as from 3.6 on: a new watch on a path may replace another
	Release35         // hangs up on a multi-read or a persistent watch
)

// A Server is a ZooKeeper server. Its methods are safe for concurrent use.
type Server struct {
	config       Config
	interceptors hookList[Interceptor]
	droppers     hookList[func(path string) bool]

	lifeCycle  sync.Mutex // orders Stop, Restart and Close; taken before mu
	closed     bool
	goroutines sync.WaitGroup

	mu            sync.Mutex
	listener      net.Listener // nil while stopped
	sasl          SASL
	tree          *tree
	watches       watchTable
	conns         map[*conn]bool
	sessions      map[int64]*session
	lastSession   int64
	reads, writes int
	traffic       Traffic
}

// Stats counts a server's requests so far, and what it holds now.
type Stats struct {
	Reads, Writes                  int
	Sessions, Connections, Watches int
}

// Traffic counts the lists of children that a server was asked for, and the bytes of the bodies it sent.
type Traffic struct{ Listings, SentBytes int }

// Start returns a server that is listening.
func Start(config Config) (*Server, error) {
	config.Addr = cmp.Or(config.Addr, "127.0.0.1:0")
	config.MinSessionTimeout = cmp.Or(config.MinSessionTimeout, 100*time.Millisecond)
	config.MaxSessionTimeout = cmp.Or(config.MaxSessionTimeout, 10*time.Minute)
	lowest := config.MinSessionTimeout
	highest := config.MaxSessionTimeout
	if lowest < time.Millisecond || lowest > highest || highest.Milliseconds() > math.MaxInt32 {
		return nil, fmt.Errorf("session timeouts from %v to %v: want a range between 1ms and 24 days", lowest, highest)
	}
	listener, err := listen(config)
	if err != nil {
		return nil, err
	}
	config.Addr = listener.Addr().String()
	s := &Server{
		config:      config,
		tree:        newTree(),
		watches:     newWatchTable(),
		conns:       map[*conn]bool{},
		sessions:    map[int64]*session{},
		lastSession: randomSessionBase(),
	}
	s.SetSASL(config.SASL)
	s.open(listener)
	return s, nil
}

// randomSessionBase gives ids the shape of ZooKeeper's: a byte for the server, five that differ
// between starts, and two that count.
func randomSessionBase() int64 {
	const serverID = 1
	return serverID<<56 | rand.Int64N(1<<39)<<16
}

func listen(config Config) (net.Listener, error) {
	if config.TLS != nil {
		return tls.Listen("tcp", config.Addr, config.TLS)
	}
	return net.Listen("tcp", config.Addr)
}

func (s *Server) open(listener net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener = listener
	for _, sess := range s.sessions {
		sess.renew()
	}
	s.goroutines.Go(func() { Accept(listener, s.adopt) })
}

// Accept passes each connection of listener to adopt, until listener is closed.
func Accept(listener net.Listener, adopt func(net.Conn)) {
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			adopt(socket)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(10 * time.Millisecond) // out of file descriptors, most likely
		}
	}
}

func (s *Server) adopt(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil {
		_ = socket.Close()
		return
	}
	c := newConn(socket)
	s.conns[c] = true
	s.goroutines.Go(func() { s.serve(c) })
}

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.config.Addr }

// Stop closes the port and every connection. Data and sessions are kept, and no session times out.
func (s *Server) Stop() {
	s.lifeCycle.Lock()
	defer s.lifeCycle.Unlock()
	s.stop()
}

func (s *Server) stop() {
	s.mu.Lock()
	if s.listener != nil {
		_ = s.listener.Close()
		s.listener = nil
	}
	s.dropAll()
	for _, sess := range s.sessions {
		sess.timer.Stop()
	}
	s.mu.Unlock()
	s.goroutines.Wait()
}

// Restart stops the server if it is running, and listens again on the same address.
// Every session gets a whole timeout in which to return.
func (s *Server) Restart() error {
	s.lifeCycle.Lock()
	defer s.lifeCycle.Unlock()
	if s.closed {
		return errors.New("restart: server is closed")
	}
	s.stop()
	listener, err := listen(s.config)
	if err != nil {
		return fmt.Errorf("restart: %w", err)
	}
	s.open(listener)
	return nil
}

// Close stops the server for good. It is safe to repeat.
func (s *Server) Close() {
	s.lifeCycle.Lock()
	defer s.lifeCycle.Unlock()
	s.closed = true
	s.stop()
}

// Disconnect cuts every connection. Sessions survive.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropAll()
}

func (s *Server) dropAll() {
	for c := range s.conns {
		s.drop(c)
	}
}

// Stats returns the server's counts.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Reads: s.reads, Writes: s.writes, Sessions: len(s.sessions)}
	for _, sess := range s.sessions {
		if sess.conn != nil {
			stats.Connections++
			stats.Watches += len(s.watches.watches[sess.conn])
		}
	}
	return stats
}

// Traffic returns the server's traffic so far.
func (s *Server) Traffic() Traffic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.traffic
}
