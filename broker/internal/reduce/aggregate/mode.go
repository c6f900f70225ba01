package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// mode reads MODE(x), or MODE(x, reducer), where the reducer settles ties.
func (c call) mode() (*Function, error) {
	if len(c.Args) > 2 {
		return nil, c.invalid("it takes at most two arguments")
	}
	blank := mode{reducer: "MIN", ifEmpty: c.ifEmpty(math.Inf(-1))}
	if len(c.Args) == 2 {
		blank.reducer = c.Args[1].Value.Text()
	}
	if !slices.Contains([]string{"MIN", "MAX", "AVG"}, blank.reducer) {
		return nil, c.invalid("its second argument must be 'MIN', 'MAX' or 'AVG'")
	}
	f := ofObjects(query.Double, 3, blank)
	f.Label = c.label()
	return f, nil
}

// tallyType returns the type of the values in a map of the kind, or Unknown.
func tallyType(kind int32) query.Type {
	switch kind {
	case 23:
		return query.Int
	case 24:
		return query.Long
	case 25:
		return query.Float
	case 26:
		return query.Double
	default:
		return query.Unknown
	}
}

type mode struct {
	reducer string
	ifEmpty query.Value

	typ     query.Type
	tallies []tally
}

// A tally says how often a server saw a value.
type tally struct {
	bits  uint64
	times int64
}

func (m *mode) reset() { m.typ, m.tallies = query.Unknown, m.tallies[:0] }

func (m *mode) add(s Share) error {
	o := open(s)
	typ := tallyType(o.kind)
	if typ == query.Unknown {
		return o.unknown()
	}
	count := o.Count(4 + 8)
	if count == 0 {
		return o.close()
	}
	if err := agree(&m.typ, typ); err != nil {
		return err
	}
	for range count {
		m.tallies = append(m.tallies, tally{bits: o.bits(typ), times: o.Long()})
	}
	return o.close()
}

func (m *mode) result() query.Value {
	if len(m.tallies) == 0 {
		return m.ifEmpty
	}
	totals := addUp(m.tallies)
	most := slices.MaxFunc(totals, func(a, b tally) int { return cmp.Compare(a.times, b.times) }).times
	winners := slices.DeleteFunc(totals, func(t tally) bool { return t.times < most })

	low, high, sum := math.Inf(1), math.Inf(-1), 0.0
	for _, winner := range winners {
		value := fromBits(winner.bits, m.typ)
		low, high = min(low, value), max(high, value)
		sum += value
	}
	switch m.reducer {
	case "MIN":
		return query.DoubleValue(low)
	case "MAX":
		return query.DoubleValue(high)
	default:
		return query.DoubleValue(sum / float64(len(winners)))
	}
}

// addUp leaves one tally for each value, in place.
func addUp(tallies []tally) []tally {
	slices.SortFunc(tallies, func(a, b tally) int { return cmp.Compare(a.bits, b.bits) })
	totals := tallies[:1]
	for _, t := range tallies[1:] {
		if last := &totals[len(totals)-1]; last.bits == t.bits {
			last.times += t.times
		} else {
			totals = append(totals, t)
		}
	}
	return totals
}
