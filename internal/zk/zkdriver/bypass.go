package zkdriver

import (
	"context"
	"math"
	"sync"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The driver numbers its requests from 1 up, and ZooKeeper reserves a few ids just below 0.
// Those of bypassing requests are the lowest there are, and go round long before they could meet.
const (
	firstBypassXid = math.MinInt32
	bypassXids     = 1 << 30
)

func isBypassXid(xid int32) bool { return xid < firstBypassXid+bypassXids }

// Request sends a request that the driver has no call for, and returns the body of
// its reply. The request bypasses the driver, which sees neither it nor the reply.
func (c *Conn) Request(ctx context.Context, op zkwire.Op, body []byte) ([]byte, error) {
	if !c.takeSlot(ctx) {
		return nil, zkwire.ConnectionLoss
	}
	// The wait does not end with the connection, as other calls do. roundTrip sees that
	// end itself, and first looks for a reply that came just before it.
	sessionOver := c.client.ctx.Done()
	return runInSlot(c.client.slots, ctx.Done(), sessionOver, func() ([]byte, error) {
		return c.socket.roundTrip(op, body)
	})
}

func (s *socket) roundTrip(op zkwire.Op, body []byte) ([]byte, error) {
	xid, replies := s.bypass.expect()
	request := append(zkwire.Buffer{}.Int(xid).Int(int32(op)), body...)
	s.send(zkwire.Buffer{}.Bytes(request))
	select {
	case reply := <-replies:
		return reply.body, errorOf(reply.code)
	case <-s.ctx.Done():
	}
	select {
	case reply := <-replies:
		return reply.body, errorOf(reply.code)
	default:
		return nil, zkwire.ConnectionLoss
	}
}

// bypassTable holds the bypassing requests of one socket that await their replies.
type bypassTable struct {
	mu      sync.Mutex
	count   int32 // of requests so far, modulo bypassXids
	waiting map[int32]chan<- bypassReply
}

type bypassReply struct {
	code zkwire.Code
	body []byte
}

// expect returns the id for a new request, and the channel that its reply will come on.
func (t *bypassTable) expect() (int32, <-chan bypassReply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[int32]chan<- bypassReply{}
	}
	t.count = (t.count + 1) % bypassXids
	xid := firstBypassXid + t.count
	replies := make(chan bypassReply, 1)
	t.waiting[xid] = replies
	return xid, replies
}

func (t *bypassTable) deliver(xid int32, reply bypassReply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if replies, ok := t.waiting[xid]; ok {
		replies <- reply
		delete(t.waiting, xid)
	}
}
