package query_test

import (
	"cmp"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/broker/internal/query"
)

func values[T any](value func(T) query.Value, all ...T) []query.Value {
	list := []query.Value{{}} // Null comes first.
	for _, x := range all {
		list = append(list, value(x))
	}
	return list
}

func ofType(t query.Type) func(string) query.Value {
	return func(text string) query.Value { return query.TextValue(t, text) }
}

func TestValuesAreInJavasOrder(t *testing.T) {
	decimal := ofType(query.BigDecimal)
	for _, ascending := range [][]query.Value{
		values(query.IntValue, math.MinInt32, -1, 0, 1),
		values(query.BoolValue, false, true),
		values(query.DoubleValue, math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN()),
		values(query.StringValue, "", "Z", "a", "aa", "é", "\ud7ff", "😀", "😁", "\ue000", "\uffee"),
		values(decimal, "-10", "-9.5", "-0.01", "0", "0.09", "0.1", "9.99", "10"),
		values(ofType(query.Bytes), "", "\x00", "\x7f", "\xee", "\xf0"),
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				assert.Equal(t, cmp.Compare(i, j), query.Compare(a, b), "%s and %s", a, b)
			}
		}
	}
	assert.Zero(t, query.Compare(decimal("10"), decimal("10.00")))
}
