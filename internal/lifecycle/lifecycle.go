// Package lifecycle is the one life cycle behind every Start and Close.
//
//   - A failed Start leaves nothing behind, and may be tried again.
//   - A Start after a success does nothing, so it succeeds in an outage too.
//   - Starts that overlap take turns. Each waits no longer than its own context
//     allows, and the failure of one is not the failure of another. One that runs
//     out of time in an outage says so, whether it ran or waited for its turn.
//   - Close interrupts a Start, is safe to repeat, and in every caller returns only
//     when the goroutines are gone. From then on Start fails with ErrClosed.
//
// TestContract holds every exported type with a Start and a Close to this.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/internal/concur"
)

// ErrClosed reports the use of something after its Close.
var ErrClosed = errors.New("closed")

// A Life is the life cycle of one component. It is safe for concurrent use.
type Life struct {
	ctx    context.Context
	end    context.CancelCauseFunc
	outage func() error

	// turn is a lock that can be waited for under a context. It is held through a
	// start function, and through all of closing.
	turn    chan struct{}
	started atomic.Bool
	running sync.WaitGroup

	released bool  // Release has run. The turn guards it.
	closeErr error // What release returned.
}

// New returns a life that has not been started.
//
// Outage gives a Start that runs out of time while it waits for its turn the same
// cause as the one that runs would report: it is the method zkconn.Link.Outage of the
// link that a start function uses. A component that forks a link for each Start passes
// a function that asks the newest fork, and not the client's link, which may be idle.
func New(outage func() error) *Life {
	ctx, end := context.WithCancelCause(context.Background())
	return &Life{ctx: ctx, end: end, outage: outage, turn: make(chan struct{}, 1)}
}

// Context returns the context of the component's own work. It ends, with
// [ErrClosed] as its cause, as soon as Close is called.
func (l *Life) Context() context.Context { return l.ctx }

// Started reports whether a start function has succeeded. Close does not undo that.
func (l *Life) Started() bool { return l.started.Load() }

// Closed reports whether Close has been called.
func (l *Life) Closed() bool { return l.ctx.Err() != nil }

// Start runs start, unless an earlier one has succeeded. The context that start
// gets ends with ctx or with Close. If start fails, it must first undo what it did.
func (l *Life) Start(ctx context.Context, start func(context.Context) error) error {
	if l.Closed() {
		return ErrClosed
	}
	if l.Started() {
		return nil
	}
	ctx, cancel := concur.Within(ctx, l.ctx)
	defer cancel()
	err := l.startInTurn(ctx, start)
	if l.Closed() {
		return ErrClosed
	}
	return err
}

func (l *Life) startInTurn(ctx context.Context, start func(context.Context) error) error {
	if err := l.takeTurn(ctx); err != nil {
		return err
	}
	defer l.endTurn()
	if l.Closed() || l.Started() {
		return nil
	}
	if err := start(ctx); err != nil {
		return err
	}
	l.started.Store(true)
	return nil
}

// takeTurn waits for any other Start to end. A free turn is taken even if ctx has
// ended, so that the error of a lone Start is always its component's own.
func (l *Life) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
	}
	if outage := l.outage(); outage != nil {
		return fmt.Errorf("an earlier Start is still waiting: %w: %w", outage, ctx.Err())
	}
	return fmt.Errorf("an earlier Start is still waiting: %w", ctx.Err())
}

func (l *Life) endTurn() { <-l.turn }

// Go runs f in a goroutine that Close waits for, and f must return once its context
// has ended. Call it from a start function that can no longer fail, or from another
// such goroutine.
func (l *Life) Go(f func(context.Context)) {
	l.running.Go(func() { f(l.ctx) })
}

// Close ends the context, waits for a start function and for the goroutines, and
// then calls release, which may be nil. Release runs once, whether or not anything
// was started, and every Close returns its error.
//
// A start function, a goroutine of Go and release must not call it: it would wait
// for its own caller.
func (l *Life) Close(release func() error) error {
	l.end(ErrClosed)
	l.turn <- struct{}{}
	defer l.endTurn()
	if l.released {
		return l.closeErr
	}
	l.released = true
	l.running.Wait()
	if release != nil {
		l.closeErr = release()
	}
	return l.closeErr
}
