package zkconn_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

func TestEventsSurviveASecondCutDuringTheRestore(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number == 2 && op == opSetWatches {
			return len(packet), nil
		}
		return c.Conn.Write(packet)
	})})
	paths := watchNodes(t, server, s, "/n", 50)
	server.Disconnect()
	p.await(zkconn.SessionResumed, 1)
	for _, path := range paths {
		server.Put(path, nil)
	}
	require.NoError(t, s.Sync(bounded(t), "/"), "its reply carries a zxid past the changes")

	server.Disconnect()
	p.await(zkconn.NodeChanged, len(paths))
	require.ElementsMatch(t, paths, p.paths(zkconn.NodeChanged))
}

func TestRefusedRestoreIsRepeated(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number == 2 && op == opSetWatches {
			// Send a read of a missing node in its place, to get an error for an answer.
			xid := slices.Clone(packet[4:8])
			read := zkwire.Buffer(xid).Int(opGet).Text("/x").Bool(false)
			_, err := c.Conn.Write(zkwire.Buffer{}.Bytes(read))
			return len(packet), err
		}
		return c.Conn.Write(packet)
	})})
	path := watchNodes(t, server, s, "/n", 1)[0]
	server.Disconnect()
	server.Put(path, nil)
	p.await(zkconn.NodeChanged, 1)
}

// keepBusy reads through the link until the test ends.
func keepBusy(t *testing.T, p *peer) {
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for range 8 {
		readers.Go(func() {
			for ctx := t.Context(); ctx.Err() == nil; {
				if s, err := p.Connected(ctx); err == nil {
					_, _ = s.Stat(ctx, "/")
				}
			}
		})
	}
}

func TestMegabytesOfWatchesSurviveABusyReconnect(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	paths := watchNodes(t, server, s, "/"+strings.Repeat("n", 800), 2000)
	keepBusy(t, p)

	server.Stop()
	for _, path := range paths {
		server.Put(path, nil)
	}
	require.NoError(t, server.Restart())
	p.await(zkconn.NodeChanged, len(paths))
	require.True(t, slices.Equal(paths, slices.Sorted(slices.Values(p.paths(zkconn.NodeChanged)))))
	require.Len(t, p.paths(zkconn.SessionSuspended), 1)
}

// The race detector is the judge of this test.
func TestReconnectsWithWatchesAndTrafficDoNotRace(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	watchNodes(t, server, s, "/"+strings.Repeat("n", 100), 5000)
	keepBusy(t, p)
	for i := range 10 {
		server.Disconnect()
		p.await(zkconn.SessionResumed, i+1)
	}
	require.Empty(t, p.paths(zkconn.NodeChanged), "nothing changed")
}

// countWatches counts the reads that ask for a watch.
func countWatches(n *atomic.Int32) dialFunc {
	return tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if op == opGet || op == opExists || op == opChildren {
			n.Add(int32(packet[len(packet)-1]))
		}
		return c.Conn.Write(packet)
	})
}

func TestAnArmedPathIsNotArmedAgain(t *testing.T) {
	var sent atomic.Int32
	server, p, s := connect(t, zkconn.Config{Connect: "/root", Dial: countWatches(&sent)})
	ctx := bounded(t)
	// arms reads /a in every way, twice, and returns how many watches that asked for.
	arms := func(want error) int32 {
		require.NoError(t, s.Sync(ctx, "/"))
		for range 2 {
			_, _, err := s.GetW(ctx, "/a")
			require.ErrorIs(t, err, want)
			_, err = s.StatW(ctx, "/a")
			require.ErrorIs(t, err, want)
			_, _, err = s.ChildrenW(ctx, "/a")
			require.ErrorIs(t, err, want)
		}
		return sent.Swap(0)
	}

	server.Put("/root/a", nil)
	require.EqualValues(t, 2, arms(nil))
	require.EqualValues(t, 0, arms(nil))
	server.Put("/root/a", nil)
	require.EqualValues(t, 1, arms(nil))
	server.Put("/root/a/b", nil)
	require.EqualValues(t, 1, arms(nil))
	s.Disarm("/a")
	require.EqualValues(t, 2, arms(nil))
	server.Delete("/root/a")
	require.EqualValues(t, 4, arms(zkconn.ErrNotFound), "one get, one stat and both lists")
	server.Put("/root/a", nil)
	require.EqualValues(t, 2, arms(nil))
	kinds := []zkconn.EventKind{zkconn.NodeChanged, zkconn.ChildrenChanged, zkconn.NodeDeleted, zkconn.NodeCreated}
	for _, kind := range kinds {
		require.Contains(t, p.paths(kind), "/a", kind)
	}
}

func TestWatchThatFiresDuringAPlainReadIsArmedAgain(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	path := watchNodes(t, server, s, "/n", 1)[0]
	change := sync.OnceFunc(func() { server.Put(path, []byte("1")) })
	server.Intercept(func(helixtest.Request) error {
		change()
		return nil
	})
	data, _, err := s.GetW(bounded(t), path)
	require.NoError(t, err)
	require.Equal(t, "1", string(data))
	require.Len(t, p.paths(zkconn.NodeChanged), 1, "the event comes before the reply")

	server.Put(path, []byte("2"))
	p.await(zkconn.NodeChanged, 2)
}

func TestWatchInFlightDoesNotCountAsArmed(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	server.Put("/a", nil)
	ctx, giveUp := context.WithCancel(bounded(t))
	release := make(chan struct{})
	var gets atomic.Int32
	server.Intercept(func(helixtest.Request) error {
		if gets.Add(1) > 1 {
			return nil
		}
		giveUp()
		<-release
		return helixtest.ErrDeny
	})
	_, _, err := s.GetW(ctx, "/a")
	require.ErrorIs(t, err, context.Canceled)

	go close(release)
	_, _, err = s.GetW(bounded(t), "/a")
	require.NoError(t, err)
	server.Put("/a", nil)
	p.await(zkconn.NodeChanged, 1)
}

func TestCancelledSubscriberHearsNoMore(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{})
	path := watchNodes(t, server, s, "/n", 1)[0]
	var heard atomic.Int32
	p.Subscribe(func(zkconn.Event) { heard.Add(1) })()
	server.Put(path, nil)
	require.NoError(t, s.Sync(bounded(t), "/"))
	require.Len(t, p.paths(zkconn.NodeChanged), 1)
	require.Zero(t, heard.Load())
}
