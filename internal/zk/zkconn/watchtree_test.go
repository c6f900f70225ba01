package zkconn_test

import (
	"encoding/binary"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

func TestTreeWatchesAreCounted(t *testing.T) {
	var added atomic.Int32
	server, p, s := connect(t, zkconn.Config{Connect: "/root", Dial: countOp(zkwire.OpAddWatch, &added)})
	ctx := bounded(t)
	require.NoError(t, s.WatchTree(ctx, "/dir"))
	require.NoError(t, s.WatchTree(ctx, "/dir"))
	require.EqualValues(t, 1, added.Load())

	s.UnwatchTree("/dir")
	p.reconnect(server)
	server.Put("/root/dir/a", nil)
	require.NoError(t, s.Sync(ctx, "/"))
	require.Equal(t, []string{"/dir", "/dir/a"}, p.paths(zkconn.NodeCreated))

	s.UnwatchTree("/dir")
	awaitWatches(t, server, 0)
	p.reconnect(server)
	require.Zero(t, server.Stats().Watches)
	require.Empty(t, p.paths(zkconn.NodeChanged), "nobody had a one-time watch")
}

func TestStatChildrenWListsNothing(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	ctx := bounded(t)
	_, err := s.StatChildrenW(ctx, "/dir")
	require.ErrorIs(t, err, zkconn.ErrNotFound)
	require.Empty(t, p.paths(zkconn.NodeDeleted))

	server.Put("/dir/a", nil)
	stat, err := s.StatChildrenW(ctx, "/dir")
	require.NoError(t, err)
	require.EqualValues(t, 1, stat.NumChildren)
	p.reconnect(server)
	require.Empty(t, p.paths(zkconn.ChildrenChanged))
	server.Put("/dir/b", nil)
	p.await(zkconn.ChildrenChanged, 1)
	require.Zero(t, server.Traffic().Listings)

	before := server.Traffic()
	_, _, err = s.Children(ctx, "/dir")
	require.NoError(t, err)
	listSize := len(zkwire.Buffer{}.Texts([]string{"a", "b"}).Stat(stat))
	require.Equal(t, helixtest.Traffic{Listings: 1, SentBytes: before.SentBytes + listSize}, server.Traffic())
}

func TestAnOldServerHangsUpOnOneTreeOnly(t *testing.T) {
	p := newPeer(t, zkconn.Config{Connect: helixtest.NewServer(t, helixtest.WithZooKeeper35()).Addr()})
	s := p.session()
	require.ErrorIs(t, s.WatchTree(bounded(t), "/a"), errors.ErrUnsupported)
	p.await(zkconn.SessionResumed, 1)
	require.False(t, s.WatchesTrees())
	require.False(t, s.Batches())
	require.ErrorIs(t, s.WatchTree(bounded(t), "/a"), errors.ErrUnsupported)
	require.NoError(t, s.Sync(bounded(t), "/"))
	require.Len(t, p.paths(zkconn.SessionSuspended), 1)
}

// treeRefusals are the ways in which a server without tree watches meets the request for one.
var treeRefusals = map[string]func(c *tappedConn, packet []byte) (int, error){
	"unimplemented": func(c *tappedConn, packet []byte) (int, error) {
		binary.BigEndian.PutUint32(packet[8:], 999)
		return c.Conn.Write(packet)
	},
	"marshalling error": func(c *tappedConn, packet []byte) (int, error) {
		_, err := c.Conn.Write(zkwire.Buffer{}.Bytes(packet[4:12]))
		return len(packet), err
	},
	"hanging up": func(*tappedConn, []byte) (int, error) { return 0, net.ErrClosed },
}

func refuseTrees(fromConn int, refuse func(*tappedConn, []byte) (int, error)) dialFunc {
	return tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number >= fromConn && op == int(zkwire.OpAddWatch) {
			return refuse(c, packet)
		}
		return c.Conn.Write(packet)
	})
}

func TestARefusedTreeIsUnsupported(t *testing.T) {
	for name, refuse := range treeRefusals {
		t.Run(name, func(t *testing.T) {
			_, p, s := connect(t, zkconn.Config{Dial: refuseTrees(1, refuse)})
			ctx := bounded(t)
			err := zkconn.Retry(ctx, s, func(s *zkconn.Session) error { return s.WatchTree(ctx, "/a") })
			require.ErrorIs(t, err, errors.ErrUnsupported)
			require.False(t, s.WatchesTrees())
			require.Equal(t, name == "marshalling error", s.Batches())
			require.Same(t, s, p.session())
		})
	}
}

func TestASessionWhoseTreesCannotBeRestoredEnds(t *testing.T) {
	for name, refuse := range treeRefusals {
		t.Run(name, func(t *testing.T) {
			server, p, s := connect(t, zkconn.Config{Dial: refuseTrees(2, refuse)})
			require.NoError(t, s.WatchTree(bounded(t), "/a"))
			server.Disconnect()
			p.await(zkconn.SessionStarted, 2)
			require.Empty(t, p.paths(zkconn.SessionResumed))
			require.False(t, p.session().WatchesTrees())
		})
	}
}
