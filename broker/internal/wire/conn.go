package wire

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"
)

// A call is a request on a connection.
type call struct {
	id int64
	// reserve is nil once it has been asked.
	reserve func(bytes int) error
	done    chan outcome
	// end is how many bytes the connection had been given, up to this request's
	// last. It is 0 until the request is being written.
	end int64
	// heard is how many frames the connection had begun to read before the call.
	heard int64
	// dialled means that the call waited for its connection to be made.
	dialled bool
	// left is when the caller stopped waiting, and zero until then.
	left time.Time
}

// An outcome is a reply or an error.
type outcome struct {
	frame []byte
	err   error
	// stale means that the connection may have died before the request was made.
	stale bool
}

// A conn is a connection to a server. A retired one takes no more calls, and
// closes when nobody waits for it.
type conn struct {
	pool   *Pool
	server *server
	stream net.Conn
	// life ends when the connection is to close, for the reason that is its cause.
	life context.Context
	end  context.CancelCauseFunc
	// writing has an element while a request is being written.
	writing chan struct{}

	// The pool's lock guards the rest.

	// calls has every request that may still get a reply, also if its caller has left.
	calls map[int64]*call
	// waiting counts the calls whose caller has not left.
	waiting int
	// Of the written bytes of requests, the server is known to have read the first taken.
	written, taken int64
	heard          int64
	// inBulk is set while a large reply is being read.
	inBulk  bool
	retired bool
	// failure is why the connection broke, if it did.
	failure error
}

var errRetired = errors.New("the connection is no longer needed")

func newConn(p *Pool, s *server, stream net.Conn) *conn {
	c := &conn{pool: p, server: s, stream: stream, writing: make(chan struct{}, 1), calls: map[int64]*call{}}
	c.life, c.end = context.WithCancelCause(p.life)
	return c
}

// run reads replies until the connection ends, and then fails the calls that are left.
func (c *conn) run(socket net.Conn) {
	// Closing the socket ends a read or a write at once. Closing a TLS stream would wait to say so.
	closed := make(chan struct{})
	context.AfterFunc(c.life, func() {
		socket.Close()
		close(closed)
	})
	c.end(newReader(c).readAll())
	c.failAll(context.Cause(c.life))
	<-closed
}

func (c *conn) failAll(err error) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if !errors.Is(err, errRetired) {
		c.failure = err
	}
	c.retire()
	anyStale := false
	for _, call := range c.calls {
		stale := !call.dialled && call.heard == c.heard && errors.Is(err, errBroken)
		anyStale = anyStale || stale
		c.finish(call, outcome{err: err, stale: stale})
	}
	clear(c.calls)
	if anyStale {
		// What ended this one unnoticed, such as a host's restart, has ended the others too.
		for _, other := range slices.Clone(c.server.conns) {
			other.retire()
		}
	}
}

// add takes a call on. The caller holds the lock.
func (c *conn) add(call *call) {
	call.heard = c.heard
	c.calls[call.id] = call
	c.waiting++
}

// finish lets a call's caller go, unless it has left. The caller holds the lock.
func (c *conn) finish(call *call, o outcome) {
	if !call.left.IsZero() {
		return
	}
	call.left = time.Now()
	call.done <- o
	c.waiting--
	if c.retired && c.waiting == 0 {
		c.end(errRetired)
	}
}

// retire is called with the lock held.
func (c *conn) retire() {
	c.retired = true
	c.pool.withdraw(c)
	if c.waiting == 0 {
		c.end(errRetired)
	}
}

// abandon notes that a call's caller has left, for the reason that its context gives.
func (c *conn) abandon(call *call, reason error) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if !call.left.IsZero() {
		return
	}
	c.finish(call, outcome{err: reason})
	silent := call.heard == c.heard
	switch {
	case call.end == 0:
		delete(c.calls, call.id)
	case c.inBulk && c.waiting == 0:
		// The reply that is being read no longer counts against anyone's memory.
		c.retire()
	case silent && errors.Is(reason, context.DeadlineExceeded):
		// A slow query looks just like a dead connection, and a new one costs little.
		c.retire()
	}
}

// safeBacklog is less than any system's buffer for a socket's outgoing bytes.
const safeBacklog = 8 << 10

// write sends a call's request, unless ctx or the connection ends first. A
// failure ends the connection, and reaches the call that way.
func (c *conn) write(ctx context.Context, call *call, frame []byte) {
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return
	case <-c.life.Done():
		return
	}

	c.pool.mu.Lock()
	c.written += int64(len(frame))
	call.end = c.written
	// A write that fits into the socket's buffer cannot block. Any other gets a
	// goroutine: the caller must be free to leave, and half a request would spoil
	// the connection for everyone.
	mayBlock := c.written-c.taken > safeBacklog
	if mayBlock && c.life.Err() == nil {
		kept := slices.Clone(frame)
		c.pool.goroutines.Go(func() { c.writePatiently(kept) })
	}
	c.pool.mu.Unlock()

	if !mayBlock {
		_, err := c.stream.Write(frame)
		c.wrote(err)
	}
}

// writePatiently fails only if the server stops reading, however long the frame is.
func (c *conn) writePatiently(frame []byte) {
	var err error
	for piece := range slices.Chunk(frame, 256<<10) {
		_ = c.stream.SetWriteDeadline(time.Now().Add(c.pool.config.StallTimeout))
		if _, err = c.stream.Write(piece); err != nil {
			break
		}
	}
	_ = c.stream.SetWriteDeadline(time.Time{})
	c.wrote(err)
}

// wrote gives up the turn to write.
func (c *conn) wrote(err error) {
	if err != nil {
		c.end(ioFailure("send a request", err))
		return
	}
	<-c.writing
}
