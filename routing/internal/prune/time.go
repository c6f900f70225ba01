package prune

import (
	"errors"

	"github.com/strand/strand/internal/javatime"
	"github.com/strand/strand/pinot"
)

// A timeReader turns a filter into the milliseconds in which a row can match it.
type timeReader struct {
	isTime   func(column string) bool
	format   pinot.TimeFormat
	dataType string
}

// instants pushes negation down to the leaves. Pinot complements a subtree's
// estimate instead, which loses rows when the subtree has an unknown part.
func (t timeReader) instants(f *Filter, negated bool) (ranges, error) {
	switch {
	case f.Op == Not:
		return t.instants(&f.Children[0], !negated)
	case f.Op == And, f.Op == Or:
		return t.combination(f, negated)
	case f.Op == Unknown, !t.isTime(f.Column):
		return ranges{Always}, nil
	default:
		return t.comparison(f, negated)
	}
}

func (t timeReader) combination(f *Filter, negated bool) (ranges, error) {
	// Negation turns AND into OR, and OR into AND. An intersection is the complement
	// of the union of the complements, so one sort serves any number of children.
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
}

// comparison works out the conditions that hold at their literals: IN, <= and >=.
// The rest are complements of those. A complement leaves out the literal's whole
// millisecond, so that is put back if it can hold other values than the literal.
func (t timeReader) comparison(f *Filter, negated bool) (ranges, error) {
	inclusive := make([]Range, len(f.Values))
	var shared []Range
	for i, literal := range f.Values {
		at, err := t.format.Millis(literal)
		if err != nil {
			return unreadable(f, err)
		}
		if f.Column != TimeColumn && !t.format.ComparesAsTime(t.dataType, literal) {
			return ranges{Always}, nil
		}
		own := Range{From: at, To: at}
		switch f.Op {
		case AtMost, Greater:
			inclusive[i] = Range{From: Always.From, To: at}
		case AtLeast, Less:
			inclusive[i] = Range{From: at, To: Always.To}
		default:
			inclusive[i] = own
		}
		if t.format.SharesMillisecond(literal) {
			shared = append(shared, own)
		}
	}
	exclusive := f.Op == Greater || f.Op == Less
	matching := complementIf(exclusive != negated, merged(inclusive))
	return merged(append(matching, shared...)), nil
}

// unreadable lets a comparison with a literal that is no time match anywhere. Servers
// compare by the column's type, so "2026-01" may well be a bound for days as text.
// Only a caller who asks by [TimeColumn] has said that the literal is a time.
func unreadable(f *Filter, err error) (ranges, error) {
	if f.Column == TimeColumn && !errors.Is(err, javatime.ErrAmbiguous) {
		return nil, err
	}
	return ranges{Always}, nil
}

func complementIf(do bool, rs ranges) ranges {
	if do {
		return rs.complement()
	}
	return rs
}
