package wire

import (
	"errors"
	"os"
	"time"
)

// lateReplies is for how many stall timeouts a reply is expected after its caller has left.
const lateReplies = 3

// A watch is the source of a reader's bytes. A deadline interrupts its reads now
// and then, so that it can see to the connection's timeouts. A request thus
// costs no timer, and the connection no second goroutine.
type watch struct {
	*conn
	// inFrame is set while the rest of a frame is due.
	inFrame bool
	// quietSince is the first round that no byte has come after. It is zero if one has since the last.
	quietSince time.Time
}

func newWatch(c *conn) *watch {
	w := &watch{conn: c}
	w.scheduleRound(time.Now())
	return w
}

func (w *watch) scheduleRound(now time.Time) {
	config := &w.pool.config
	_ = w.stream.SetReadDeadline(now.Add(min(config.StallTimeout, config.IdleTimeout) / 2))
}

func (w *watch) Read(b []byte) (int, error) {
	for {
		n, err := w.stream.Read(b)
		if n > 0 {
			w.quietSince = time.Time{}
			return n, nil // An error that came with the bytes comes again.
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
		now := time.Now()
		if w.quietSince.IsZero() {
			w.quietSince = now
		}
		quiet := now.Sub(w.quietSince)
		if w.inFrame && quiet >= w.pool.config.StallTimeout {
			return 0, err
		}
		w.retireIfDue(now, quiet)
		w.scheduleRound(now)
	}
}

// retireIfDue retires a connection that is idle, or that has a request which
// seems never to be answered, and would count against it for good.
func (w *watch) retireIfDue(now time.Time, quiet time.Duration) {
	w.pool.mu.Lock()
	defer w.pool.mu.Unlock()
	config := &w.pool.config
	due := len(w.calls) == 0 && quiet >= config.IdleTimeout
	for _, call := range w.calls {
		overdue := !call.left.IsZero() && now.Sub(call.left) >= lateReplies*config.StallTimeout
		due = due || overdue
	}
	if due {
		w.retire()
	}
}
