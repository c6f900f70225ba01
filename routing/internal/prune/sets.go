package prune

import (
	"math/bits"
	"slices"
)

// Intersect returns the segments that two sets have in common.
func Intersect(a, b []int32) []int32 {
	if len(a) > len(b) {
		a, b = b, a
	}
	both := make([]int32, 0, len(a))
	sparse := len(a) < len(b)/16 // Then searching b beats walking it.
	for _, id := range a {
		if sparse {
			at, _ := slices.BinarySearch(b, id)
			b = b[at:]
		}
		for len(b) > 0 && b[0] < id {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == id {
			both = append(both, id)
		}
	}
	return both
}

// union may return one of its arguments.
func union(sets [][]int32) []int32 {
	sets = slices.DeleteFunc(sets, func(set []int32) bool { return len(set) == 0 })
	if len(sets) == 1 {
		return sets[0]
	}
	return sortUnique(slices.Concat(sets...))
}

// sortUnique works in place. A large set goes through a bitmap, in linear time.
func sortUnique(ids []int32) []int32 {
	if len(ids) < 256 {
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	bitmap := make([]uint64, slices.Max(ids)/64+1)
	for _, id := range ids {
		bitmap[id/64] |= 1 << (id % 64)
	}
	ids = ids[:0]
	for i, word := range bitmap {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, int32(i*64+bits.TrailingZeros64(word)))
		}
	}
	return ids
}
