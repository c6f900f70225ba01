package wire_test

import (
	"context"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newPool leaves the timeouts that a test does not set too long to matter.
func newPool(t *testing.T, config wire.Config) *wire.Pool {
	if config.StallTimeout == 0 {
		config.StallTimeout = time.Hour
	}
	pool := wire.NewPool(config)
	t.Cleanup(pool.Close)
	return pool
}

func requestFor(table string) wire.Request {
	return wire.Request{Query: &query.Query{Table: table}}
}

// replyOf returns a reply whose only cell is text.
func replyOf(id int64, text string) []byte {
	return datatabletest.Reply{
		Columns:   []query.Column{{Name: "text", Type: query.String}},
		Rows:      [][]query.Value{{query.StringValue(text)}},
		RequestID: id,
	}.Bytes()
}

func filler(size int) string { return strings.Repeat("x", size) }

// echo answers with the table's name.
func echo(_ context.Context, r wire.Request) []byte { return replyOf(0, r.Query.Table) }

// A script is a server of which the test itself reads and writes every byte.
type script struct {
	t        *testing.T
	pool     *wire.Pool
	listener *net.TCPListener
}

func newScript(t *testing.T, config wire.Config) *script {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	require.NoError(t, listener.SetDeadline(time.Now().Add(testenv.Patience)))
	return &script{t: t, pool: newPool(t, config), listener: listener}
}

// A pending is a call of Query on a goroutine of its own.
type pending struct {
	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
	table  *datatable.Table
	err    error
}

func (s *script) ask(r wire.Request) *pending {
	return s.askWithin(testenv.Context(s.t), r)
}

func (s *script) askWithin(ctx context.Context, r wire.Request) *pending {
	ctx, cancel := context.WithCancel(ctx)
	p := &pending{t: s.t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.table, p.err = s.pool.Query(ctx, s.listener.Addr().String(), r)
	}()
	return p
}

func (p *pending) text() string {
	p.t.Helper()
	require.NoError(p.t, p.failure())
	return p.table.Text(0, 0)
}

func (p *pending) failure() error {
	<-p.done
	return p.err
}

// A peer is the server's end of a connection.
type peer struct {
	t *testing.T
	net.Conn
}

func (s *script) accept() peer {
	s.t.Helper()
	conn, err := s.listener.Accept()
	require.NoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(testenv.Patience)))
	return peer{s.t, conn}
}

// warm returns a connection that has carried one request and its reply.
func (s *script) warm() peer {
	s.t.Helper()
	first := s.ask(requestFor("first"))
	p := s.accept()
	p.answer(p.next(), "first")
	require.Equal(s.t, "first", first.text())
	return p
}

// next reads a request, and returns its id.
func (p peer) next() int64 {
	p.t.Helper()
	id, _, err := wiretest.ReadRequest(p)
	require.NoError(p.t, err)
	return id
}

func (p peer) answer(id int64, text string) {
	p.t.Helper()
	p.send(wiretest.Frame(replyOf(id, text)))
}

func (p peer) send(b []byte) {
	p.t.Helper()
	_, err := p.Write(b)
	require.NoError(p.t, err)
}

// awaitClose waits until the pool has hung up.
func (p peer) awaitClose() {
	p.t.Helper()
	_, err := io.Copy(io.Discard, p)
	require.NotErrorIs(p.t, err, os.ErrDeadlineExceeded)
}
