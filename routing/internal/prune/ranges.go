package prune

import (
	"cmp"
	"math"
	"slices"
)

// A Range is the instants from From to To, both included, in milliseconds.
type Range struct{ From, To int64 }

// Always is the range of all instants.
var Always = Range{From: math.MinInt64, To: math.MaxInt64}

// ranges are sorted, and neither overlap nor touch.
type ranges []Range

func (rs ranges) isAlways() bool { return len(rs) == 1 && rs[0] == Always }

// merged sorts and joins any ranges, in place.
func merged(rs []Range) ranges {
	slices.SortFunc(rs, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	out := rs[:0]
	for _, r := range rs {
		last := len(out) - 1
		if last >= 0 && out[last].reaches(r) {
			out[last].To = max(out[last].To, r.To)
		} else {
			out = append(out, r)
		}
	}
	return out
}

// reaches reports whether a range overlaps or touches one that starts no earlier.
// It does not add 1 to To, which may be the last instant.
func (r Range) reaches(later Range) bool { return later.From <= r.To || later.From-1 == r.To }

func (rs ranges) complement() ranges {
	var gaps ranges
	next := Always.From
	for _, r := range rs {
		if r.From > next {
			gaps = append(gaps, Range{From: next, To: r.From - 1})
		}
		if r.To == Always.To {
			return gaps
		}
		next = r.To + 1
	}
	return append(gaps, Range{From: next, To: Always.To})
}

func (rs ranges) within(limit Range) ranges {
	var out ranges
	for _, r := range rs {
		common := Range{From: max(r.From, limit.From), To: min(r.To, limit.To)}
		if common.From <= common.To {
			out = append(out, common)
		}
	}
	return out
}

// overlaps reports whether any instant of r is among the ranges.
func (rs ranges) overlaps(r Range) bool {
	i, _ := slices.BinarySearchFunc(rs, r.From, func(r Range, from int64) int { return cmp.Compare(r.To, from) })
	return i < len(rs) && rs[i].From <= r.To
}
