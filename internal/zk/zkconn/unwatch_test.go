package zkconn_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

func awaitWatches(t *testing.T, server *helixtest.Server, want int) {
	t.Helper()
	eventually(t, "the server has the expected watches", func() bool { return server.Stats().Watches == want })
}

// reconnect cuts the connection, and returns once the session's watches are restored.
func (p *peer) reconnect(server *helixtest.Server) {
	p.t.Helper()
	resumed := len(p.paths(zkconn.SessionResumed))
	server.Disconnect()
	p.await(zkconn.SessionResumed, resumed+1)
}

// countOp counts the requests of one type.
func countOp(counted zkwire.Op, n *atomic.Int32) dialFunc {
	return tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if op == int(counted) {
			n.Add(1)
		}
		return c.Conn.Write(packet)
	})
}

func TestUnwatchActsAsIfTheWatchHadFired(t *testing.T) {
	var removals atomic.Int32
	server, p, s := connect(t, zkconn.Config{Connect: "/root", Dial: countOp(zkwire.OpRemoveWatches, &removals)})
	ctx := bounded(t)
	server.Put("/root/a", nil)
	_, _, err := s.GetW(ctx, "/a")
	require.NoError(t, err)
	_, _, err = s.ChildrenW(ctx, "/a")
	require.NoError(t, err)
	_, err = s.StatW(ctx, "/missing")
	require.ErrorIs(t, err, zkconn.ErrNotFound)

	s.Unwatch("/never", false)
	s.Unwatch("/missing", true)
	s.Unwatch("/missing", false)
	s.Unwatch("/a", false)
	p.await(zkconn.NodeChanged, 2)
	require.Equal(t, 1, server.Stats().Watches)
	s.Unwatch("/a", true)
	p.await(zkconn.ChildrenChanged, 1)

	p.reconnect(server)
	require.Zero(t, server.Stats().Watches)
	require.ElementsMatch(t, []string{"/a", "/missing"}, p.paths(zkconn.NodeChanged))
	require.Equal(t, []string{"/a"}, p.paths(zkconn.ChildrenChanged))
	require.EqualValues(t, 3, removals.Load())
}

func TestRemovalsAskedForDuringAnOutageHappen(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	paths := watchNodes(t, server, s, "/n", 100)
	require.NoError(t, s.WatchTree(bounded(t), "/tree"))
	server.Stop()
	p.await(zkconn.SessionSuspended, 1)
	s.UnwatchTree("/tree")
	for _, path := range paths[1:] {
		s.Unwatch(path, false)
	}
	require.NoError(t, server.Restart())
	p.await(zkconn.SessionResumed, 1)
	require.Equal(t, 1, server.Stats().Watches)
	require.ElementsMatch(t, paths[1:], p.paths(zkconn.NodeChanged))
}

func TestARemovalOutlastsItsConnection(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if op == int(zkwire.OpRemoveWatches) {
			return 0, net.ErrClosed
		}
		return c.Conn.Write(packet)
	})})
	paths := watchNodes(t, server, s, "/n", 1)
	s.Unwatch(paths[0], false)
	p.await(zkconn.SessionResumed, 1)
	require.Zero(t, server.Stats().Watches)
	require.Equal(t, paths, p.paths(zkconn.NodeChanged))
}

func TestCancelledCallsLeaveNoWatch(t *testing.T) {
	for op, call := range map[zkwire.Op]func(context.Context, *zkconn.Session) error{
		zkwire.OpAddWatch: func(ctx context.Context, s *zkconn.Session) error { return s.WatchTree(ctx, "/a") },
		zkwire.OpGetData: func(ctx context.Context, s *zkconn.Session) error {
			_, _, err := s.GetW(ctx, "/a")
			return err
		},
		zkwire.OpSetWatches: func(ctx context.Context, s *zkconn.Session) error {
			_, err := s.StatChildrenW(ctx, "/a")
			return err
		},
	} {
		ctx, giveUp := context.WithCancel(bounded(t))
		returned := make(chan struct{})
		release := sync.OnceFunc(func() { close(returned) })
		server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, sent int, packet []byte) (int, error) {
			if sent == int(op) {
				giveUp()
				<-returned
			}
			return c.Conn.Write(packet)
		})})
		t.Cleanup(release)
		server.Put("/a", nil)
		require.ErrorIs(t, call(ctx, s), context.Canceled)
		release()
		require.NoError(t, s.Sync(bounded(t), "/"))
		awaitWatches(t, server, 0)
		p.reconnect(server)
		require.Zero(t, server.Stats().Watches)
	}
}
