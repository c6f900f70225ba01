package participant

import "context"

// A WarmUp is the controller's request that a replica catch up before it is
// promoted.
type WarmUp struct {
	Resource, Partition string
	// To is the state that the replica will be promoted to.
	To string

	report func(lag int64)
}

// Report tells how far behind the replica is, in a unit of the application's. It
// does not wait, and can be called as often as is convenient.
func (w WarmUp) Report(lag int64) {
	if w.report != nil {
		w.report(lag)
	}
}

// WithWarmUp handles warm-ups, which Strand's controller asks for in resources
// that opt in. The handler returns nil once the replica has caught up. Any
// transition of the replica cancels its context, and waits for it to return.
//
// The instance advertises the capability STRAND_WARM_UP, beside those of
// [WithCapabilities].
func WithWarmUp(handler func(context.Context, WarmUp) error) Option {
	return func(s *settings) { s.application.warmUp = handler }
}
