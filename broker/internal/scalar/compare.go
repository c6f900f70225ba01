package scalar

import (
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// tolerance is how far apart numbers of two different types may be, and count as equal.
const tolerance = 1e-7

// A relation holds or not between two values of one type.
type relation func(a, b query.Value) bool

func (f functions) addComparisons() {
	f.addChooser("equals", equality(equal, func(gap float64) bool { return gap < tolerance }))
	f.addChooser("notEquals", equality(negated(equal), func(gap float64) bool { return gap >= tolerance }))
	f.addChooser("lessThan", ordering(2, pairwise(less)))
	f.addChooser("lessThanOrEqual", ordering(2, pairwise(atMost)))
	f.addChooser("greaterThan", ordering(2, pairwise(swapped(less))))
	f.addChooser("greaterThanOrEqual", ordering(2, pairwise(swapped(atMost))))
	f.addChooser("between", ordering(3, func(args []query.Value) (bool, error) {
		return atMost(args[1], args[0]) && atMost(args[0], args[2]), nil
	}))
}

// commonType returns the stored type of the arguments, if all have the same.
func commonType(args []query.Type) (query.Type, bool) {
	first := stored(args[0])
	return first, !slices.ContainsFunc(args, func(t query.Type) bool { return stored(t) != first })
}

func equality(exact relation, byGap func(gap float64) bool) chooser {
	mixed := binary(double, double, boolean, func(a, b float64) bool { return byGap(math.Abs(a - b)) })
	return func(args []query.Type) (overload, bool) {
		if len(args) != 2 {
			return overload{}, false
		}
		t, common := commonType(args)
		switch {
		case !common:
			return mixed, true
		case t == query.Object:
			wantsSame := byGap(0)
			sameness := func(a, b query.Value) bool { return identical(a, b) == wantsSame }
			return boolean.takes([]query.Type{t, t}, pairwise(sameness)), true
		default:
			return boolean.takes([]query.Type{t, t}, pairwise(exact)), t != query.Unknown
		}
	}
}

// ordering compares arguments of different types as doubles.
func ordering(count int, test func(args []query.Value) (bool, error)) chooser {
	return func(args []query.Type) (overload, bool) {
		if len(args) != count {
			return overload{}, false
		}
		t, common := commonType(args)
		if !common {
			t = query.Double
		}
		ordered := t != query.Unknown && t != query.Bytes && t != query.Object
		return boolean.takes(slices.Repeat([]query.Type{t}, count), test), ordered
	}
}

func pairwise(holds relation) func(args []query.Value) (bool, error) {
	return func(args []query.Value) (bool, error) { return holds(args[0], args[1]), nil }
}

func negated(holds relation) relation {
	return func(a, b query.Value) bool { return !holds(a, b) }
}

func swapped(holds relation) relation {
	return func(a, b query.Value) bool { return holds(b, a) }
}

// equal and less differ from sorting on floats: the zeros are equal, and NaN is in no relation.
func equal(a, b query.Value) bool {
	if a.Type().IsFloating() {
		return a.Float() == b.Float()
	}
	return query.Compare(a, b) == 0
}

func less(a, b query.Value) bool {
	if a.Type().IsFloating() {
		return a.Float() < b.Float()
	}
	return query.Compare(a, b) < 0
}

func atMost(a, b query.Value) bool { return less(a, b) || equal(a, b) }
