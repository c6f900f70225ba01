package executor

import (
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/participant/internal/replica"
)

// A refusal is a run of transitions of one replica that its handler declined, by saying
// that it has no data or by cancelling of its own accord. A controller that finds the
// message gone and nothing changed sends it again at once, so each is kept for a pause.
type refusal struct {
	pace backoff.BackOff
	// noData is whether the handler has said so in this run.
	noData bool
}

// HasNoData reports whether a replica's handler has said that it has no data, and no
// transition of it has been carried out since.
func (e *Executor) HasNoData(key replica.Key) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.refusals[key]
	return r != nil && r.noData
}

// The methods below are called with the lock held.

// noteRefusal returns how long to keep the message of a transition that was declined.
func (e *Executor) noteRefusal(key replica.Key, outcome Outcome) time.Duration {
	r := e.refusals[key]
	if r == nil {
		r = &refusal{pace: concur.NewBackoff()}
		e.refusals[key] = r
	}
	r.noData = r.noData || outcome == NoData
	return r.pace.NextBackOff()
}

// decline refuses a transition of a replica that a stuck callback has, without calling a handler.
func (e *Executor) decline(t *transition) {
	t.job.cancel = func(error) {} // It counts as started, so that a cancellation does not release it too.
	e.releaseAfter(e.noteRefusal(t.Key, Cancelled), t, ErrOccupied)
}

// releaseAfter releases a transition after a pause, for which it takes no worker.
func (e *Executor) releaseAfter(pause time.Duration, t *transition, err error) {
	e.running.Go(func() {
		_ = concur.Sleep(e.ctx, pause)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.releaseTransition(t, err)
	})
}
