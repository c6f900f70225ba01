// Package wiretest stands in for a Pinot server's Netty port, for tests.
package wiretest

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/wire"
)

// TB is the part of [testing.TB] that a server needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// A Handler returns the DataTable that answers a request, or nil for no reply.
// The server puts the request's id into it. Handlers run side by side, and ctx
// ends with the request's connection.
type Handler func(ctx context.Context, r wire.Request) []byte

// A Server listens on loopback until its test ends.
type Server struct {
	listener net.Listener
	handle   Handler
	accepted atomic.Int64
	open     atomic.Int64
	life     context.Context
	end      context.CancelFunc
	serving  sync.WaitGroup
}

// NewServer starts a server.
func NewServer(t TB, handle Handler) *Server {
	t.Helper()
	return NewTLSServer(t, nil, handle)
}

// NewTLSServer starts a server that speaks TLS, unless config is nil.
func NewTLSServer(t TB, config *tls.Config, handle Handler) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("listen as a Pinot server: %v", err)
	}
	s := &Server{listener: listener, handle: handle}
	s.life, s.end = context.WithCancel(context.Background())
	s.serving.Go(func() { s.accept(config) })
	t.Cleanup(s.Close)
	return s
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Port returns the server's port. Its host is 127.0.0.1.
func (s *Server) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

// Accepted returns how many connections were ever made to the server.
func (s *Server) Accepted() int { return int(s.accepted.Load()) }

// Open returns how many connections the server has.
func (s *Server) Open() int { return int(s.open.Load()) }

// Close drops every connection as a killed server would, and waits for the handlers.
func (s *Server) Close() {
	s.listener.Close()
	s.end()
	s.serving.Wait()
}

func (s *Server) accept(config *tls.Config) {
	for {
		socket, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.accepted.Add(1)
		s.open.Add(1)
		ctx, hangUp := context.WithCancel(s.life)
		s.serving.Go(func() {
			<-ctx.Done()
			socket.Close()
			s.open.Add(-1)
		})
		stream := socket
		if config != nil {
			stream = tls.Server(socket, config)
		}
		s.serving.Go(func() {
			defer hangUp()
			s.serve(ctx, stream)
		})
	}
}

func (s *Server) serve(ctx context.Context, stream net.Conn) {
	for {
		id, request, err := ReadRequest(stream)
		if err != nil {
			return
		}
		s.serving.Go(func() {
			if reply := s.handle(ctx, request); reply != nil && ctx.Err() == nil {
				// A connection takes each write whole, so replies do not mix.
				_, _ = stream.Write(Frame(datatabletest.WithRequestID(reply, id)))
			}
		})
	}
}

// Frame returns a message with its length before it.
func Frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

// ReadRequest reads one frame, and returns the request in it and its id.
func ReadRequest(r io.Reader) (int64, wire.Request, error) {
	var size int32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return 0, wire.Request{}, err
	}
	return decodeRequest(io.LimitReader(r, int64(size)))
}
