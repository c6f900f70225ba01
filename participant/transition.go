package participant

import (
	"context"

	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/locate"
)

// A Transition is the controller's order to take one replica to another state.
// Beside the model's own, expect those from ERROR to the initial state or to
// DROPPED, and from any state to ERROR.
type Transition struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	Resource, Partition string
	// Model names the resource's state model.
	Model    string
	From, To string
	// Token is the [Lease.Token] that the replica will have, if To is exclusive.
	Token int64

	locator *locate.Locator
}

// A Handler carries out a transition. An error, a panic or runtime.Goexit puts
// the replica in ERROR, as does outlasting the transition's timeout. The
// exceptions are [ErrCancelled] and [ErrNoData].
//
// The context ends with the session, at the timeout, and when the controller
// cancels the transition. In that last case its cause is [ErrCancelled], and a
// handler that returns the context's error leaves the state as it was.
type Handler func(context.Context, Transition) error

// ErrCancelled is why a handler's context ends when its work is no longer
// wanted. A [Handler] that returns it leaves its replica's state unchanged.
//
// A handler may also return it unasked, as when it has an old copy and finds no
// peer yet. The controller then asks again, after a pause that grows to 2 seconds.
var ErrCancelled = executor.ErrCancelled

// ErrNoData is the answer of a load's [Handler] when this instance holds nothing of
// the partition and no peer serves it. A load is a transition up from the initial
// state. The replica is forgotten, with no ERROR, so Strand's controller tries another
// holder. A load that is asked for again is paced as for [ErrCancelled].
//
// From any other transition it is an ordinary failure.
var ErrNoData = executor.ErrNoData

// An Outcome is how a transition ended.
type Outcome string

// The outcomes of a transition.
const (
	// Succeeded, "succeeded", leaves the replica in the new state.
	Succeeded = Outcome(executor.Succeeded)
	// Failed, "failed", leaves it in ERROR.
	Failed = Outcome(executor.Failed)
	// TimedOut, "timed_out", leaves it in ERROR.
	TimedOut = Outcome(executor.TimedOut)
	// Cancelled, "cancelled", leaves its state unchanged.
	Cancelled = Outcome(executor.Cancelled)
	// NoData, "no_data", is that of a load that returned [ErrNoData], and leaves no replica.
	NoData = Outcome(executor.NoData)
	// Interrupted, "interrupted", says that the session ended first.
	Interrupted = Outcome(executor.Interrupted)
)
