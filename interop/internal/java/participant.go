//go:build interop

package java

import (
	"context"
	"time"
)

// A Participant is a Java Helix participant. It runs Helix's built-in state
// models other than Task, and Pinot's two, with transitions that do nothing.
//
// It answers a user message with its name as INSTANCE and the message's own
// PAYLOAD field. A message with the field FAIL fails, with that text as the reason.
type Participant struct{ Member }

// StartParticipant joins the cluster and returns once the instance is live. The
// instance must be configured, or the cluster allow participants to auto-join.
func (c Cluster) StartParticipant(ctx context.Context, instance string, opts ...MemberOption) (Participant, error) {
	m, err := c.startMember(ctx, "startParticipant", instance, args{}, opts)
	return Participant{m}, err
}

// An Outcome is how a transition ended.
type Outcome string

// The outcomes of a transition.
const (
	Running Outcome = "RUNNING"
	Done    Outcome = "DONE"
	Failed  Outcome = "FAILED"
	// Reset is a fall to OFFLINE with no message, on leaving or on a new session.
	Reset Outcome = "RESET"
)

// A Transition is an entry in a participant's log. End is zero while it runs.
type Transition struct {
	Resource, Partition string
	From, To            string
	Sender              string
	Outcome             Outcome
	Start, End          time.Time
}

// Transitions is the log, in order of Start. It can still be read after Leave.
func (p Participant) Transitions(ctx context.Context) ([]Transition, error) {
	return ask[[]Transition](ctx, p.peer, "transitions", p.scoped(args{}))
}

// Forget frees the log of a participant that has left.
func (p Participant) Forget(ctx context.Context) error { return p.do(ctx, "forget", args{}) }

// A Fault delays the transitions that it matches, and then fails them if Fail
// is set. An empty Partition or To matches any.
type Fault struct {
	Partition string
	To        string
	Delay     time.Duration
	Fail      bool
}

func (f Fault) args() args {
	return args{"partition": f.Partition, "to": f.To, "delayMs": f.Delay.Milliseconds(), "fail": f.Fail}
}

// WithFaults puts faults in force before a participant's first transition.
func WithFaults(faults ...Fault) MemberOption {
	var all []args
	for _, f := range faults {
		all = append(all, f.args())
	}
	return func(a args) { a["faults"] = all }
}

// AddFault puts a fault in force until ClearFaults.
func (p Participant) AddFault(ctx context.Context, f Fault) error {
	return p.do(ctx, "addFault", f.args())
}

// EndDelays lifts the faults that only delay, and leaves those that fail.
func (p Participant) EndDelays(ctx context.Context) error { return p.do(ctx, "endDelays", args{}) }

// ClearFaults lifts every fault. Transitions that are being delayed succeed at once.
func (p Participant) ClearFaults(ctx context.Context) error { return p.do(ctx, "clearFaults", args{}) }

// Received holds the simple fields of each user message handled so far.
func (p Participant) Received(ctx context.Context) ([]map[string]string, error) {
	return ask[[]map[string]string](ctx, p.peer, "received", p.scoped(args{}))
}

// SetCustomizedState writes a partition's customized state, or removes it if state is empty.
func (p Participant) SetCustomizedState(ctx context.Context, stateType, resource, partition, state string) error {
	a := args{"type": stateType, "resource": resource, "partition": partition, "state": state}
	return p.do(ctx, "setCustomizedState", a)
}
