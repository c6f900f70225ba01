package controller

import (
	"fmt"

	"github.com/strand/strand/helix"
)

// An Option configures a [Controller]. Whatever Java's controllers also obey,
// such as throttles and delays, is set in the cluster's config.
type Option func(*settings)

type settings struct {
	maxPending int
	hooks      []Hooks
}

func newSettings(opts []Option) (settings, error) {
	s := settings{maxPending: 1000}
	for _, opt := range opts {
		opt(&s)
	}
	if s.maxPending < 1 || s.maxPending > 10_000 {
		return s, fmt.Errorf("%w: a cap of %d pending messages is not between 1 and 10,000",
			helix.ErrInvalid, s.maxPending)
	}
	return s, nil
}

// WithMaxPending caps the messages in one instance's queue, whose list must fit
// in a ZooKeeper packet. Beyond the cap lies a reserve as large again, of 1,000 at
// most, for resources that have few messages there. Fail-overs are counted apart:
// their cap is those two together, and they have a reserve of their own. The default
// is 1,000, and the most is 10,000.
func WithMaxPending(n int) Option { return func(s *settings) { s.maxPending = n } }
