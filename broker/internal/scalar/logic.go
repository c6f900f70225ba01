package scalar

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

func (f functions) addLogic() {
	const object, truth = query.Object, query.Boolean
	f.add("and", ofNullable(truth, decidedBy(false), truth, truth))
	f.add("or", ofNullable(truth, decidedBy(true), truth, truth))
	f.add("not", unary(boolean, boolean, func(b bool) bool { return !b }))
	f.add("isNull", ofNullable(truth, isNull(true), object))
	f.add("isNotNull", ofNullable(truth, isNull(false), object))
	f.add("isDistinctFrom", ofNullable(truth, isDistinct(true), object, object))
	f.add("isNotDistinctFrom", ofNullable(truth, isDistinct(false), object, object))
	f.add("nullIf", ofNullable(object, nullIf, object, object))
	f.addChooser("coalesce", anyCount(ofNullable(object, coalesce)))
	f.addChooser("case caseWhen", anyCount(ofNullable(object, caseWhen)))
}

// A nullAware function decides for itself what a null argument means.
type nullAware func(args []query.Value) query.Value

func ofNullable(result query.Type, f nullAware, params ...query.Type) overload {
	call := func(args []query.Value) (query.Value, error) { return f(args), nil }
	return overload{result: result, params: params, takesNull: true, body: call}
}

func anyCount(o overload) chooser {
	return func([]query.Type) (overload, bool) { return o, true }
}

// decidedBy is AND or OR: one decisive operand settles it, even beside a null.
func decidedBy(decisive bool) nullAware {
	return func(args []query.Value) query.Value {
		switch {
		case slices.ContainsFunc(args, query.BoolValue(decisive).Same):
			return query.BoolValue(decisive)
		case slices.ContainsFunc(args, query.Value.IsNull):
			return query.Value{}
		default:
			return query.BoolValue(!decisive)
		}
	}
}

func isNull(want bool) nullAware {
	return func(args []query.Value) query.Value { return query.BoolValue(args[0].IsNull() == want) }
}

func isDistinct(want bool) nullAware {
	return func(args []query.Value) query.Value { return query.BoolValue(identical(args[0], args[1]) != want) }
}

func nullIf(args []query.Value) query.Value {
	if identical(args[0], args[1]) {
		return query.Value{}
	}
	return args[0]
}

// identical compares numbers by value, and takes NaN for itself. Pinot compares
// their Java classes too, so that its NULLIF(COUNT(*), 0) is never null.
func identical(a, b query.Value) bool {
	switch {
	case !a.Type().IsNumber() || !b.Type().IsNumber():
		return sameKind(a.Type(), b.Type()) && query.Compare(a, b) == 0
	case a.Type().IsFloating() || b.Type().IsFloating():
		x, _ := convert(a, query.Double)
		y, _ := convert(b, query.Double)
		return equal(x, y) || query.Compare(x, y) == 0
	case a.Type() == query.BigDecimal || b.Type() == query.BigDecimal:
		return equal(query.TextValue(query.BigDecimal, a.String()), query.TextValue(query.BigDecimal, b.String()))
	default:
		return a.Int() == b.Int()
	}
}

func sameKind(a, b query.Type) bool {
	return a == b || (stored(a) == query.String && stored(b) == query.String)
}

func coalesce(args []query.Value) query.Value {
	for _, arg := range args {
		if !arg.IsNull() {
			return arg
		}
	}
	return query.Value{}
}

// caseWhen takes pairs of a condition and a result, and then perhaps the ELSE.
func caseWhen(args []query.Value) query.Value {
	for branch := range slices.Chunk(args, 2) {
		if len(branch) == 1 {
			return branch[0]
		}
		if branch[0].Same(query.BoolValue(true)) {
			return branch[1]
		}
	}
	return query.Value{}
}
