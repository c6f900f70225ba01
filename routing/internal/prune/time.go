package prune

import (
	"cmp"
	"slices"
	"time"

	"github.com/strand/strand/pinot"
)

// A timeReader turns a filter into the instants that it can match.
type timeReader struct {
	isTime func(column string) bool
	format pinot.TimeFormat
}

// instants pushes negation down to the leaves. Pinot complements a subtree's
// estimate instead, which loses rows when the subtree has an unknown part.
func (t timeReader) instants(f *Filter, negated bool) (ranges, error) {
	switch {
	case f.Op == Not:
		return t.instants(&f.Children[0], !negated)
	case f.Op == And || f.Op == Or:
		// An intersection is the complement of the union of the complements.
		intersect := (f.Op == And) != negated
		var all []Range
		for i := range f.Children {
			rs, err := t.instants(&f.Children[i], negated)
			if err != nil {
				return nil, err
			}
			all = append(all, complementIf(intersect, rs)...)
		}
		return complementIf(intersect, merged(all)), nil
	case f.Op == Unknown || !t.isTime(f.Column):
		return ranges{Always}, nil
	}

	rs := make([]Range, len(f.Values))
	var shared []Range // Milliseconds that hold other values beside a literal.
	for i, value := range f.Values {
		at, err := t.format.Millis(value)
		if err != nil {
			return nil, err
		}
		if t.format.Unit() < time.Millisecond {
			shared = append(shared, Range{at, at})
		}
		switch rs[i] = (Range{at, at}); f.Op {
		case AtMost, Greater:
			rs[i].From = Always.From
		case AtLeast, Less:
			rs[i].To = Always.To
		}
	}
	return merged(append(complementIf(negated != (f.Op == Greater || f.Op == Less), merged(rs)), shared...)), nil
}

func complementIf(do bool, rs ranges) ranges {
	if do {
		return rs.complement()
	}
	return rs
}

const fanOut = 32

// A timeIndex is a static R-tree: the segments in order of their starts, under
// levels that each hold the hull of every fanOut entries of the level below.
type timeIndex struct {
	ids    []int32
	levels [][]Range // The first is by position in ids.
}

func newTimeIndex(ids []int32, rangeOf func(id int32) Range) *timeIndex {
	type entry struct {
		Range
		id int32
	}
	entries := make([]entry, len(ids))
	for i, id := range ids {
		entries[i] = entry{rangeOf(id), id}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.From, b.From) })

	x := &timeIndex{ids: make([]int32, len(ids))}
	level := make([]Range, len(ids))
	for i, e := range entries {
		x.ids[i], level[i] = e.id, e.Range
	}
	for x.levels = [][]Range{level}; len(level) > fanOut; x.levels = append(x.levels, level) {
		var hulls []Range
		for block := range slices.Chunk(level, fanOut) {
			last := slices.MaxFunc(block, func(a, b Range) int { return cmp.Compare(a.To, b.To) })
			hulls = append(hulls, Range{block[0].From, last.To})
		}
		level = hulls
	}
	return x
}

func (x *timeIndex) overlapping(rs ranges) []int32 {
	if len(rs) == 0 {
		return nil
	}
	return sortUnique(x.search(make([]int32, 0, 128), rs, len(x.levels)-1, 0))
}

func (x *timeIndex) search(found []int32, rs ranges, level, first int) []int32 {
	entries := x.levels[level]
	from, to := rs[0].From, rs[len(rs)-1].To
	for i := first; i < min(first+fanOut, len(entries)) && entries[i].From <= to; i++ {
		switch {
		case entries[i].To < from || len(rs) > 1 && !rs.overlaps(entries[i]):
		case level == 0:
			found = append(found, x.ids[i])
		default:
			found = x.search(found, rs, level-1, i*fanOut)
		}
	}
	return found
}
