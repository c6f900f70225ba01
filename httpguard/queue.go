package httpguard

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// turnPatience is how long a request waits for its turn.
	turnPatience = time.Second
	// mostWaiting is high, since waiting costs little. In a short queue the clients that
	// retry at once would take every place.
	mostWaiting = 256
	// retryAfter is the seconds after which a refused client is told to come back.
	retryAfter = "2"

	// Replies that clients have yet to read are cut off, the oldest first, while there are
	// more than both of these. The count lets a few large ones be sent together.
	mostUnsentBytes   = 16 << 20
	mostUnsentReplies = 8
)

// A Queue lets only a few requests work at a time, in the order of their coming. One that has
// waited for a second, or finds 256 waiting, is refused.
//
// A reply is kept in memory, and sent once its request's turn is over, so a client that reads
// slowly holds up nobody. If many such replies pass 16 MiB together, the oldest are cut off.
type Queue struct {
	turns   chan struct{} // It has an element for each request at work.
	waiting atomic.Int32

	mu     sync.Mutex
	unsent []*heldReply // The oldest is first.
}

// NewQueue returns a queue in which so many requests work at a time, and at least one.
func NewQueue(atOnce int) *Queue { return &Queue{turns: make(chan struct{}, max(atOnce, 1))} }

// Protect serves requests in their turn, and answers one that is refused with status 503.
func (q *Queue) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !q.Serve(w, r, next.ServeHTTP) {
			refuse(w, r, http.StatusServiceUnavailable, "the server is busy with such requests; try again")
		}
	})
}

// Serve serves one request in its turn. If the request is refused, it sets the header
// Retry-After and reports false, and the caller answers with status 503.
func (q *Queue) Serve(w http.ResponseWriter, r *http.Request, work http.HandlerFunc) bool {
	if !q.awaitTurn(r.Context()) {
		w.Header().Set("Retry-After", retryAfter)
		return false
	}
	reply := &heldReply{client: w}
	func() {
		defer func() { <-q.turns }() // The server survives a handler's panic.
		work(reply, r)
	}()
	q.send(reply)
	return true
}

func (q *Queue) awaitTurn(ctx context.Context) bool {
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > mostWaiting || ctx.Err() != nil {
		return false
	}
	select {
	case q.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	case <-time.After(turnPatience):
		return false
	}
}

func (q *Queue) send(reply *heldReply) {
	// This sets the client's deadline, which must not come after a cut and undo it.
	client := &timedWriter{ResponseWriter: reply.client}
	client.WriteHeader(cmp.Or(reply.status, http.StatusOK))
	q.hold(reply)
	defer q.release(reply)
	_, _ = client.Write(reply.body.Bytes()) // The client has gone, or was cut off.
}

// hold counts a reply as unsent, and cuts off others to make room for it.
func (q *Queue) hold(reply *heldReply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unsent = append(q.unsent, reply)
	size := 0
	for _, held := range q.unsent {
		size += held.body.Cap()
	}
	for size > mostUnsentBytes && len(q.unsent) > mostUnsentReplies {
		oldest := q.unsent[0]
		_ = http.NewResponseController(oldest.client).SetWriteDeadline(time.Now())
		size -= oldest.body.Cap()
		q.unsent = slices.Delete(q.unsent, 0, 1)
	}
}

func (q *Queue) release(reply *heldReply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unsent = slices.DeleteFunc(q.unsent, func(held *heldReply) bool { return held == reply })
}

// A heldReply takes what a handler writes, in place of its client.
type heldReply struct {
	client http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (r *heldReply) Header() http.Header { return r.client.Header() }

func (r *heldReply) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *heldReply) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.body.Write(p)
}
