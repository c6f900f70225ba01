package broker

import (
	"strconv"

	"github.com/strand/strand/broker/internal/query"
)

// A Value is one cell of a reply. The zero Value is null.
type Value struct {
	cell query.Value
}

func exportValues(cells []query.Value) []Value {
	values := make([]Value, len(cells))
	for i, cell := range cells {
		values[i].cell = cell
	}
	return values
}

// IsNull reports whether the value is null. A table's are only with the query
// option enableNullHandling.
func (v Value) IsNull() bool {
	return v.cell.IsNull()
}

// Int returns an INT, a LONG, a BOOLEAN as 0 or 1, or a TIMESTAMP in milliseconds
// since the epoch. It reports false for any other value.
func (v Value) Int() (int64, bool) {
	switch v.cell.Type() {
	case query.Int, query.Long, query.Boolean, query.Timestamp:
		return v.cell.Int(), true
	}
	return 0, false
}

// Float returns the float64 nearest to any number, such as the DOUBLE that SUM
// gives even for integers. It reports false for any other value.
func (v Value) Float() (float64, bool) {
	switch v.cell.Type() {
	case query.Float, query.Double:
		return v.cell.Float(), true
	case query.Int, query.Long:
		return float64(v.cell.Int()), true
	case query.BigDecimal:
		f, err := strconv.ParseFloat(v.cell.Text(), 64)
		return f, err == nil
	}
	return 0, false
}

// Elements returns those of an array, and nil for any other value.
func (v Value) Elements() []Value {
	if !v.cell.Type().IsArray() {
		return nil
	}
	return exportValues(v.cell.Elements())
}

// String returns a STRING as it is, and any other value as Pinot prints it: BYTES
// in hex, and a TIMESTAMP as a date and time in UTC.
func (v Value) String() string {
	return v.cell.String()
}

// MarshalJSON returns the value as it stands in Pinot's reply.
func (v Value) MarshalJSON() ([]byte, error) {
	return v.cell.AppendJSON(nil), nil
}
