package zksuite

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

// link opens a session whose chroot is the site's root.
func (s site) link(t *testing.T, config zkconn.Config) (*zkconn.Link, *zkconn.Session) {
	config.Connect = s.addr + s.root
	link, err := zkconn.NewLink(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, link.Close()) })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	session, err := link.Connected(ctx)
	require.NoError(t, err)
	return link, session
}

func testLinkReadsAndWrites(t *testing.T, s site) {
	ctx := t.Context()
	link, session := s.link(t, zkconn.Config{})
	require.NoError(t, zkconn.EnsurePath(ctx, link, "/a/b"))
	require.ErrorIs(t, session.Create(ctx, "/a", nil, zkconn.Persistent), zkconn.ErrExists)
	require.ErrorIs(t, session.Delete(ctx, "/a", zkconn.AnyVersion), zkconn.ErrNotEmpty)

	stats, err := session.Multi(ctx, zkconn.SetOp("/a", []byte("x"), 0), zkconn.CheckOp("/a/b", 0))
	require.NoError(t, err)
	data, stat, err := session.Get(ctx, "/a")
	require.NoError(t, err)
	require.Equal(t, "x", string(data))
	require.Equal(t, stats[0], stat)

	_, err = session.Multi(ctx, zkconn.DeleteOp("/a/b", 0), zkconn.CheckOp("/a", 0), zkconn.DeleteOp("/a", 1))
	require.ErrorIs(t, err, zkconn.ErrConflict)
	var failure *zkconn.MultiError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, 1, failure.Index)
	children, _, err := session.Children(ctx, "/a")
	require.NoError(t, err)
	require.Equal(t, []string{"b"}, children)

	require.NoError(t, zkconn.DeleteTree(ctx, link, "/a"))
	_, err = session.Stat(ctx, "/a")
	require.ErrorIs(t, err, zkconn.ErrNotFound)
}

func testLinkWatchesEphemeral(t *testing.T, s site) {
	ctx := t.Context()
	leaving, owner := s.link(t, zkconn.Config{})
	staying, observer := s.link(t, zkconn.Config{})
	deletions := make(chan string, 1)
	defer staying.Subscribe(func(e zkconn.Event) {
		if e.Kind == zkconn.NodeDeleted {
			deletions <- e.Path
		}
	})()

	require.NoError(t, owner.Create(ctx, "/live", nil, zkconn.Ephemeral))
	stat, err := observer.StatW(ctx, "/live")
	require.NoError(t, err)
	require.Equal(t, owner.ID(), stat.Owner)

	require.NoError(t, leaving.Close())
	require.Eventually(t, func() bool { return len(deletions) > 0 }, patience, pollInterval)
	require.Equal(t, "/live", <-deletions)
}

func testLinkDigest(t *testing.T, s site) {
	ctx := t.Context()
	private := []zkconn.ACL{{Perms: zkwire.PermAll, Scheme: "digest", ID: digestID}}
	_, owner := s.link(t, zkconn.Config{User: "ann", Password: "secret", ACL: private})
	_, other := s.link(t, zkconn.Config{User: "ann", Password: "wrong"})
	require.NoError(t, owner.Create(ctx, "/private", nil, zkconn.Persistent))
	_, _, err := owner.Get(ctx, "/private")
	require.NoError(t, err)
	_, _, err = other.Get(ctx, "/private")
	require.ErrorIs(t, err, zkconn.ErrDenied)
}

func testLinkGetsMany(t *testing.T, s site) {
	ctx := t.Context()
	private := []zkconn.ACL{{Perms: zkwire.PermAll, Scheme: "digest", ID: digestID}}
	_, owner := s.link(t, zkconn.Config{User: "ann", Password: "secret", ACL: private})
	require.NoError(t, owner.Create(ctx, "/private", []byte("x"), zkconn.Persistent))
	var sent multiReads
	_, session := s.link(t, zkconn.Config{Dial: sent.dial})
	require.NoError(t, session.Create(ctx, "/full", []byte("y"), zkconn.Ephemeral))
	require.NoError(t, session.Create(ctx, "/nil", nil, zkconn.Persistent))

	paths := []string{"/full", "/missing", "/private", "/nil"}
	var want []zkconn.Read
	for _, path := range paths {
		data, stat, err := session.Get(ctx, path)
		want = append(want, zkconn.Read{Data: data, Stat: stat, Err: err})
	}
	require.Equal(t, want, session.GetMany(ctx, paths))
	require.EqualValues(t, 1, sent.batches.Load())
	require.EqualValues(t, len(paths), sent.singles.Load(), "the batch needs no read of its own for any node")

	// ZooKeeper treats an unknown request as one before 3.6 treats a multi-read.
	old := multiReads{unknown: true}
	link, _ := s.link(t, zkconn.Config{Dial: old.dial})
	for range 5 {
		require.NoError(t, zkconn.Retry(ctx, link, func(session *zkconn.Session) error {
			reads := session.GetMany(ctx, []string{"/full", "/nil"})
			return errors.Join(reads[0].Err, reads[1].Err)
		}))
	}
	require.Contains(t, []int64{1, 2, 3}, old.batches.Load(),
		"one if the refusal arrives before the hanging up, and three if it never does")
}

// multiReads counts a link's reads, and can make its multi-reads unknown to the server.
type multiReads struct {
	unknown          bool
	batches, singles atomic.Int64
}

func (m *multiReads) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	return countedConn{Conn: conn, multiReads: m}, err
}

type countedConn struct {
	net.Conn
	*multiReads
}

func (c countedConn) Write(packet []byte) (int, error) {
	const opAt = 8
	switch zkwire.Op(binary.BigEndian.Uint32(packet[opAt:])) {
	case zkwire.OpGetData:
		c.singles.Add(1)
	case zkwire.OpMultiRead:
		c.batches.Add(1)
		if c.unknown {
			binary.BigEndian.PutUint32(packet[opAt:], 999)
		}
	}
	return c.Conn.Write(packet)
}
