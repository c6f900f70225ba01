package rewrite

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// stored returns a literal as a server reads it for a column of a type, in a form
// whose text is that of the stored value. It reports false if a server would fail,
// or if the type has no one form for a value.
func stored(v query.Value, t query.Type) (query.Value, bool) {
	if v.IsNull() || v.Type().IsArray() {
		return v, false
	}
	switch t {
	case query.Int, query.Long:
		return storedWhole(v, t)
	case query.String:
		return v, v.Type() == query.String || isWhole(v.Type())
	case query.Timestamp:
		if isWhole(v.Type()) {
			return v, true
		}
		instant, ok := reread(v, t)
		return query.LongValue(instant.Int()), ok
	case query.Boolean:
		b, ok := reread(v, t)
		return query.IntValue(int32(b.Int())), ok
	case query.Float, query.Double, query.Bytes:
		return reread(v, t)
	}
	return v, false
}

func storedWhole(v query.Value, t query.Type) (query.Value, bool) {
	if v.Type() == query.String {
		n, err := strconv.ParseInt(v.Text(), 10, 64)
		if err != nil {
			return v, false
		}
		v = query.LongValue(n)
	}
	least, greatest := limits(t)
	return v, isWhole(v.Type()) && v.Int() >= least && v.Int() <= greatest
}

// reread converts a literal by way of its text, as a server does.
func reread(v query.Value, t query.Type) (query.Value, bool) {
	if v.Type() == t {
		return v, true
	}
	converted, err := scalar.Convert(query.StringValue(v.String()), t)
	return converted, err == nil
}

func limits(whole query.Type) (least, greatest int64) {
	if whole == query.Int {
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

// nearest fits a literal that is too large or too fine to a numeric type. It returns
// a value of the type such that no other lies between the two, and the side of that
// value on which the literal lies: -1 below, 1 above, 0 if they are equal.
//
// Other literals come back as they are. So does a DOUBLE within the range of
// FLOAT: whoever writes 0.1 means the FLOAT that prints so.
func nearest(v query.Value, t query.Type) (fitted query.Value, side int) {
	isLong, isDouble := v.Type() == query.Long, v.Type() == query.Double
	isInteger := t == query.Int || t == query.Long
	switch {
	case isLong && isInteger:
		return clamped(v.Int(), 0, t)
	case isDouble && isInteger:
		n, side := nearestLong(v.Float())
		return clamped(n, side, t)
	case v.Type() == query.BigDecimal && isInteger:
		return nearestToDecimal(v.Text(), t)
	case isLong && t == query.Float:
		return rounded(v.Int(), float64(float32(v.Int())))
	case isLong && t == query.Double:
		return rounded(v.Int(), float64(v.Int()))
	case isDouble && t == query.Float && overflowsFloat(v.Float()):
		largest := math.Copysign(math.MaxFloat32, v.Float())
		return query.DoubleValue(largest), cmp.Compare(v.Float(), largest)
	}
	return v, 0
}

func overflowsFloat(x float64) bool {
	return !math.IsInf(x, 0) && math.IsInf(float64(float32(x)), 0)
}

func clamped(n int64, side int, t query.Type) (query.Value, int) {
	least, greatest := limits(t)
	within := min(max(n, least), greatest)
	return query.LongValue(within), cmp.Or(cmp.Compare(n, within), side)
}

func nearestToDecimal(digits string, t query.Type) (query.Value, int) {
	whole, fraction, _ := strings.Cut(digits, ".")
	n, err := strconv.ParseInt(whole, 10, 64) // Out of range, it gives the nearest LONG.
	switch {
	case err == nil && strings.Trim(fraction, "0") == "":
		return clamped(n, 0, t)
	case strings.HasPrefix(digits, "-"):
		return clamped(n, -1, t)
	}
	return clamped(n, 1, t)
}

// nearestLong takes a double for its shortest decimal form, which is what was
// written. NaN is above all numbers, as in Java.
func nearestLong(x float64) (n int64, side int) {
	switch {
	case math.IsNaN(x), x >= 1<<63:
		return math.MaxInt64, 1
	case x <= -1<<63: // Its shortest form ends in 6000, and the least LONG in 5808.
		return math.MinInt64, -1
	case math.Abs(x) <= 1<<53:
		return int64(x), cmp.Compare(x, math.Trunc(x))
	}
	n, _ = strconv.ParseInt(strconv.FormatFloat(x, 'f', -1, 64), 10, 64)
	return n, 0
}

// rounded compares n with x, its nearest FLOAT or DOUBLE. They are equal if n is
// x exactly, or is how x prints.
func rounded(n int64, x float64) (query.Value, int) {
	if x >= 1<<63 {
		return query.DoubleValue(x), -1
	}
	if printed, side := nearestLong(x); printed == n && side == 0 {
		return query.DoubleValue(x), 0
	}
	return query.DoubleValue(x), cmp.Compare(n, int64(x))
}
