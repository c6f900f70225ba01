package zkdriver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

const (
	patience = 30 * time.Second
	poll     = 2 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a client of an embedded server, with what its hooks and sockets have seen.
type rig struct {
	*Client
	t      *testing.T
	ctx    context.Context
	server *zkserver.Server

	dials, closedSockets atomic.Int32
	expiries             atomic.Int32
	breach               atomic.Pointer[IncompatibleError]
}

const rigMaxPacket = 256 << 10

func startRig(t *testing.T, alter func(*seams)) *rig {
	t.Helper()
	server, err := zkserver.Start(zkserver.Config{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)

	r := &rig{t: t, ctx: ctx, server: server}
	r.Client = New(ctx, Config{
		Servers:        []string{server.Addr()},
		SessionTimeout: time.Minute,
		ACL:            zkwire.OpenACL(),
		MaxPacket:      rigMaxPacket,
		MaxReply:       rigMaxPacket,
		Hooks: Hooks{
			Dial:         r.dialServer,
			Disconnected: func(*Conn) {},
			Event:        func(zkwire.Event) {},
			Expired:      func() { r.expiries.Add(1) },
			Incompatible: func(err *IncompatibleError) { r.breach.CompareAndSwap(nil, err) },
			Logf:         func(string, ...any) {},
		},
	})
	seams := r.seams()
	if alter != nil {
		alter(&seams)
	}
	require.NoError(t, r.startWith(seams))
	t.Cleanup(func() { require.NoError(t, r.Stop()) })
	return r
}

func (r *rig) dialServer(address string) (net.Conn, time.Time, error) {
	r.dials.Add(1)
	raw, err := new(net.Dialer).DialContext(r.ctx, "tcp", address)
	return &observedConn{Conn: raw, rig: r}, time.Time{}, err
}

func (r *rig) accept() *Conn {
	r.t.Helper()
	conn, ok := r.Accept()
	require.True(r.t, ok, "the session is over")
	return conn
}

type observedConn struct {
	net.Conn
	rig    *rig
	closed atomic.Bool
}

func (c *observedConn) Close() error {
	if c.closed.CompareAndSwap(false, true) {
		c.rig.closedSockets.Add(1)
	}
	return c.Conn.Close()
}

func TestAcceptWaitsForEarlierCalls(t *testing.T) {
	r := startRig(t, nil)
	first := r.accept()
	require.True(t, first.takeSlot(r.ctx), "as a call whose goroutine has not reached the driver yet")

	r.server.Disconnect()
	accepted := make(chan *Conn, 1)
	go func() {
		conn, _ := r.Accept()
		accepted <- conn
	}()
	require.Eventually(t, func() bool { return r.server.Stats().Connections == 1 }, patience, poll)
	assert.Never(t, func() bool { return len(accepted) > 0 }, 200*time.Millisecond, poll)
	r.slots.release()

	second := <-accepted
	require.NotNil(t, second)
	require.ErrorIs(t, first.Create(r.ctx, "/late", nil, 0), zkwire.ConnectionLoss)
	_, err := second.Stat(r.ctx, "/late", false)
	require.ErrorIs(t, err, zkwire.NoNode, "a call on the old connection went out on the new one")
}

func TestExpiryClosesTheSocketAndEndsTheSession(t *testing.T) {
	r := startRig(t, nil)
	r.accept()
	r.server.ExpireSessions()

	_, ok := r.Accept()
	require.False(t, ok)
	require.EqualValues(t, 1, r.expiries.Load())
	require.Eventually(t, func() bool { return r.closedSockets.Load() == 2 }, patience, poll)
	require.NoError(t, r.Stop())
	require.EqualValues(t, 2, r.dials.Load(), "one for the session, and one to learn of its end")
	require.Zero(t, r.server.Stats().Sessions)
}

// At one of these sizes, the second operation's header straddles the end of the driver's buffer.
func TestOversizedMultiIsRefused(t *testing.T) {
	r := startRig(t, nil)
	conn := r.accept()
	for size := rigMaxPacket - 50; size < rigMaxPacket; size++ {
		multi := r.NewMulti(2)
		multi.Add(zkwire.Write{Op: zkwire.OpSetData, Path: "/a", Data: make([]byte, size)})
		multi.Add(zkwire.Write{Op: zkwire.OpCheck, Path: "/a"})
		_, err := conn.Commit(r.ctx, multi)
		require.ErrorIs(t, err, ErrTooLarge)
	}
	require.Zero(t, r.server.Stats().Writes)
}

func TestErrorsBecomeCodes(t *testing.T) {
	r := startRig(t, nil)
	conn := r.accept()
	for _, code := range append([]zkwire.Code{zkwire.SystemError, -4321}, codesInUse...) {
		if code == zkwire.AuthFailed || code == zkwire.AuthRequired {
			continue // This server hangs up with that reply. The self-test's does not.
		}
		remove := r.server.Intercept(func(int64, zkwire.Op, string) zkserver.Verdict {
			return zkserver.Verdict{Refusal: code}
		})
		data, stat, err := conn.Get(r.ctx, "/", false)
		remove()
		require.Equal(t, errorOf(code), err)
		require.Nil(t, data)
		require.Zero(t, stat)
	}

	require.Equal(t, zkwire.NoNode, translate(fmt.Errorf("get /a: %w", zk.ErrNoNode)))
	other := errors.New("anything else")
	require.Equal(t, other, translate(other))
}
