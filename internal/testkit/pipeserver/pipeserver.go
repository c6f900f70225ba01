// Package pipeserver runs an HTTP server on connections in memory. They have deadlines and no
// buffers, so under testing/synctest a test can be a slow client and take no time.
package pipeserver

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Server serves until its test ends.
type Server struct {
	t        *testing.T
	accepted listener
}

// Start runs a server.
func Start(t *testing.T, server *http.Server) *Server {
	s := &Server{t: t, accepted: make(listener)}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(s.accepted) })
	t.Cleanup(func() {
		_ = server.Close()
		serving.Wait()
	})
	return s
}

type listener chan net.Conn

func (l listener) Accept() (net.Conn, error) {
	conn, open := <-l
	if !open {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l listener) Close() error {
	close(l)
	return nil
}

func (l listener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// A Client is one connection.
type Client struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

// Send opens a connection, and returns once the server has taken some text from it.
func (s *Server) Send(text string) *Client {
	near, far := net.Pipe()
	s.accepted <- far
	s.t.Cleanup(func() { _ = near.Close() })
	_, err := io.WriteString(near, text)
	require.NoError(s.t, err)
	return &Client{Conn: near, t: s.t, replies: bufio.NewReader(near)}
}

// A Reply is a response that has been read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Reply reads the next reply.
func (c *Client) Reply() Reply {
	response, err := http.ReadResponse(c.replies, nil)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

// Drain returns how many more bytes come until the server hangs up.
func (c *Client) Drain() int64 {
	n, _ := io.Copy(io.Discard, c.replies)
	return n
}
