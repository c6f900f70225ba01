package zkconn_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
)

const patience = 30 * time.Second

const (
	opCreate     = 1
	opExists     = 3
	opGet        = 4
	opChildren   = 12
	opAuth       = 100
	opSetWatches = 101
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func bounded(t testing.TB) context.Context { return within(t, patience) }

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 2*time.Millisecond, what)
}

// A peer is a link under test, with the events it has emitted.
type peer struct {
	*zkconn.Link
	t      testing.TB
	mu     sync.Mutex
	events []zkconn.Event
}

func newPeer(t testing.TB, cfg zkconn.Config) *peer {
	t.Helper()
	link, err := zkconn.NewLink(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, link.Close()) })
	p := &peer{Link: link, t: t}
	link.Subscribe(func(e zkconn.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.events = append(p.events, e)
	})
	return p
}

// connect starts a server and connects to it. In cfg, Connect holds only the chroot.
func connect(t testing.TB, cfg zkconn.Config) (*helixtest.Server, *peer, *zkconn.Session) {
	t.Helper()
	server := helixtest.NewServer(t)
	cfg.Connect = server.Addr() + cfg.Connect
	p := newPeer(t, cfg)
	return server, p, p.session()
}

func (p *peer) session() *zkconn.Session {
	p.t.Helper()
	s, err := p.Connected(bounded(p.t))
	require.NoError(p.t, err)
	return s
}

func (p *peer) seen() []zkconn.Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

func (p *peer) paths(kind zkconn.EventKind) (paths []string) {
	for _, e := range p.seen() {
		if e.Kind == kind {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

func (p *peer) await(kind zkconn.EventKind, count int) {
	p.t.Helper()
	arrived := func() bool { return len(p.paths(kind)) >= count }
	require.Eventually(p.t, arrived, patience, 2*time.Millisecond, "%d times %v", count, kind)
}

// failure starts the link and returns the error of its first attempt.
func (p *peer) failure() error {
	p.t.Helper()
	_, err := p.Connected(within(p.t, 0))
	require.Error(p.t, err)
	require.Eventually(p.t, func() bool { return p.Status().Err != nil }, patience, 2*time.Millisecond)
	return p.Status().Err
}

// watchNodes creates and watches n nodes.
func watchNodes(t *testing.T, server *helixtest.Server, s *zkconn.Session, prefix string, n int) []string {
	t.Helper()
	ctx := bounded(t)
	var group errgroup.Group
	group.SetLimit(64)
	paths := make([]string, n)
	for i := range paths {
		paths[i] = fmt.Sprintf("%s%05d", prefix, i)
		server.Put(paths[i], nil)
		group.Go(func() error {
			_, _, err := s.GetW(ctx, paths[i])
			return err
		})
	}
	require.NoError(t, group.Wait())
	return paths
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A tappedConn shows each request after the handshake to a function, which decides what becomes of it.
type tappedConn struct {
	net.Conn
	number  int // from 1, in the order dialed
	greeted bool
	closed  context.Context
	cancel  func()
	write   func(c *tappedConn, op int, packet []byte) (int, error)
}

func tap(write func(c *tappedConn, op int, packet []byte) (int, error)) dialFunc {
	var dials atomic.Int32
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := dialTCP(ctx, address)
		if err != nil {
			return nil, err
		}
		c := &tappedConn{Conn: conn, number: int(dials.Add(1)), write: write}
		c.closed, c.cancel = context.WithCancel(context.Background())
		return c, nil
	}
}

func (c *tappedConn) Write(packet []byte) (int, error) {
	if !c.greeted {
		c.greeted = true
		return c.Conn.Write(packet)
	}
	return c.write(c, int(binary.BigEndian.Uint32(packet[8:])), packet)
}

func (c *tappedConn) Close() error {
	c.cancel()
	return c.Conn.Close()
}

// stallCreates blocks the first connection at its first create, until it closes or release does.
func stallCreates(release <-chan struct{}) dialFunc {
	return tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number == 1 && op == opCreate {
			select {
			case <-release:
			case <-c.closed.Done():
				time.Sleep(20 * time.Millisecond) // the client sees the loss with its queue still full
			}
		}
		return c.Conn.Write(packet)
	})
}

// abandonCreates starts n creates under /q and gives up on them.
func abandonCreates(t *testing.T, s *zkconn.Session, n int, data []byte) {
	t.Helper()
	ctx := within(t, 300*time.Millisecond)
	errs := make(chan error)
	for i := range n {
		go func() { errs <- s.Create(ctx, fmt.Sprint("/q/", i), data, zkconn.Persistent) }()
	}
	for range n {
		require.ErrorIs(t, <-errs, context.DeadlineExceeded)
	}
}

// mute returns a connection whose other end sends answer and then nothing.
func mute(answer string) net.Conn {
	ours, theirs := net.Pipe()
	go func() {
		buffer := make([]byte, 1024)
		for pending := answer; ; pending = "" {
			if _, err := theirs.Read(buffer); err != nil {
				return
			}
			if pending != "" {
				_, _ = theirs.Write([]byte(pending))
			}
		}
	}()
	return ours
}
