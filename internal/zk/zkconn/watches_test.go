package zkconn_test

import (
	"context"
	"net"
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
	// By then the connection has had the reply to a sync, with a zxid past the changes.
	server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if c.number == 2 && op == opSetWatches {
			return 0, net.ErrClosed
		}
		return c.Conn.Write(packet)
	})})
	paths := watchNodes(t, server, s, "/n", 50)
	server.Stop()
	for _, path := range paths {
		server.Put(path, nil)
	}
	require.NoError(t, server.Restart())
	p.await(zkconn.SessionResumed, 1)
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

func TestWatchThatFiresDuringAReadIsArmedAgain(t *testing.T) {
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
