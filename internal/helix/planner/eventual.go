package planner

import (
	"slices"

	"github.com/strand/strand/internal/helix/rules"
)

// WithdrawBarred gives up the wanted transitions that [Admit] would never let through,
// since a throttle of 0 covers them. Any other throttle only makes them wait their turn.
func (r *Result) WithdrawBarred(c *Cluster) {
	if !r.throttled() {
		return
	}
	r.offered = r.offered.without(func(l lane) bool {
		bars := func(throttle rules.Throttle) bool {
			return throttle.Limit == 0 && throttle.Covers(l.urgency != balance)
		}
		return l.kind == Transition && slices.ContainsFunc(c.Settings.Throttles, bars)
	})
}
