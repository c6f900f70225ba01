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

// A bypassRequest is a request that the driver does not see, and nor its reply.
type bypassRequest struct {
	op zkwire.Op
	// encode returns the body, or nil if there is nothing to send after all. No other
	// request is sent between its call and the sending of this one.
	encode func() zkwire.Buffer
	// answered, if set, is called by the socket's reader, in order with events and other
	// replies, even if the caller has given up.
	answered func(zkwire.Code)
}

// Request sends a request that the driver has no call for, and returns the body of its reply.
func (c *Conn) Request(ctx context.Context, op zkwire.Op, body zkwire.Buffer) ([]byte, error) {
	return c.bypass(ctx, bypassRequest{op: op, encode: func() zkwire.Buffer { return body }})
}

func (c *Conn) bypass(ctx context.Context, request bypassRequest) ([]byte, error) {
	if !c.takeSlot(ctx) {
		return nil, zkwire.ConnectionLoss
	}
	// The wait does not end with the connection, as other calls do. roundTrip sees that
	// end itself, and first looks for a reply that came just before it.
	sessionOver := c.client.ctx.Done()
	return runInSlot(c.client.slots, ctx.Done(), sessionOver, func() ([]byte, error) {
		return c.roundTrip(request, c.ctx.Done())
	})
}

func (c *Conn) roundTrip(request bypassRequest, lost <-chan struct{}) ([]byte, error) {
	replies := c.socket.sendBypassing(request)
	if replies == nil {
		return nil, nil
	}
	select {
	case reply := <-replies:
		return reply.body, errorOf(reply.code)
	case <-lost:
	}
	select {
	case reply := <-replies:
		return reply.body, errorOf(reply.code)
	default:
		return nil, zkwire.ConnectionLoss
	}
}

// sendBypassing returns the channel that the reply will come on, or nil if it sent nothing.
func (s *socket) sendBypassing(request bypassRequest) <-chan bypassReply {
	s.writing.Lock()
	defer s.writing.Unlock()
	body := request.encode()
	if body == nil {
		return nil
	}
	xid, replies := s.bypass.expect(request.answered)
	size := zkwire.RequestHeaderSize + len(body)
	packet := make(zkwire.Buffer, 0, zkwire.LengthSize+size).Int(int32(size)).Int(xid).Int(int32(request.op))
	s.sendLocked(append(packet, body...))
	return replies
}

// bypassTable holds the bypassing requests of one socket that await their replies.
type bypassTable struct {
	mu      sync.Mutex
	count   int32 // of requests so far, modulo bypassXids
	waiting map[int32]awaitedReply
}

type awaitedReply struct {
	answered func(zkwire.Code)
	replies  chan<- bypassReply
}

type bypassReply struct {
	code zkwire.Code
	body []byte
}

// expect returns the id for a new request, and the channel that its reply will come on.
func (t *bypassTable) expect(answered func(zkwire.Code)) (int32, <-chan bypassReply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[int32]awaitedReply{}
	}
	t.count = (t.count + 1) % bypassXids
	xid := firstBypassXid + t.count
	replies := make(chan bypassReply, 1)
	t.waiting[xid] = awaitedReply{answered: answered, replies: replies}
	return xid, replies
}

func (t *bypassTable) deliver(xid int32, reply bypassReply) {
	t.mu.Lock()
	awaited, ok := t.waiting[xid]
	delete(t.waiting, xid)
	t.mu.Unlock()
	if !ok {
		return
	}
	if awaited.answered != nil {
		awaited.answered(reply.code)
	}
	awaited.replies <- reply
}
