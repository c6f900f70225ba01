package participant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
)

// errTimedOut is the cause of a handler's context once its message's TIMEOUT has
// passed.
var errTimedOut = fmt.Errorf("the message's timeout passed: %w", context.DeadlineExceeded)

// A job is one call of a handler. The participant's mutex guards it.
type job struct {
	class class
	m     *incoming
	// run calls the handler, without the mutex.
	run func(context.Context)
	// skip, if not nil, takes run's place for a job cancelled before it started.
	// It is called with the mutex.
	skip func()

	cancel  context.CancelCauseFunc // Nil until the job starts.
	skipped bool
	ended   chan struct{} // Made for those who wait, if the job is running.
}

// abort cancels a job. The channel is nil if the job is over already, and else is
// closed once it is.
func (j *job) abort() <-chan struct{} {
	if j.cancel == nil {
		j.skipped = true
		j.skip()
		return nil
	}
	j.cancel(ErrCancelled)
	if j.ended == nil {
		j.ended = make(chan struct{})
	}
	return j.ended
}

// dispatch starts the jobs that have a worker. The caller holds the mutex.
func (t *term) dispatch() {
	for t.ctx.Err() == nil {
		j, ok := t.scheduler.next()
		if !ok {
			return
		}
		if j.skipped {
			t.scheduler.done(j.class)
			continue
		}
		ctx, cancel := context.WithCancelCause(t.ctx)
		j.cancel = cancel
		t.tasks.Go(func() {
			defer t.finish(j)
			j.run(ctx)
		})
	}
}

func (t *term) finish(j *job) {
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	j.cancel(nil)
	if j.ended != nil {
		close(j.ended)
	}
	t.scheduler.done(j.class)
	t.dispatch()
}

// call runs a handler under its message's timeout. Beside the handler's error, it
// returns why the handler's context had ended, if it had.
func (t *term) call(ctx context.Context, timeout time.Duration, handler func(context.Context) error) (err, cause error) {
	if ctx.Err() != nil {
		return ctx.Err(), context.Cause(ctx)
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	err = t.p.protect(func() error { return handler(ctx) })
	if cause = context.Cause(ctx); errors.Is(cause, errTimedOut) {
		err = cause
	}
	return err, cause
}

// protect turns a panic of the application's into an error.
func (p *Participant) protect(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
			p.log.Error("handler panicked", zap.Error(err), zap.Stack("stack"))
		}
	}()
	return f()
}
