package scalar

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

func (f functions) addRounding() {
	f.add("ceil ceiling", unary(double, double, math.Ceil))
	f.add("floor", unary(double, double, math.Floor))
	f.add("round", tryBinary(long, long, long, roundToMultiple))
	f.add("roundDecimal", unary(double, double, roundWhole), binary(double, integer, double, roundDecimal))
	f.add("truncate", unary(double, double, math.Trunc), binary(double, integer, double, truncateDecimal))
}

var errDivisionByZero = errors.New("division by zero")

func quotient(n, divisor int64) (int64, error) {
	if divisor == 0 {
		return 0, errDivisionByZero
	}
	return n / divisor, nil
}

// roundToMultiple rounds toward zero. Pinot's round is meant for times, not for decimals.
func roundToMultiple(n, step int64) (int64, error) {
	steps, err := quotient(n, step)
	return steps * step, err
}

// roundWhole takes a half toward positive infinity, and never gives -0.0.
func roundWhole(x float64) float64 {
	whole := math.Floor(x)
	if x-whole >= 0.5 {
		whole++
	}
	if whole == 0 {
		return 0
	}
	return whole
}

func roundDecimal(x float64, places int32) float64 { return cutDigits(x, places, true) }

func truncateDecimal(x float64, places int32) float64 { return cutDigits(x, places, false) }

// cutDigits keeps so many places of x as it is printed, so that 1.005 counts as
// a half although the double is a little less. A half goes away from zero.
func cutDigits(x float64, places int32, round bool) float64 {
	if !isFinite(x) {
		return x
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
	digits := strings.Replace(mantissa, ".", "", 1)
	exponent, _ := strconv.ParseInt(exponentText, 10, 64)
	keep := exponent + 1 + int64(places)
	switch {
	case x == 0, keep < 0:
		return 0
	case keep >= int64(len(digits)):
		return x
	}
	kept, _ := strconv.ParseInt("0"+digits[:keep], 10, 64)
	if round && digits[keep] >= '5' {
		kept++
	}
	if kept == 0 {
		return 0
	}
	size, _ := strconv.ParseFloat(strconv.FormatInt(kept, 10)+"e"+strconv.Itoa(-int(places)), 64)
	return math.Copysign(size, x)
}
