package controller

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/concur"
)

// stepAsideInterval is the least time between two terms that a stuck hook ends. Each term calls
// the hooks anew, so one that is always slow would else end them all.
const stepAsideInterval = 10 * time.Minute

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hooks) }
}

// Hooks are called one at a time, and must be quick. Any may be nil. They may
// call [Controller.Status], but not Close.
//
// A panic is logged. The controller waits a second for a call, and then goes on beside
// it. One that stays blocked is a [helix.ErrStuck] in [Status.Err], and a leader then
// gives the other candidates a chance to take over, once in ten minutes at most.
type Hooks struct {
	// Leadership is called when a term as leader begins or ends.
	Leadership func(leading bool)
	// Pass is called each time the leader has acted on a change.
	Pass func(Pass)
}

// A Pass is one round of deciding and writing.
type Pass struct {
	Duration  time.Duration
	Resources int // How many were computed.
	Messages  int // How many were sent.
	Views     int // How many were written or deleted.
	Failures  int // How many writes failed. They are tried again.
}

// hooks calls the application's hooks.
type hooks struct {
	all     []Hooks
	monitor *callback.Monitor
	// changed is fired when a hook gets stuck, and when it returns.
	changed concur.Signal
	// reported is when awaitStuck last found a stuck hook. One term at a time uses it.
	reported time.Time
}

func newHooks(log *zap.Logger, all []Hooks) *hooks {
	h := &hooks{all: all, monitor: callback.NewMonitor(log), changed: concur.NewSignal()}
	h.monitor.OnChange = h.changed.Fire
	return h
}

func (h *hooks) leadership(leading bool) {
	for _, one := range h.all {
		if one.Leadership != nil {
			h.monitor.Hook("the controller's Leadership hook", func() { one.Leadership(leading) })
		}
	}
}

func (h *hooks) pass(p Pass) {
	for _, one := range h.all {
		if one.Pass != nil {
			h.monitor.Hook("the controller's Pass hook", func() { one.Pass(p) })
		}
	}
}

// awaitStuck returns a [helix.ErrStuck] once a hook newly gets stuck, or else the cause of
// ctx's end. A hook that stays stuck is thus reported once, and ends only one term.
func (h *hooks) awaitStuck(ctx context.Context) error {
	_ = concur.Sleep(ctx, time.Until(h.reported.Add(stepAsideInterval))) // The loop sees the end of ctx.
	for h.changed.Await(ctx) {
		if err := h.monitor.Err(); err != nil {
			h.reported = time.Now()
			return err
		}
	}
	return context.Cause(ctx)
}
