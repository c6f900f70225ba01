package routing

import (
	"fmt"
	"time"

	"github.com/strand/strand/helix"
)

// A ScatterOption changes how [Scatter] runs a plan.
type ScatterOption func(*scatterConfig)

type scatterConfig struct {
	concurrency, retries, budget int
	callTimeout, clusterTimeout  time.Duration
	hedgeDelay                   *time.Duration // Nil for the default.
}

// WithConcurrency bounds the calls in flight to each cluster. The default is 128.
func WithConcurrency(calls int) ScatterOption {
	return func(c *scatterConfig) { c.concurrency = calls }
}

// WithRetries sets on how many further replicas a segment may be tried, by retry
// or by hedge. The default is 2.
func WithRetries(replicas int) ScatterOption { return func(c *scatterConfig) { c.retries = replicas } }

// WithBudget sets how many calls in each cluster may be retried or hedged. The
// default is 8 more than the plan has targets.
func WithBudget(calls int) ScatterOption { return func(c *scatterConfig) { c.budget = calls } }

// WithCallTimeout fails a call that takes longer. By default only the deadline
// does.
func WithCallTimeout(d time.Duration) ScatterOption {
	return func(c *scatterConfig) { c.callTimeout = d }
}

// WithClusterTimeout gives each cluster a deadline of its own, in place of the
// one that its [Member] has.
func WithClusterTimeout(d time.Duration) ScatterOption {
	return func(c *scatterConfig) { c.clusterTimeout = d }
}

// WithHedge asks other replicas too once a call has taken this long, and uses
// whichever side finishes first. The default is half the time to the deadline,
// and never if there is none. 0 turns hedging off.
func WithHedge(after time.Duration) ScatterOption {
	return func(c *scatterConfig) { c.hedgeDelay = &after }
}

func newScatterConfig(plan *Plan, opts []ScatterOption) (scatterConfig, error) {
	c := scatterConfig{concurrency: 128, retries: 2, budget: plan.Targets.Len() + 8}
	for _, opt := range opts {
		opt(&c)
	}
	negativeHedge := c.hedgeDelay != nil && *c.hedgeDelay < 0
	switch {
	case c.concurrency < 1:
		return c, fmt.Errorf("%w: concurrency %d is below 1", helix.ErrInvalid, c.concurrency)
	case min(c.retries, c.budget) < 0:
		return c, fmt.Errorf("%w: negative retries or budget", helix.ErrInvalid)
	case min(c.callTimeout, c.clusterTimeout) < 0, negativeHedge:
		return c, fmt.Errorf("%w: negative timeout or hedge delay", helix.ErrInvalid)
	}
	return c, nil
}
