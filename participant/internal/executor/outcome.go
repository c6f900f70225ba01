package executor

import (
	"context"
	"errors"

	"github.com/strand/strand/participant/internal/mailbox"
)

// An Outcome is how a transition ended.
type Outcome string

// The outcomes, which package participant explains.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	TimedOut    Outcome = "timed_out"
	Cancelled   Outcome = "cancelled"
	Interrupted Outcome = "interrupted"
	NoData      Outcome = "no_data"
)

// outcome tells a handler that gave way from one that failed. Only a load can lack data.
func (r callResult) outcome(load bool) Outcome {
	askedToStop := errors.Is(r.cause, ErrCancelled)
	stoppedAsAsked := askedToStop && errors.Is(r.err, context.Canceled)
	sessionEnded := r.cause != nil && !askedToStop
	switch {
	case errors.Is(r.cause, mailbox.ErrTimedOut):
		return TimedOut
	case r.err == nil:
		return Succeeded
	case load && errors.Is(r.err, ErrNoData):
		return NoData
	case stoppedAsAsked || errors.Is(r.err, ErrCancelled):
		return Cancelled
	case sessionEnded:
		return Interrupted
	}
	return Failed
}
