package query

import (
	"math"
	"slices"
	"unsafe"
)

// A Value is a literal or a cell. The zero Value is null.
type Value struct {
	// The compiler keeps a struct of at most four words in registers, and copies a
	// larger one at every call. That halves the speed of a merge, so add no field.

	// shape is nil for null.
	shape *shape
	// bits is an integer, a boolean as 0 or 1, or a float widened to a float64.
	bits uint64
	text string
}

// A shape is a value's type, with its elements if it is an array.
type shape struct {
	typ      Type
	elements []Value
}

// shapes has the one that all values of a type share, unless they are arrays.
var shapes = func() (all [len(typeNames)]shape) {
	for i := range all {
		all[i].typ = Type(i)
	}
	return all
}()

// IntValue returns an INT.
func IntValue(n int32) Value { return Value{shape: &shapes[Int], bits: uint64(n)} }

// LongValue returns a LONG.
func LongValue(n int64) Value { return Value{shape: &shapes[Long], bits: uint64(n)} }

// TimestampValue returns a TIMESTAMP of milliseconds since the epoch.
func TimestampValue(ms int64) Value { return Value{shape: &shapes[Timestamp], bits: uint64(ms)} }

// FloatValue returns a FLOAT.
func FloatValue(f float32) Value {
	return Value{shape: &shapes[Float], bits: math.Float64bits(float64(f))}
}

// DoubleValue returns a DOUBLE.
func DoubleValue(f float64) Value { return Value{shape: &shapes[Double], bits: math.Float64bits(f)} }

// BoolValue returns a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return Value{shape: &shapes[Boolean], bits: 1}
	}
	return Value{shape: &shapes[Boolean]}
}

// StringValue returns a STRING.
func StringValue(s string) Value { return Value{shape: &shapes[String], text: s} }

// TextValue returns a value of a type that is kept as text: STRING, JSON, a MAP
// as JSON, BYTES as they are, or a BIG_DECIMAL in digits with no exponent.
func TextValue(t Type, text string) Value { return Value{shape: &shapes[t], text: text} }

// ArrayValue returns a value of an array type.
func ArrayValue(t Type, elements []Value) Value { return Value{shape: &shape{t, elements}} }

// Type returns the value's type, which is Unknown for null.
func (v Value) Type() Type {
	if v.shape == nil {
		return Unknown
	}
	return v.shape.typ
}

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.Type() == Unknown }

// Int returns an INT, a LONG, a TIMESTAMP, or a BOOLEAN as 0 or 1. Like the
// methods below it converts nothing, and means nothing for another type.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns a FLOAT or a DOUBLE.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Bool returns a BOOLEAN.
func (v Value) Bool() bool { return v.bits != 0 }

// Text returns what [TextValue] takes.
func (v Value) Text() string { return v.text }

// Elements returns those of an array. Do not change them.
func (v Value) Elements() []Value {
	if v.shape == nil {
		return nil
	}
	return v.shape.elements
}

// Same reports whether two values have the same type and the same bits.
func (v Value) Same(other Value) bool {
	return v.Type() == other.Type() &&
		v.bits == other.bits &&
		v.text == other.text &&
		slices.EqualFunc(v.Elements(), other.Elements(), Value.Same)
}

// Weight returns the bytes that the value points to. Text counts even where it is
// shared with a reply, since it takes room of its own when the answer is written.
func (v Value) Weight() int {
	bytes := len(v.text)
	for _, element := range v.Elements() {
		bytes += int(unsafe.Sizeof(element)) + len(element.text)
	}
	return bytes
}
