package prune

import (
	"cmp"
	"slices"

	"github.com/strand/strand/routing/internal/delta"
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

// A timed segment is a number with its range.
type timed struct {
	Range
	id int32
}

// next returns the index after a change. It sorts only the segments added, in place,
// and merges them with those that stay.
func (x *timeIndex) next(change delta.Change, added []timed) *timeIndex {
	slices.SortFunc(added, func(a, b timed) int { return cmp.Compare(a.From, b.From) })
	size := len(added)
	for _, id := range x.ids {
		if change.Moved[id] != delta.Gone {
			size++
		}
	}
	ids := make([]int32, size)
	level := make([]Range, size)
	old := 0
	for i := range size {
		for old < len(x.ids) && change.Moved[x.ids[old]] == delta.Gone {
			old++
		}
		if old == len(x.ids) || (len(added) > 0 && added[0].From < x.levels[0][old].From) {
			ids[i] = added[0].id
			level[i] = added[0].Range
			added = added[1:]
		} else {
			ids[i] = change.Moved[x.ids[old]]
			level[i] = x.levels[0][old]
			old++
		}
	}
	return newTimeIndex(ids, level)
}

// newTimeIndex takes the segments in order of their starts, and the range of each.
func newTimeIndex(ids []int32, level []Range) *timeIndex {
	x := &timeIndex{ids: ids, levels: [][]Range{level}}
	for len(level) > fanOut {
		level = hulls(level)
		x.levels = append(x.levels, level)
	}
	return x
}

// hulls returns the level above one.
func hulls(level []Range) []Range {
	above := make([]Range, 0, len(level)/fanOut+1)
	for block := range slices.Chunk(level, fanOut) {
		hull := block[0]
		for _, r := range block {
			hull.To = max(hull.To, r.To)
		}
		above = append(above, hull)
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
