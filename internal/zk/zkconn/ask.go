package zkconn

import (
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The client numbers its requests from 1 up, and ZooKeeper reserves a few ids just
// below 0. Ours are the lowest there are, and go round long before they could meet.
const (
	firstOwnXid = math.MinInt32
	ownXids     = 1 << 30
)

func isOwn(xid int32) bool { return xid < firstOwnXid+ownXids }

// asks are the requests that a wire has sent past the client, which has no call for them.
type asks struct {
	mu      sync.Mutex
	sent    int32
	waiting map[int32]chan<- ownReply
	lost    atomic.Bool // one was not answered
}

type ownReply struct {
	code zkwire.Code
	body []byte
}

func (a *asks) add(reply chan<- ownReply) (xid int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == nil {
		a.waiting = map[int32]chan<- ownReply{}
	}
	a.sent = (a.sent + 1) % ownXids
	a.waiting[firstOwnXid+a.sent] = reply
	return firstOwnXid + a.sent
}

func (a *asks) deliver(xid int32, reply ownReply) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiter, ok := a.waiting[xid]; ok {
		waiter <- reply
		delete(a.waiting, xid)
	}
}

// ask sends a request of our own, and returns the body of its reply. It waits for as
// long as the connection lasts.
func (w *wire) ask(op zkwire.Op, body []byte) ([]byte, error) {
	replies := make(chan ownReply, 1)
	request := append(zkwire.Buffer{}.Int(w.asks.add(replies)).Int(int32(op)), body...)
	w.send(zkwire.Buffer{}.Bytes(request))
	select {
	case reply := <-replies:
		return reply.body, errorOf(reply.code)
	case <-w.ctx.Done():
	}
	if len(replies) == 0 {
		return nil, ErrDisconnected
	}
	reply := <-replies // It came just before the end.
	return reply.body, errorOf(reply.code)
}

// takeOwn consumes the present packet if it answers a request of ours.
func (w *wire) takeOwn(header []byte) error {
	xid := int32At(header, xidAt)
	if !isOwn(xid) {
		return nil
	}
	reply := ownReply{zkwire.Code(int32At(header, replyCodeAt)), make([]byte, w.body)}
	if _, err := io.ReadFull(w.in, reply.body); err != nil {
		return err
	}
	w.unread, w.body = nil, 0
	w.asks.deliver(xid, reply)
	return nil
}
