package zkconn_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
)

const serverLimit = 1<<20 - 1

func TestCallsUnderAChroot(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Connect: "/deep/root"})
	ctx := bounded(t)
	require.NoError(t, zkconn.EnsurePath(ctx, s, "/a"))
	_, _, err := s.ChildrenW(ctx, "/")
	require.NoError(t, err)
	require.NoError(t, s.Create(ctx, "/z", []byte{}, zkconn.Ephemeral))
	require.Equal(t, []string{"a", "z"}, server.Children("/deep/root"))
	require.Equal(t, []string{"/"}, p.paths(zkconn.ChildrenChanged))

	data, _, err := s.Get(ctx, "/a")
	require.NoError(t, err)
	require.Nil(t, data)
	data, stat, err := s.Get(ctx, "/z")
	require.NoError(t, err)
	require.Equal(t, []byte{}, data)
	require.Equal(t, s.ID(), stat.Owner)

	stat, err = s.Set(ctx, "/a", []byte("xy"), 0)
	require.NoError(t, err)
	require.EqualValues(t, 1, stat.Version)
	require.EqualValues(t, 2, stat.DataLength)
	require.Greater(t, stat.Mzxid, stat.Czxid)

	_, err = s.Set(ctx, "/a", nil, 0)
	require.ErrorIs(t, err, zkconn.ErrConflict)
	require.ErrorIs(t, s.Create(ctx, "/a", nil, zkconn.Persistent), zkconn.ErrExists)
	require.ErrorIs(t, s.Create(ctx, "/z/child", nil, zkconn.Persistent), zkconn.ErrInvalid)
	require.ErrorIs(t, s.Delete(ctx, "/", zkconn.AnyVersion), zkconn.ErrNotEmpty)
	require.NoError(t, s.Delete(ctx, "/a", 1))
	_, _, err = s.Get(ctx, "/a")
	require.ErrorIs(t, err, zkconn.ErrNotFound)
	require.EqualError(t, err, "get /a: not found")
}

func TestMultiNamesTheCulprit(t *testing.T) {
	server, _, s := connect(t, zkconn.Config{Connect: "/root"})
	server.Put("/root", nil)
	ops := []zkconn.Op{
		zkconn.CreateOp("/a", nil, zkconn.Persistent),
		zkconn.SetOp("/a", []byte("x"), 0),
		zkconn.CheckOp("/a", 7),
		zkconn.DeleteOp("/a", zkconn.AnyVersion),
	}
	_, err := s.Multi(bounded(t), ops...)
	require.ErrorIs(t, err, zkconn.ErrConflict)
	culprit, ok := errors.AsType[*zkconn.MultiError](err)
	require.True(t, ok)
	require.Equal(t, 2, culprit.Index)
	require.ErrorContains(t, err, "check /a")
	require.Empty(t, server.Children("/root"))

	ops[2] = zkconn.CheckOp("/a", 1)
	stats, err := s.Multi(bounded(t), ops...)
	require.NoError(t, err)
	require.Len(t, stats, 4)
	require.EqualValues(t, 1, stats[1].Version)
}

func TestBadArgumentsAreNotSent(t *testing.T) {
	server, _, s := connect(t, zkconn.Config{Connect: "/root"})
	ctx, before := bounded(t), server.Stats()
	bad := []string{"", "a", "/a/", "//a", "/.", "/../b", "/a\x00", "/a\x1b[2J", "/\xff", "/\ue000", "/😀"}
	for _, path := range bad {
		_, _, err := s.GetW(ctx, path)
		require.ErrorIs(t, err, zkconn.ErrInvalid, "%q", path)
		require.ErrorContains(t, err, fmt.Sprintf("%q", path))
		require.ErrorIs(t, s.Create(ctx, path, nil, zkconn.Persistent), zkconn.ErrInvalid)
		require.ErrorIs(t, zkconn.EnsurePath(ctx, s, path), zkconn.ErrInvalid)
		require.ErrorIs(t, zkconn.DeleteTree(ctx, s, path), zkconn.ErrInvalid)
		_, err = s.Multi(ctx, zkconn.CheckOp("/", 0), zkconn.DeleteOp(path, 0))
		require.ErrorIs(t, err, zkconn.ErrInvalid)
	}
	const container = 4
	_, err := s.Multi(ctx, zkconn.CreateOp("/a", nil, container))
	require.ErrorIs(t, err, zkconn.ErrInvalid)
	require.ErrorIs(t, zkconn.DeleteTree(ctx, s, "/"), zkconn.ErrInvalid)
	require.Equal(t, before, server.Stats())
}

