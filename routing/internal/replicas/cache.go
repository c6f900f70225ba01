package replicas

import "slices"

const (
	// Beyond this period, seeds repeat too seldom to remember their assignments.
	longestPeriod = 60
	// A table remembers about this many segments in all, and at least fewest
	// assignments.
	rememberedSegments = 1 << 21
	fewest, most       = 12, 2 * longestPeriod
)

type remembered struct {
	choice     Choice
	scope      int64
	assignment *Assignment
}

// Shared is [Table.Assign] for a set of segments that many requests have in
// common, which scope identifies. Requests that must choose alike get the same
// assignment, without ids being called. It takes no lock.
func (t *Table) Shared(scope int64, choice Choice, ids func() []int32) *Assignment {
	period := t.period
	if choice.Mask != "" {
		period = t.maskedPeriod
	}
	if period > longestPeriod {
		return t.Assign(ids(), choice, nil)
	}
	choice.Seed %= uint32(period)

	old := t.cache.Load()
	var known []remembered
	if old != nil {
		known = *old
	}
	for i := range known {
		if known[i].scope == scope && known[i].choice == choice {
			return known[i].assignment
		}
	}

	assignment := t.Assign(ids(), choice, nil)
	room := min(max(rememberedSegments/(len(t.Online)+1), fewest), most)
	known = append(slices.Clone(known[max(0, len(known)+1-room):]), remembered{choice, scope, assignment})
	t.cache.CompareAndSwap(old, &known) // A loser's entry is worked out again.
	return assignment
}

// Warm works out the assignments of the first few seeds, so that no request has
// to.
func (t *Table) Warm(scope int64, choice Choice, ids []int32) {
	for seed := range min(t.period, fewest/2) {
		choice.Seed = uint32(seed)
		t.Shared(scope, choice, func() []int32 { return ids })
	}
}
