package zkserver

import (
	"io"
	"sync"

	"github.com/strand/strand/internal/zk/zkwire"
)

const (
	// outboxLimit is how much unsent output stops a connection's requests from being served.
	// Events do not wait for room. A client that reads none is silent too, and so expires.
	outboxLimit = 1 << 20
)

// An outbox queues a connection's packets, so that the server never writes under its lock and a
// burst of replies goes out in one write.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	pending zkwire.Buffer
	sealed  bool
}

func newOutbox() *outbox {
	o := &outbox{}
	o.changed.L = &o.mu
	return o
}

func (o *outbox) reply(xid int32, zxid int64, code zkwire.Code, body zkwire.Buffer) {
	o.send(make(zkwire.Buffer, 0, zkwire.ReplyHeaderSize).Int(xid).Long(zxid).Int(int32(code)), body)
}

func (o *outbox) send(header, body zkwire.Buffer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sealed {
		return
	}
	o.pending = o.pending.Int(int32(len(header) + len(body)))
	o.pending = append(o.pending, header...)
	o.pending = append(o.pending, body...)
	o.changed.Broadcast()
}

// seal discards whatever is sent from now on. What is already queued still goes out.
func (o *outbox) seal() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sealed = true
	o.changed.Broadcast()
}

func (o *outbox) awaitRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) >= outboxLimit && !o.sealed {
		o.changed.Wait()
	}
}

// drain writes to w until that fails, or the outbox is sealed and empty.
func (o *outbox) drain(w io.Writer) {
	var batch zkwire.Buffer
	for {
		batch = o.next(batch)
		if len(batch) == 0 {
			return
		}
		if _, err := w.Write(batch); err != nil {
			return
		}
	}
}

// next waits for output and takes all of it, leaving spare to be filled.
func (o *outbox) next(spare zkwire.Buffer) zkwire.Buffer {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) == 0 && !o.sealed {
		o.changed.Wait()
	}
	batch := o.pending
	o.pending = spare[:0]
	o.changed.Broadcast()
	return batch
}
