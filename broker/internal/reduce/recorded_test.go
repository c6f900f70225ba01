package reduce_test

import (
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce"
)

const recordings = "testdata/recorded.json.gz"

// A recording has the replies of two Pinot 1.5.1 servers to a query's server
// query, and the answer of Pinot's broker to the query itself.
type recording struct {
	SQL     string
	Replies [][]byte
	Answer  struct {
		ResultTable struct {
			DataSchema struct{ ColumnNames, ColumnDataTypes []string }
			Rows       [][]json.RawMessage
		}
		Exceptions []struct{ ErrorCode query.Code }
	}
}

func readRecordings(t testing.TB) (all []recording) {
	file, err := os.Open(recordings)
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(unpacked).Decode(&all))
	require.NotEmpty(t, all)
	return all
}

func TestAnswersEqualPinots(t *testing.T) {
	for _, r := range readRecordings(t) {
		t.Run("", func(t *testing.T) {
			t.Log(r.SQL)
			got, err := r.replay(t)
			if len(r.Answer.Exceptions) > 0 {
				assert.Equal(t, r.Answer.Exceptions[0].ErrorCode, code(t, err))
				return
			}
			require.NoError(t, err)

			want := r.Answer.ResultTable
			require.Len(t, got.Columns, len(want.DataSchema.ColumnNames))
			for i, column := range got.Columns {
				assert.Equal(t, want.DataSchema.ColumnNames[i], column.Name)
				assert.Equal(t, want.DataSchema.ColumnDataTypes[i], column.Type.String(), column.Name)
			}
			require.Len(t, want.Rows, got.Len)
			i := 0
			for row := range got.Rows {
				for col, v := range row {
					assertCell(t, want.Rows[i][col], v, got.Columns[col].Name)
				}
				i++
			}
		})
	}
}

// assertCell lets a DOUBLE differ in its last bits, which depend on the order
// in which a server happened to add up its segments.
func assertCell(t *testing.T, want json.RawMessage, got query.Value, column string) {
	number, err := strconv.ParseFloat(string(want), 64)
	switch {
	case err == nil && got.Type() == query.Double:
		assert.InDelta(t, number, got.Float(), math.Abs(number)*1e-14, column)
	case want[0] == '"':
		assert.JSONEq(t, string(want), string(got.AppendJSON(nil)), column)
	default:
		assert.Equal(t, string(want), string(got.AppendJSON(nil)), column)
	}
}

func (r recording) replay(t *testing.T) (*query.Table, error) {
	if table, ok := reduce.Literals(parse(t, r.SQL)); ok {
		return table, nil
	}
	replies := make([]*datatable.Table, len(r.Replies))
	for i, data := range r.Replies {
		var err error
		replies[i], err = datatable.Parse(data)
		require.NoError(t, err)
	}
	return run(t, r.SQL, replies...)
}
