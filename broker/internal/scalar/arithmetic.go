package scalar

import (
	"math"

	"github.com/strand/strand/broker/internal/query"
)

func (f functions) addArithmetic() {
	f.addChooser("plus add", wholeOrDouble(plus[int64], plus[float64]))
	f.addChooser("minus sub", wholeOrDouble(minus[int64], minus[float64]))
	f.addChooser("times mult", wholeOrDouble(times[int64], times[float64]))
	f.add("divide div", binary(double, double, double, divide), ternary(double, double, double, double, divideOr))
	f.add("intDiv", binary(double, double, long, intDiv))
	f.add("intDivOrZero", binary(double, double, long, orZero(intDiv)))

	for names, op := range map[string]func(a, b float64) float64{
		"mod":            math.Mod,
		"moduloOrZero":   orZero(math.Mod),
		"positiveModulo": positiveModulo,
		"least min":      func(a, b float64) float64 { return min(a, b) },
		"greatest max":   func(a, b float64) float64 { return max(a, b) },
		"power pow":      power,
		"ifNotFinite":    ifNotFinite,
	} {
		f.add(names, binary(double, double, double, op))
	}
	for names, op := range map[string]func(float64) float64{
		"negate": func(x float64) float64 { return -x },
		"abs":    math.Abs,
		"sign":   sign,
		"sqrt":   math.Sqrt,
		"exp":    exp,
		"ln log": ln,
		"log2":   func(x float64) float64 { return ln(x) / math.Ln2 },
		"log10":  log10,
	} {
		f.add(names, unary(double, double, op))
	}
	for name, test := range map[string]func(float64) bool{
		"isFinite":   isFinite,
		"isInfinite": func(x float64) bool { return math.IsInf(x, 0) },
		"isNaN":      math.IsNaN,
	} {
		f.add(name, unary(double, integer, func(x float64) int32 { return int32(query.BoolValue(test(x)).Int()) }))
	}
}

// wholeOrDouble computes in a LONG, which wraps around, if both operands are whole.
func wholeOrDouble(ofLongs func(a, b int64) int64, ofDoubles func(a, b float64) float64) chooser {
	whole := binary(long, long, long, ofLongs)
	other := binary(double, double, double, ofDoubles)
	return func(args []query.Type) (overload, bool) {
		if len(args) != 2 {
			return overload{}, false
		}
		if isStoredWhole(args[0]) && isStoredWhole(args[1]) {
			return whole, true
		}
		return other, true
	}
}

func isStoredWhole(t query.Type) bool { return stored(t) == query.Int || stored(t) == query.Long }

func plus[T int64 | float64](a, b T) T { return a + b }

func minus[T int64 | float64](a, b T) T { return a - b }

func times[T int64 | float64](a, b T) T { return a * b }

func divide(a, b float64) float64 { return a / b }

func divideOr(a, b, byZero float64) float64 {
	if b == 0 {
		return byZero
	}
	return a / b
}

func intDiv(a, b float64) int64 { return saturateLong(math.Floor(a / b)) }

// orZero gives 0 for the two divisions whose quotient no LONG holds.
func orZero[T int64 | float64](op func(a, b float64) T) func(a, b float64) T {
	return func(a, b float64) T {
		overflows := a == math.MinInt64 && b == -1
		if b == 0 || overflows {
			return 0
		}
		return op(a, b)
	}
}

func positiveModulo(a, b float64) float64 {
	remainder := math.Mod(a, b)
	if remainder < 0 {
		return remainder + math.Abs(b)
	}
	return remainder
}

func isFinite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }

func ifNotFinite(x, otherwise float64) float64 {
	if isFinite(x) {
		return x
	}
	return otherwise
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}
