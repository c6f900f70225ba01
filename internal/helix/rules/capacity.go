package rules

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Amounts holds a capacity, a weight or a use for each of [Capacities.Keys], in their order.
type Amounts []int64

// Capacities is what a cluster config says of placing by weight.
type Capacities struct {
	// Keys are the kinds of capacity, sorted. With none, nothing has a weight.
	Keys []string
	// Scored says, for each key, whether its use is evened out. Every key is a limit.
	Scored []bool

	defaultCapacity, defaultWeight map[string]string
	preference                     map[string]string
}

func parseCapacities(config *helix.Record) Capacities {
	c := Capacities{
		Keys:            slices.Compact(slices.Sorted(slices.Values(config.Lists[field.CapacityKeys]))),
		defaultCapacity: config.Maps[field.DefaultCapacity],
		defaultWeight:   config.Maps[field.DefaultWeight],
		preference:      config.Maps[field.RebalancePreference],
	}
	// Java goes by the scoring keys only if it knows the first of them.
	scoring := config.Lists[field.ScoringKeys]
	scoresAll := len(scoring) == 0 || !slices.Contains(c.Keys, scoring[0])
	for _, key := range c.Keys {
		c.Scored = append(c.Scored, scoresAll || slices.Contains(scoring, key))
	}
	return c
}

// Of returns an instance's capacity. That of a key is Unset if neither its config nor the
// cluster's gives an amount, and the error then names the first such key.
func (c Capacities) Of(config *instanceconfig.Config) (Amounts, error) {
	own := config.Map(field.Capacity)
	capacity := make(Amounts, len(c.Keys))
	var err error
	for k, key := range c.Keys {
		text, isOwn := own[key]
		fallback, hasDefault := c.defaultCapacity[key]
		if !isOwn {
			text = fallback
		}
		capacity[k] = amount(text)
		switch {
		case capacity[k] != Unset || err != nil:
		case isOwn:
			err = badAmount(fmt.Sprintf("the config of instance %q", config.ID()), field.Capacity, key, text)
		case hasDefault:
			err = badAmount("the cluster config", field.DefaultCapacity, key, text)
		default:
			err = fmt.Errorf("%w: instance %q has no capacity of %q", helix.ErrBadRecord, config.ID(), key)
		}
	}
	return capacity, err
}

// anAmount describes what [amount] reads.
const anAmount = "a whole number from 0 to 2147483647"

// amount is Unset for a text that is no [field.Amount].
func amount(text string) int64 {
	n, ok := field.Amount(text)
	if !ok {
		return Unset
	}
	return n
}

func badAmount(record, name, key, text string) error {
	return fmt.Errorf("%w: %s: %s: %.80q is %.80q, and not %s", helix.ErrBadRecord, record, name, key, text, anAmount)
}

// The tolerance where evenness and movement are preferred alike, and its bounds.
const (
	defaultTolerance = 0.05
	leastTolerance   = 0.01
	// NoEvening is the tolerance of a cluster that moves nothing for the sake of evenness.
	NoEvening = 1000
)

// Tolerance returns by what fraction an instance's use may differ from the mean before
// anything moves to even it out. It grows with the preference for less movement.
func (c Capacities) Tolerance() float64 {
	forEvenness, forLessMovement := amount(c.preference[evenness]), amount(c.preference[lessMovement])
	switch {
	case forEvenness == Unset || forLessMovement == Unset || forEvenness == forLessMovement:
		return defaultTolerance
	case forEvenness == 0:
		return NoEvening
	default:
		return min(max(defaultTolerance*float64(forLessMovement)/float64(forEvenness), leastTolerance), NoEvening)
	}
}
