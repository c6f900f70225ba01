package participant

import (
	"time"

	"github.com/strand/strand/participant/internal/executor"
)

// Hooks report a participant's work, for metrics. Each is optional, must be
// quick, and may be called concurrently. A panic is logged. The participant waits a
// second for a call, and then goes on without it. One that stays blocked is a
// [helix.ErrStuck] in [Status.Err].
type Hooks struct {
	// Join is called after each attempt to go live. A nil error means success.
	Join func(took time.Duration, err error)
	// Transition is called as each transition ends.
	Transition func(t Transition, outcome Outcome, took time.Duration)
	// QueueDepth is called with the number of messages in the instance's queue,
	// running ones included, whenever that may have changed.
	QueueDepth func(messages int)
	// Refused is called with each number of messages that [Status.Refused] gains.
	Refused func(messages int)
	// Repair is called after the participant has restored its part of the
	// instance config.
	Repair func()
}

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.application.hooks = append(s.application.hooks, hooks) }
}

func (a *application) TransitionEnded(t executor.Transition, outcome executor.Outcome, took time.Duration) {
	for _, h := range a.hooks {
		if h.Transition != nil {
			a.monitor.Hook("the participant's Transition hook", func() {
				h.Transition(publicTransition(t), Outcome(outcome), took)
			})
		}
	}
}

func (a *application) joinEnded(took time.Duration, err error) {
	for _, h := range a.hooks {
		if h.Join != nil {
			a.monitor.Hook("the participant's Join hook", func() { h.Join(took, err) })
		}
	}
}

func (a *application) queueChanged(length int) {
	for _, h := range a.hooks {
		if h.QueueDepth != nil {
			a.monitor.Hook("the participant's QueueDepth hook", func() { h.QueueDepth(length) })
		}
	}
}

func (a *application) messagesRefused(count int) {
	for _, h := range a.hooks {
		if h.Refused != nil {
			a.monitor.Hook("the participant's Refused hook", func() { h.Refused(count) })
		}
	}
}

func (a *application) configRepaired() {
	for _, h := range a.hooks {
		if h.Repair != nil {
			a.monitor.Hook("the participant's Repair hook", func() { h.Repair() })
		}
	}
}
