package datatable_test

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
)

func decimal(digits string) query.Value { return query.TextValue(query.BigDecimal, digits) }

// everyType returns a row with a value of each type, a row of nulls, and the first again.
func everyType() datatabletest.Reply {
	row := []query.Value{
		{},
		query.IntValue(math.MinInt32),
		query.LongValue(math.MaxInt64),
		query.FloatValue(0.1),
		query.DoubleValue(math.Inf(-1)),
		decimal("-12.3400"),
		query.BoolValue(true),
		query.TimestampValue(1796315778857),
		query.StringValue("zürich\x00"),
		query.TextValue(query.JSON, `{"a":1}`),
		query.TextValue(query.Bytes, "\xff\x00"),
		query.TextValue(query.Map, `{"a\"b":[1,"x"],"c":null}`),
		datatabletest.Object(4, []byte("sum and count")),
	}
	for _, element := range row {
		if array := element.Type().Array(); array != query.Unknown {
			row = append(row, query.ArrayValue(array, []query.Value{element, element}))
		}
	}
	reply := datatabletest.Reply{Rows: [][]query.Value{row, make([]query.Value, len(row)), row}, RequestID: 7}
	for _, v := range row {
		reply.Columns = append(reply.Columns, query.Column{Name: strings.ToLower(v.Type().String()), Type: v.Type()})
	}
	return reply
}

// oneColumn returns a reply with a row for each value.
func oneColumn(typ query.Type, values ...query.Value) datatabletest.Reply {
	reply := datatabletest.Reply{Columns: []query.Column{{Name: "c", Type: typ}}}
	for _, v := range values {
		reply.Rows = append(reply.Rows, []query.Value{v})
	}
	return reply
}

func TestEveryTypeIsReadBack(t *testing.T) {
	reply := everyType()
	table := reply.Table()
	require.Len(t, table.Columns, int(query.BytesArray)+1)
	assert.Equal(t, reply.Columns, table.Columns)
	require.Equal(t, len(reply.Rows), table.Rows)
	for row, values := range reply.Rows {
		for col, want := range values {
			assert.Equal(t, want, table.Value(row, col), "row %d of %s", row, table.Columns[col].Name)
			assert.Equal(t, want.IsNull(), table.IsNull(row, col))
		}
	}
}

func TestTypedAccessorsAllocateNothing(t *testing.T) {
	table := everyType().Table()
	assert.Equal(t, int64(math.MinInt32), table.Int64(2, int(query.Int)))
	assert.Equal(t, int64(math.MaxInt64), table.Int64(2, int(query.Long)))
	assert.Equal(t, int64(1), table.Int64(2, int(query.Boolean)))
	assert.Equal(t, float64(float32(0.1)), table.Float64(2, int(query.Float)))
	assert.Equal(t, float64(math.MinInt32), table.Float64(2, int(query.Int)))
	assert.Equal(t, "zürich\x00", table.Text(2, int(query.String)))
	assert.Equal(t, "\xff\x00", table.Text(2, int(query.Bytes)))
	kind, data := table.Object(2, int(query.Object))
	assert.Equal(t, int32(4), kind)
	assert.Equal(t, "sum and count", string(data))
	kind, _ = table.Object(1, int(query.Object))
	assert.Equal(t, int32(datatable.NullObject), kind)

	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for col, column := range table.Columns {
			table.Int64(0, col)
			table.Float64(0, col)
			table.Text(0, col)
			table.Object(0, col)
			if !column.Type.IsArray() && column.Type != query.Map && column.Type != query.BigDecimal {
				table.Value(0, col)
			}
		}
	}))
}

func TestParseAllocatesNothingForEachRow(t *testing.T) {
	allocations := func(rows int) float64 {
		reply := everyType()
		reply.Columns = reply.Columns[query.Int : query.Bytes+1]
		first := reply.Rows[0][query.Int:]
		reply.Rows = nil
		for range rows {
			reply.Rows = append(reply.Rows, first)
		}
		b := reply.Bytes()
		return testing.AllocsPerRun(5, func() { _, _ = datatable.Parse(b) })
	}
	assert.Equal(t, allocations(1), allocations(1000))
	assert.LessOrEqual(t, allocations(1), 4.0)
}

func TestNullsInSeveralContainers(t *testing.T) {
	isNull := func(row int) bool { return row < 10_000 && row%2 == 0 || row == 66_000 }
	values := make([]query.Value, 70_000)
	for row := range values {
		if !isNull(row) {
			values[row] = query.IntValue(1)
		}
	}
	table := oneColumn(query.Int, values...).Table()
	for row := range values {
		if table.IsNull(row, 0) != isNull(row) {
			t.Fatalf("row %d", row)
		}
	}
}

func TestDecimals(t *testing.T) {
	for form, digits := range map[string]string{
		"000000": "0", "000200": "0.00", "00007f": "127", "00000080": "128", "000080": "-128", "0000ff7f": "-129",
		"0003ff": "-0.001", "00020c": "0.12", "0001010000000000000000": "1844674407370955161.6",
	} {
		b, err := datatable.EncodeDecimal(digits)
		require.NoError(t, err)
		assert.Equal(t, form, hex.EncodeToString(b))
		got, ok := datatable.Decimal(b)
		assert.True(t, ok)
		assert.Equal(t, digits, got)
	}
	for form, digits := range map[string]string{"\xff\xfd\x05": "5000", "\xff\xfd\x00": "0", "\x00\x00": ""} {
		got, ok := datatable.Decimal([]byte(form))
		assert.Equal(t, digits, got)
		assert.Equal(t, digits != "", ok)
	}
	for _, bad := range []string{"", "1e3", "1.2.3", "0." + strings.Repeat("1", 1<<15)} {
		_, err := datatable.EncodeDecimal(bad)
		assert.ErrorContains(t, err, "not a decimal")
	}
}

func TestMissingSegments(t *testing.T) {
	for message, want := range map[string][]string{
		"1 segments [a] missing on server: Server_a_8098":           {"a"},
		"2 segments [t__0__1, t__1__1] missing on server: S":        {"t__0__1", "t__1__1"},
		"3 segments [[a], b,,  segments [] missing on server: S":    {"[a]", "b,", " segments ["},
		"1 segments [a, b] missing on server: S":                    nil,
		"3 segments [a, b] missing on server: S":                    nil,
		"2 segments [a, b":                                          nil,
		"1 segments [a] missing on server: b] missing on server: S": nil,
		"": nil,
	} {
		names, sure := datatable.MissingSegments(message)
		assert.Equal(t, want, names, message)
		assert.Equal(t, want != nil, sure, message)
	}
}
