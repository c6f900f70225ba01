package datatable_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
)

// Each testdata/NAME.bin is from Pinot 1.5.1: maps.bin from its builder of
// DataTables, and the others from a server, for request 7. NAME.json is what its
// broker answered to the same query.
func recorded(t testing.TB, file string) []byte {
	b, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	return b
}

func recordedTable(t *testing.T, name string) *datatable.Table {
	table, err := datatable.Parse(recorded(t, name+".bin"))
	require.NoError(t, err)
	return table
}

func rowsAsJSON(t *testing.T, table *datatable.Table) string {
	rows := make([][]json.RawMessage, table.Rows)
	for row := range rows {
		for col := range table.Columns {
			rows[row] = append(rows[row], table.Value(row, col).AppendJSON(nil))
		}
	}
	text, err := json.Marshal(rows)
	require.NoError(t, err)
	return string(text)
}

func TestRecordedRowsAreThoseOfPinotsBroker(t *testing.T) {
	for _, name := range []string{"types", "nulls"} {
		var want struct {
			DataSchema struct{ ColumnNames, ColumnDataTypes []string }
			Rows       json.RawMessage
		}
		require.NoError(t, json.Unmarshal(recorded(t, name+".json"), &want))
		table := recordedTable(t, name)
		require.Len(t, table.Columns, len(want.DataSchema.ColumnNames))
		for col, column := range table.Columns {
			assert.Equal(t, want.DataSchema.ColumnNames[col], column.Name)
			assert.Equal(t, want.DataSchema.ColumnDataTypes[col], column.Type.String())
		}
		assert.JSONEq(t, string(want.Rows), rowsAsJSON(t, table))
		assert.Equal(t, int64(1200), table.Stats.TotalDocs)
		assert.Equal(t, int64(6), table.Stats.SegmentsQueried)
	}
}

func TestRecordedObjects(t *testing.T) {
	table := recordedTable(t, "objects")
	assert.Equal(t, int64(1200), table.Int64(0, 0))

	kind, average := table.Object(0, 1)
	assert.Equal(t, int32(4), kind)
	sum := math.Float64frombits(binary.BigEndian.Uint64(average))
	assert.Equal(t, 30.473333333333333, sum/float64(binary.BigEndian.Uint64(average[8:])))

	assert.True(t, table.IsNull(0, 2), "an average of no rows")

	_, precise := table.Object(0, 3)
	digits, _ := datatable.Decimal(precise)
	assert.Equal(t, "2671288.719", digits)
}

func TestRecordedMapsAndDecimals(t *testing.T) {
	const want = `[[{"a":1,"b\"":["x",2.5]},"-120000"],[{},"0.00012"],[null,"-128"]]`
	assert.Equal(t, want, rowsAsJSON(t, recordedTable(t, "maps")))
}

func TestRecordedExceptions(t *testing.T) {
	failure := recordedTable(t, "failure")
	require.Len(t, failure.Exceptions, 1)
	assert.Equal(t, query.ExecutionFailed, failure.Exceptions[0].Code)
	assert.Contains(t, failure.Exceptions[0].Message, "Failed to find column: absent")
	assert.Equal(t, int64(7), failure.RequestID)

	short := recordedTable(t, "missing")
	assert.Equal(t, int64(200), short.Int64(0, 0))
	require.Len(t, short.Exceptions, 1)
	assert.Equal(t, query.SegmentsMissing, short.Exceptions[0].Code)
	names, sure := datatable.MissingSegments(short.Exceptions[0].Message)
	assert.True(t, sure)
	assert.Equal(t, []string{"[odd] name", "plain_9"}, names)
}

func TestARecordedReplyTakesAnotherID(t *testing.T) {
	want := recordedTable(t, "types").Metadata
	want.RequestID = 1 << 50
	table, err := datatable.Parse(datatabletest.WithRequestID(recorded(t, "types.bin"), want.RequestID))
	require.NoError(t, err)
	assert.Equal(t, want, table.Metadata)
}
