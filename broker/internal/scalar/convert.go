package scalar

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/javatime"
)

// Convert returns v as Pinot converts it for a function's parameter: a number
// narrows as in Java, and text must spell a value of the type. Null stays null.
func Convert(v query.Value, to query.Type) (query.Value, error) {
	converted, err := convert(v, to)
	if err != nil {
		return query.Value{}, withCode(query.ExecutionFailed, "", err)
	}
	return converted, nil
}

func convert(v query.Value, to query.Type) (query.Value, error) {
	from := v.Type()
	if from == to || from == query.Unknown || to == query.Object {
		return v, nil
	}
	var converted query.Value
	var ok bool
	switch {
	case isCollection(from), isCollection(to), to == query.JSON,
		from == query.Bytes && to == query.BigDecimal, from == query.BigDecimal && to == query.Bytes:
		return query.Value{}, &query.Unsupported{What: fmt.Sprintf("a conversion from %s to %s", from, to)}
	case to == query.String:
		return query.StringValue(v.String()), nil
	case from == query.String, from == query.JSON:
		converted, ok = fromText(trim(v.Text()), to)
	case from == query.BigDecimal:
		converted, ok = fromDecimal(v.Text(), to)
	case v.Type().IsFloating():
		converted, ok = fromFloating(v, to)
	case isStoredWhole(from):
		converted, ok = fromWhole(v, to)
	}
	if !ok {
		return query.Value{}, fmt.Errorf("cannot convert the %s %.100q to %s", from, v, to)
	}
	return converted, nil
}

func fromWhole(v query.Value, to query.Type) (query.Value, bool) {
	n := v.Int()
	isTime := v.Type() == query.Timestamp
	switch to {
	case query.Int:
		return query.IntValue(int32(n)), !isTime
	case query.Long:
		return query.LongValue(n), true
	case query.Float:
		return query.FloatValue(float32(n)), !isTime
	case query.Double:
		return query.DoubleValue(float64(n)), true
	case query.BigDecimal:
		return query.TextValue(to, query.LongValue(n).String()), true
	case query.Boolean:
		return query.BoolValue(n != 0), !isTime
	case query.Timestamp:
		return query.TimestampValue(n), v.Type() == query.Long
	default:
		return query.Value{}, false
	}
}

func fromFloating(v query.Value, to query.Type) (query.Value, bool) {
	x := v.Float()
	switch to {
	case query.Int:
		return query.IntValue(int32(min(max(saturateLong(x), math.MinInt32), math.MaxInt32))), true
	case query.Long:
		return query.LongValue(saturateLong(x)), true
	case query.Float:
		return query.FloatValue(float32(x)), true
	case query.Double:
		return query.DoubleValue(x), true
	case query.BigDecimal:
		return fromText(v.String(), to)
	case query.Boolean:
		return query.BoolValue(x != 0), true
	case query.Timestamp:
		return query.TimestampValue(saturateLong(x)), v.Type() == query.Double
	default:
		return query.Value{}, false
	}
}

// saturateLong is Java's cast. Go's depends on the processor when x is out of range.
func saturateLong(x float64) int64 {
	switch {
	case math.IsNaN(x):
		return 0
	case x >= math.MaxInt64:
		return math.MaxInt64
	case x <= math.MinInt64:
		return math.MinInt64
	default:
		return int64(x)
	}
}

func fromDecimal(digits string, to query.Type) (query.Value, bool) {
	switch to {
	case query.Float, query.Double:
		return fromText(digits, to)
	case query.Boolean:
		return query.BoolValue(strings.ContainsAny(digits, "123456789")), true
	default:
		return fromWhole(query.LongValue(wrappedWhole(digits)), to)
	}
}

func fromText(text string, to query.Type) (query.Value, bool) {
	switch to {
	case query.Int:
		n, ok := parseWhole(text, 32)
		return query.IntValue(int32(n)), ok
	case query.Long:
		n, ok := parseWhole(text, 64)
		return query.LongValue(n), ok
	case query.Float:
		x, ok := parseFloating(text, 32)
		return query.FloatValue(float32(x)), ok
	case query.Double:
		x, ok := parseFloating(text, 64)
		return query.DoubleValue(x), ok
	case query.BigDecimal:
		digits, ok := parseDecimal(text)
		return query.TextValue(to, digits), ok
	case query.Boolean:
		return query.BoolValue(text == "1" || strings.EqualFold(text, "true")), true
	case query.Timestamp:
		ms, ok := javatime.ParseTimestamp(text)
		return query.TimestampValue(ms), ok
	case query.Bytes:
		decoded, err := hex.DecodeString(text)
		return query.TextValue(to, string(decoded)), err == nil
	default:
		return query.Value{}, false
	}
}

func cast(args []query.Value) (query.Value, error) {
	to, ok := castTarget(strings.ToUpper(args[1].Text()))
	if !ok {
		return query.Value{}, &query.Unsupported{What: fmt.Sprintf("a cast to %.100q", args[1].Text())}
	}
	v, err := convert(args[0], to)
	isText := stored(args[0].Type()) == query.String
	if err == nil || !isText || (to != query.Int && to != query.Long) {
		return v, err
	}
	// A cast to a whole number reads more than a conversion: a time, and a fraction.
	if ms, ok := javatime.ParseTimestamp(trim(args[0].Text())); ok && to == query.Long {
		return query.LongValue(ms), nil
	}
	if x, ok := fromText(trim(args[0].Text()), query.Double); ok {
		return convert(x, to)
	}
	return v, err
}

func castTarget(name string) (query.Type, bool) {
	switch name {
	case "INTEGER":
		return query.Int, true
	case "BIGINT":
		return query.Long, true
	case "DECIMAL":
		return query.BigDecimal, true
	case "VARCHAR":
		return query.String, true
	case "VARBINARY":
		return query.Bytes, true
	default:
		t, ok := query.ParseType(name)
		return t, ok && t != query.Unknown
	}
}
