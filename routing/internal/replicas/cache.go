package replicas

import "slices"

const (
	// Beyond this period, seeds repeat too seldom to remember their assignments.
	longestPeriod = 60
	// A table remembers assignments of about this many segments in all, but a
	// number of them between fewestRemembered and mostRemembered.
	rememberedSegments = 1 << 21
	fewestRemembered   = 12
	mostRemembered     = 2 * longestPeriod
)

// periods returns the least common multiple of the candidate counts that occur,
// and that of all counts up to the largest of those. A seed chooses by its
// remainder modulo a segment's count, so these are the periods of [Table].
func periods(occurs []bool) (period, masked uint64) {
	period, masked = 1, 1
	ofAll := uint64(1)
	for n := 1; n < len(occurs); n++ {
		ofAll = lcm(ofAll, uint64(n))
		if occurs[n] {
			period = lcm(period, uint64(n))
			masked = ofAll
		}
	}
	return period, masked
}

// lcm stops growing once the period is too long to be of use.
func lcm(a, b uint64) uint64 {
	if a > longestPeriod {
		return a
	}
	gcd, rest := a, b
	for rest != 0 {
		gcd, rest = rest, gcd%rest
	}
	return a / gcd * b
}

type remembered struct {
	choice     Choice
	scope      int64
	assignment *Assignment
}

// Shared is [Table.Assign] for a set of segments that many requests have in
// common, which scope identifies. Requests that must choose alike get the same
// assignment, without ids being called. That is why an unfiltered plan of 100,000
// segments takes microseconds, and not milliseconds. It takes no lock.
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
	room := min(max(rememberedSegments/(len(t.Online)+1), fewestRemembered), mostRemembered)
	forgotten := max(0, len(known)+1-room) // The oldest go first.
	next := slices.Clone(known[forgotten:])
	next = append(next, remembered{choice: choice, scope: scope, assignment: assignment})
	t.cache.CompareAndSwap(old, &next) // A loser's entry is worked out again.
	return assignment
}