func TestSizeLimitIsExact(t *testing.T) {
	largest := make(chan int, 8)
	dial := tap(func(c *tappedConn, _ int, packet []byte) (int, error) {
		if len(packet) > 1000 {
			largest <- len(packet) - 4
		}
		return c.Conn.Write(packet)
	})
	server, p, s := connect(t, zkconn.Config{Connect: "/root", Dial: dial})
	server.Put("/root/a", nil)
	ctx := bounded(t)
	for overhead, write := range map[int]func(data []byte) error{
		54: func(data []byte) error { return s.Create(ctx, "/b", data, zkconn.Persistent) },
		27: func(data []byte) error {
			_, err := s.Set(ctx, "/a", data, zkconn.AnyVersion)
			return err
		},
		124: func(data []byte) error {
			ops := []zkconn.Op{
				zkconn.CreateOp("/c", data, zkconn.Persistent),
				zkconn.SetOp("/c", nil, 0),
				zkconn.DeleteOp("/c", 1),
			}
			_, err := s.Multi(ctx, ops...)
			require.Equal(t, err == nil, s.Fits(ops...) == len(ops))
			return err
		},
	} {
		err := write(make([]byte, serverLimit-overhead+1))
		require.ErrorIs(t, err, zkconn.ErrTooLarge)
		require.ErrorContains(t, err, "1048576 bytes")
		require.NoError(t, write(make([]byte, serverLimit-overhead)))
		require.Equal(t, serverLimit, <-largest)
	}
	_, _, err := s.Get(ctx, "/"+strings.Repeat("a", serverLimit))
	require.ErrorIs(t, err, zkconn.ErrTooLarge)
	require.Empty(t, p.paths(zkconn.SessionSuspended))
}

// At one of these sizes, the second operation's header straddles the end of the client's buffer.
func TestOversizedMultiDoesNotCrash(t *testing.T) {
	const limit = 256 << 10
	_, _, s := connect(t, zkconn.Config{MaxPacket: limit})
	for size := limit - 50; size < limit; size++ {
		_, err := s.Multi(bounded(t), zkconn.SetOp("/a", make([]byte, size), 0), zkconn.CheckOp("/a", 0))
		require.ErrorIs(t, err, zkconn.ErrTooLarge)
	}
}

func TestOversizedReplyFailsOnlyItsCall(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{MaxPacket: 1000, MaxReply: 100_000})
	server.Put("/large", make([]byte, 200_000))
	server.Put("/small", make([]byte, 90_000))
	_, _, err := s.Get(bounded(t), "/large")
	require.ErrorIs(t, err, zkconn.ErrTooLarge)
	data, _, err := s.Get(bounded(t), "/small")
	require.NoError(t, err)
	require.Len(t, data, 90_000)
	require.Empty(t, p.paths(zkconn.SessionSuspended))
}

func TestAbandonedCallsAreBoundedAndKeepTheirData(t *testing.T) {
	release := make(chan struct{})
	server, _, s := connect(t, zkconn.Config{Dial: stallCreates(release)})
	server.Put("/q", nil)
	buffer := []byte("meant")
	abandonCreates(t, s, 1000, buffer)
	copy(buffer, "later")

	close(release)
	require.NoError(t, s.Sync(bounded(t), "/"))
	names := server.Children("/q")
	require.LessOrEqual(t, len(names), 256)
	for _, name := range names {
		data, _ := server.Get("/q/" + name)
		require.Equal(t, "meant", string(data))
	}
}

func TestLostReplyAndUntypedCode(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	server.Intercept(func(r helixtest.Request) error {
		return map[string]error{"/lost": helixtest.ErrLoseReply, "/broken": errors.New("disk full")}[r.Path]
	})
	err := s.Create(bounded(t), "/broken", nil, zkconn.Persistent)
	require.EqualError(t, err, "create /broken: system error in ZooKeeper")
	require.ErrorIs(t, s.Create(bounded(t), "/lost", nil, zkconn.Persistent), zkconn.ErrDisconnected)
	p.await(zkconn.SessionResumed, 1)
	require.Contains(t, server.Children("/"), "lost")
}

func TestEnsurePathWritesOnlyWhatIsMissing(t *testing.T) {
	server, p, _ := connect(t, zkconn.Config{})
	server.Put("/a", []byte("kept"))
	for range 2 {
		require.NoError(t, zkconn.EnsurePath(bounded(t), p.Link, "/a/b/c"))
		require.Equal(t, 2, server.Stats().Writes)
	}
	require.Equal(t, []string{"c"}, server.Children("/a/b"))
}

func TestDeleteTreeCopesWithInterference(t *testing.T) {
	server, p, _ := connect(t, zkconn.Config{})
	for i := range 300 {
		server.Put(fmt.Sprintf("/tree/%d/%d", i%10, i), nil)
	}
	server.Put("/tree2", nil)
	faults := make(chan func(), 3)
	faults <- func() { server.Delete("/tree/3") }
	faults <- server.Disconnect
	faults <- func() { server.Put("/tree/late/comer", nil) }
	server.Intercept(func(r helixtest.Request) error {
		if strings.Count(r.Path, "/") == 3 && len(faults) > 0 {
			(<-faults)()
		}
		return nil
	})
	for range 2 {
		require.NoError(t, zkconn.DeleteTree(bounded(t), p.Link, "/tree"))
		require.False(t, slices.Contains(server.Children("/"), "tree"))
	}
	require.Empty(t, faults)
	require.Contains(t, server.Children("/"), "tree2")
}
