package participant_test

import (
	"context"
	"encoding/binary"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/zkwire"
	"github.com/strand/strand/participant"
)

// backlog is more messages than a queue may have and still be listed after each change.
const backlog = 600

// startBehind starts a participant with a backlog of loads of db0. Each takes a value from
// proceed, and one runs at a time. Other resources' transitions do not wait.
func (r *rig) startBehind() (proceed chan struct{}, depth *atomic.Int64) {
	proceed = make(chan struct{})
	depth = new(atomic.Int64)
	slowly := func(ctx context.Context, _ participant.Transition) error {
		select {
		case <-proceed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	r.start(participant.WithWorkers(2),
		participant.WithHooks(participant.Hooks{QueueDepth: func(n int) { depth.Store(int64(n)) }}))
	r.walk("db_0", "OFFLINE", "SLAVE")
	loads := r.loads(backlog, 1)
	for _, m := range loads {
		r.on(m.Simple["PARTITION_NAME"], slowly)
	}
	r.together(loads...)
	r.await("the backlog to be read", func() bool { return depth.Load() == backlog })
	r.settle()
	return proceed, depth
}

func TestLongQueueIsNotListedForEachChange(t *testing.T) {
	r := newRig(t)
	proceed, depth := r.startBehind()
	listings := r.count(helixtest.OpChildren, queue)
	reads := r.count(helixtest.OpGet, queue+"/")
	for i := range 20 {
		proceed <- struct{}{}
		r.await("one message fewer", func() bool { return depth.Load() == int64(backlog-1-i) })
	}
	r.walk("db_0", "SLAVE", "MASTER")
	assert.LessOrEqual(t, listings.Load(), int64(2))
	assert.Less(t, reads.Load(), int64(5), "the promotion, and what was deleted during a listing")
}

func TestBacklogHoldsUpNoOtherResource(t *testing.T) {
	for name, opts := range map[string][]helixtest.ServerOption{
		"by events":   nil,
		"by listings": {helixtest.WithZooKeeper35()},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigOn(t, helixtest.NewServer(t, opts...), "empty-cluster")
			proceed, _ := r.startBehind()
			r.walk("db_0", "SLAVE", "MASTER")

			load := r.send(r.transition("db_1", "OFFLINE", "SLAVE"))
			r.settle()
			for range 2 { // The load that is running, and that whose turn is next.
				proceed <- struct{}{}
			}
			r.awaitGone(load)

			close(proceed)
			r.awaitDrained()
			assert.Len(t, r.record(r.statePath("db0")).Maps, backlog)
			assert.Len(t, r.log(), backlog+3, "each ran once")
		})
	}
}

func TestLongQueueLosesNoMessageWithItsEvent(t *testing.T) {
	t.Run("sent during an outage", func(t *testing.T) {
		r := newRig(t, helix.WithSessionTimeout(4*patience))
		r.startBehind()
		promotion := r.transition("db_0", "SLAVE", "MASTER")
		r.Stop()
		path := r.send(promotion)
		assert.NoError(t, r.Restart())
		r.awaitGone(path)
		assert.Equal(t, "MASTER", r.stored("db_0"))
	})
	t.Run("dropped", func(t *testing.T) {
		r := newRig(t, helix.WithSessionTimeout(2*time.Second))
		r.startBehind()
		r.DropEvents(func(path string) bool { return strings.HasPrefix(path, queue) })
		r.walk("db_0", "SLAVE", "MASTER")
	})
}

// A treelessConn has the server answer a request for a recursive watch as ZooKeeper 3.5 does.
type treelessConn struct{ net.Conn }

func (c treelessConn) Write(packet []byte) (int, error) {
	const opAt, unknownOp = 8, 999
	if len(packet) >= opAt+4 && binary.BigEndian.Uint32(packet[opAt:]) == uint32(zkwire.OpAddWatch) {
		binary.BigEndian.PutUint32(packet[opAt:], unknownOp)
	}
	return c.Conn.Write(packet)
}

func TestLongQueueDoesNotCostTheSessionOnAnOlderServer(t *testing.T) {
	var older atomic.Bool
	r := newRig(t, helix.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && older.Load() {
			conn = treelessConn{conn}
		}
		return conn, err
	}))
	proceed, _ := r.startBehind()
	session := r.session()

	older.Store(true)
	r.Disconnect()
	r.walk("db_0", "SLAVE", "MASTER")
	close(proceed)
	r.awaitDrained()
	assert.Equal(t, session, r.session())
	assert.Len(t, r.log(), backlog+2, "each ran once, and none was reset")
}
