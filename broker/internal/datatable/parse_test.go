package datatable_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
)

// A place is where the header has a section's offset.
type place int

const (
	inHeader     place = 0
	inExceptions place = 12
	inDictionary place = 20
	inSchema     place = 28
	inFixed      place = 36
	inVariable   place = 44
)

// spoiled returns a reply with bytes written over at an offset in one of its sections.
func spoiled(reply datatabletest.Reply, section place, offset int, with []byte) []byte {
	b := reply.Bytes()
	if section != inHeader {
		offset += int(binary.BigEndian.Uint32(b[section:]))
	}
	copy(b[offset:], with)
	return b
}

func TestMalformedRepliesNameTheirFault(t *testing.T) {
	word := query.StringValue("a")
	words := oneColumn(query.String, word)
	blobs := oneColumn(query.Bytes, query.TextValue(query.Bytes, "long enough"), query.TextValue(query.Bytes, "x"))
	list := oneColumn(query.StringArray, query.ArrayValue(query.StringArray, []query.Value{word}))
	object := oneColumn(query.Object, datatabletest.Object(4, []byte("data")))
	dictionary := oneColumn(query.Map, query.TextValue(query.Map, `{"k":12}`))
	null := oneColumn(query.Int, query.Value{})
	decimals := oneColumn(query.BigDecimal, slices.Repeat([]query.Value{decimal("1")}, 100)...)

	for _, c := range []struct {
		fault string
		reply []byte
	}{
		{"too few for a header", nil},
		{"version 5", spoiled(words, inHeader, 0, ints(5))},
		{"counts -1 rows", spoiled(words, inHeader, 4, ints(-1))},
		{"counts 2147483647 rows", spoiled(words, inHeader, 4, ints(math.MaxInt32))},
		{"room for 0", spoiled(datatabletest.Reply{}, inHeader, 4, ints(1))},
		{"counts 2 columns", spoiled(words, inHeader, 8, ints(2))},
		{"section 4 has 2147483647 bytes", spoiled(words, inHeader, 40, ints(math.MaxInt32))},
		{"at offset 0", spoiled(words, inHeader, 36, ints(0))},
		{"exceptions are cut short", spoiled(words, inExceptions, 0, ints(math.MaxInt32))},
		{"dictionary is cut short", spoiled(words, inDictionary, 0, ints(math.MaxInt32))},
		{"dictionary is cut short", spoiled(words, inDictionary, 4, ints(-1))},
		{"schema is cut short", spoiled(words, inSchema, 0, ints(math.MaxInt32))},
		{"no string 1", spoiled(words, inFixed, 0, ints(1))},
		{"no string -1", spoiled(list, inVariable, 0, ints(-1))},
		{"row 0: it points outside", spoiled(list, inFixed, 4, ints(2))},
		{"row 0: it points outside", spoiled(object, inFixed, 4, ints(5))},
		{"row 1: it points outside", spoiled(blobs, inFixed, 8, ints(-1))},
		{"row 1: it points at bytes that another cell has", spoiled(blobs, inFixed, 8, ints(0, 11))},
		{"is not JSON", spoiled(dictionary, inVariable, 13, []byte("1}"))},
		{"a map is cut short", spoiled(dictionary, inVariable, 0, ints(9))},
		{"a decimal has 2 bytes", spoiled(decimals, inFixed, 4, ints(2))},
		{"too many zeros", spoiled(decimals, inVariable, 0, bytes.Repeat([]byte{0x80, 0, 1}, 100))},
		{"bitmap of nulls", spoiled(null, inVariable, 0, ints(0))},
		{"row 1 of 1 is marked as null", spoiled(null, inVariable, 16, []byte{1})},
	} {
		_, err := datatable.Parse(c.reply)
		assert.ErrorIs(t, err, datatable.ErrMalformed, c.fault)
		assert.ErrorContains(t, err, c.fault)
	}
}

func TestAReplyThatIsCutAnywhereIsRefused(t *testing.T) {
	whole := everyType().Bytes()
	for size := range whole {
		_, err := datatable.Parse(whole[:size:size])
		require.ErrorIs(t, err, datatable.ErrMalformed, "%d bytes", size)
	}
}

func TestANewerServersTypeIsUnsupported(t *testing.T) {
	_, err := datatable.Parse(bytes.Replace(oneColumn(query.Long).Bytes(), []byte("LONG"), []byte("UUID"), 1))
	assert.ErrorAs(t, err, new(*query.Unsupported))
	assert.ErrorContains(t, err, "UUID")
}

// readAll uses every accessor on every cell of what parses.
func readAll(t *testing.T, b []byte) {
	table, err := datatable.Parse(b)
	if err != nil {
		_, unsupported := errors.AsType[*query.Unsupported](err)
		require.True(t, unsupported || errors.Is(err, datatable.ErrMalformed), err)
		return
	}
	require.LessOrEqual(t, table.Rows*len(table.Columns), len(b)/4)
	elements := 0
	for row := range table.Rows {
		for col, column := range table.Columns {
			v := table.Value(row, col)
			if v.IsNull() != table.IsNull(row, col) || !v.IsNull() && v.Type() != column.Type {
				t.Fatalf("row %d of a %s column has a %s", row, column.Type, v.Type())
			}
			elements += len(v.Elements())
			table.Int64(row, col)
			table.Float64(row, col)
			table.Text(row, col)
			table.Object(row, col)
		}
	}
	require.LessOrEqual(t, elements, len(b)/4)
}

func TestNoChangedByteMakesAnAccessorFail(t *testing.T) {
	whole := everyType().Bytes()
	for at := range whole {
		for _, flip := range []byte{0x01, 0x10, 0x80} {
			b := slices.Clip(slices.Clone(whole))
			b[at] ^= flip
			readAll(t, b)
		}
	}
}

func FuzzParse(f *testing.F) {
	every := everyType()
	f.Add(every.Bytes())
	for col, column := range every.Columns {
		f.Add(oneColumn(column.Type, every.Rows[0][col], query.Value{}).Bytes())
	}
	for _, name := range []string{"types", "nulls", "objects", "maps", "missing", "failure"} {
		f.Add(recorded(f, name+".bin"))
	}
	f.Fuzz(readAll)
}
