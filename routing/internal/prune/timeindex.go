package prune

import (
	"cmp"
	"slices"
)

const fanOut = 32

// A timeIndex is a static R-tree: the segments in order of their starts, under
// levels that each hold the hull of every fanOut entries of the level below.
type timeIndex struct {
	ids []int32
	// levels has the segments' own ranges first, by position in ids. The last level
	// has at most fanOut entries.
	levels [][]Range
}

func newTimeIndex(ids []int32, rangeOf func(id int32) Range) *timeIndex {
	type entry struct {
		Range
		id int32
	}
	entries := make([]entry, len(ids))
	for i, id := range ids {
		entries[i] = entry{Range: rangeOf(id), id: id}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.From, b.From) })

	x := &timeIndex{ids: make([]int32, len(ids))}
	level := make([]Range, len(ids))
	for i, e := range entries {
		x.ids[i] = e.id
		level[i] = e.Range
	}
	x.levels = [][]Range{level}
	for len(level) > fanOut {
		level = hulls(level)
		x.levels = append(x.levels, level)
	}
	return x
}

// hulls returns the level above one.
func hulls(level []Range) []Range {
	var above []Range
	for block := range slices.Chunk(level, fanOut) {
		last := slices.MaxFunc(block, func(a, b Range) int { return cmp.Compare(a.To, b.To) })
		above = append(above, Range{From: block[0].From, To: last.To})
	}
	return above
}

// overlapping returns the segments that have an instant among the ranges.
func (x *timeIndex) overlapping(rs ranges) []int32 {
	if len(rs) == 0 {
		return nil
	}
	top := len(x.levels) - 1
	return sortUnique(x.search(make([]int32, 0, 128), rs, top, 0))
}

// search appends the segments that overlap, of those under the block of a level
// that starts at first.
func (x *timeIndex) search(found []int32, rs ranges, level, first int) []int32 {
	entries := x.levels[level]
	hull := Range{From: rs[0].From, To: rs[len(rs)-1].To}
	hasGaps := len(rs) > 1
	for i := first; i < min(first+fanOut, len(entries)); i++ {
		switch entry := entries[i]; {
		case entry.From > hull.To:
			return found // The rest start later still.
		case entry.To < hull.From:
		case hasGaps && !rs.overlaps(entry):
		case level == 0:
			found = append(found, x.ids[i])
		default:
			found = x.search(found, rs, level-1, i*fanOut)
		}
	}
	return found
}
