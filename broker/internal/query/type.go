package query

import "slices"

// A Type is one of Pinot's column data types.
type Type uint8

// The types. Unknown is that of a NULL literal, and Object that of an
// aggregation's intermediate form.
const (
	Unknown Type = iota
	Int
	Long
	Float
	Double
	BigDecimal
	Boolean
	Timestamp
	String
	JSON
	Bytes
	Map
	Object
	IntArray
	LongArray
	FloatArray
	DoubleArray
	BigDecimalArray
	BooleanArray
	TimestampArray
	StringArray
	BytesArray
)

var typeNames = [...]string{
	Unknown:         "UNKNOWN",
	Int:             "INT",
	Long:            "LONG",
	Float:           "FLOAT",
	Double:          "DOUBLE",
	BigDecimal:      "BIG_DECIMAL",
	Boolean:         "BOOLEAN",
	Timestamp:       "TIMESTAMP",
	String:          "STRING",
	JSON:            "JSON",
	Bytes:           "BYTES",
	Map:             "MAP",
	Object:          "OBJECT",
	IntArray:        "INT_ARRAY",
	LongArray:       "LONG_ARRAY",
	FloatArray:      "FLOAT_ARRAY",
	DoubleArray:     "DOUBLE_ARRAY",
	BigDecimalArray: "BIG_DECIMAL_ARRAY",
	BooleanArray:    "BOOLEAN_ARRAY",
	TimestampArray:  "TIMESTAMP_ARRAY",
	StringArray:     "STRING_ARRAY",
	BytesArray:      "BYTES_ARRAY",
}

var elementTypes = [len(typeNames)]Type{
	IntArray:        Int,
	LongArray:       Long,
	FloatArray:      Float,
	DoubleArray:     Double,
	BigDecimalArray: BigDecimal,
	BooleanArray:    Boolean,
	TimestampArray:  Timestamp,
	StringArray:     String,
	BytesArray:      Bytes,
}

// ParseType returns the type that Pinot calls name, such as "LONG_ARRAY".
func ParseType(name string) (Type, bool) {
	i := slices.Index(typeNames[:], name)
	if i < 0 {
		return Unknown, false
	}
	return Type(i), true
}

// String returns Pinot's name for the type.
func (t Type) String() string {
	return typeNames[t]
}

// IsNumber reports whether the type is INT, LONG, FLOAT, DOUBLE or BIG_DECIMAL.
func (t Type) IsNumber() bool {
	return Int <= t && t <= BigDecimal
}

// IsFloating reports whether the type is FLOAT or DOUBLE.
func (t Type) IsFloating() bool {
	return t == Float || t == Double
}

// IsArray reports whether the type's values have elements.
func (t Type) IsArray() bool {
	return t >= IntArray
}

// Element returns the type of an array's elements, or Unknown.
func (t Type) Element() Type {
	return elementTypes[t]
}

// Array returns the type of an array of t, or Unknown if Pinot has none.
func (t Type) Array() Type {
	return Type(max(slices.Index(elementTypes[:], t), 0))
}
