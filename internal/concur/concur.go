// Package concur holds what the background loops of several packages share.
package concur

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Signal wakes one goroutine, and folds repeats.
type Signal chan struct{}

// NewSignal returns a signal that has not been fired.
func NewSignal() Signal { return make(Signal, 1) }

// Fire never waits.
func (s Signal) Fire() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Clear takes back a firing that has not been awaited.
func (s Signal) Clear() {
	select {
	case <-s:
	default:
	}
}

// Await waits for the signal, and reports false once ctx has ended.
func (s Signal) Await(ctx context.Context) bool {
	select {
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Within returns a context that ends with either of two, and with that one's cause.
// It has the values and the deadline of the first.
func Within(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// ForEach calls f for 0 to n-1, at most limit at once, and stops early on an error.
// The caller's goroutine takes part, so a single call starts no other.
func ForEach(n, limit int, f func(i int) error) error {
	var next atomic.Int64 // the first index that no worker has taken
	work := func() error {
		for {
			i := int(next.Add(1)) - 1
			if i >= n {
				return nil
			}
			if err := f(i); err != nil {
				next.Store(int64(n)) // Leave nothing for the other workers to take.
				return err
			}
		}
	}
	var others errgroup.Group
	for range min(n, limit) - 1 {
		others.Go(work)
	}
	ownErr := work()
	othersErr := others.Wait()
	return cmp.Or(ownErr, othersErr)
}
