package aggregate_test

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce/aggregate"
	"github.com/strand/strand/broker/internal/sql"
)

func function(t testing.TB, text string) (*aggregate.Function, error) {
	e, err := sql.ParseExpr(text)
	require.NoError(t, err)
	return aggregate.New(e, false)
}

func merger(t testing.TB, text string) *aggregate.Merger {
	f, err := function(t, text)
	require.NoError(t, err, text)
	return f.NewMerger(func(int) error { return nil })
}

// object returns a share made of fields of fixed size.
func object(kind int32, fields ...any) query.Value {
	var data []byte
	for _, field := range fields {
		var err error
		if data, err = binary.Append(data, binary.BigEndian, field); err != nil {
			panic(err)
		}
	}
	return datatabletest.Object(kind, data)
}

func merge(m *aggregate.Merger, shares ...query.Value) (query.Value, error) {
	reply := datatabletest.Reply{Columns: []query.Column{{Type: query.Object}}}
	for _, share := range shares {
		reply.Rows = append(reply.Rows, []query.Value{share})
	}
	table := reply.Table()
	m.Reset()
	for row := range shares {
		if err := m.Add(aggregate.Share{Reply: table, Row: row}); err != nil {
			return query.Value{}, err
		}
	}
	return m.Result(), nil
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func squares(values []float64) (total float64) {
	for _, v := range values {
		total += math.Pow(v-sum(values)/float64(len(values)), 2)
	}
	return total
}

func distinct(values []float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// forms says what a server sends for some values.
var forms = map[string]func(values []float64) query.Value{
	"avg(x)": func(v []float64) query.Value { return object(4, sum(v), int64(len(v))) },
	"minmaxrange(x)": func(v []float64) query.Value {
		return object(5, slices.Min(slices.Concat(v, []float64{math.Inf(1)})),
			slices.Max(slices.Concat(v, []float64{math.Inf(-1)})))
	},
	"stddevsamp(x)":     func(v []float64) query.Value { return object(33, int64(len(v)), sum(v), squares(v)) },
	"percentile(x, 37)": func(v []float64) query.Value { return object(3, int32(len(v)), v) },
	"distinctavg(x)":    func(v []float64) query.Value { return object(17, int32(len(distinct(v))), distinct(v)) },
	"distinctcountbitmap(x)": func(v []float64) query.Value {
		var bitmap roaring.Bitmap
		for _, value := range v {
			bitmap.Add(uint32(int32(value * 20_000)))
		}
		data, _ := bitmap.ToBytes()
		return object(14, data)
	},
	"mode(x, 'AVG')": func(v []float64) query.Value {
		times := map[float64]int64{}
		for _, value := range v {
			times[value]++
		}
		fields := []any{int32(len(times))}
		for value, n := range times {
			fields = append(fields, value, n)
		}
		return object(26, fields...)
	},
	"distinctcounthll(x, 4)": func(v []float64) query.Value {
		var words [3]uint32
		for _, value := range slices.Backward(distinct(v)) {
			register, rank := int(value+20)%16, uint32(value+20)/16+1
			if shift := 5 * (register % 6); words[register/6]>>shift&31 == 0 {
				words[register/6] |= rank << shift
			}
		}
		return object(6, int32(4), int32(12), words)
	},
	// With so few values no centroids are joined.
	"percentiletdigest(x, 60)": func(v []float64) query.Value {
		v = slices.Sorted(slices.Values(v))
		fields := []any{int32(1), math.Inf(1), math.Inf(-1), 1000.0, int32(len(v))}
		for _, value := range v {
			fields[1], fields[2] = v[0], value
			fields = append(fields, 1.0, value)
		}
		return object(10, fields...)
	},
}

func TestSharesMergeIntoWhatOneServerWouldSend(t *testing.T) {
	for text, form := range forms {
		// One merger takes every group, as it does in a query.
		m := merger(t, text)
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			var all []float64
			var shares []query.Value
			for range 1 + random.IntN(4) {
				values := make([]float64, random.IntN(3)*random.IntN(15))
				for i := range values {
					values[i] = float64(random.IntN(40) - 20)
				}
				all, shares = append(all, values...), append(shares, form(values))
			}
			want, err := merge(merger(t, text), form(all))
			require.NoError(t, err)
			got, err := merge(m, shares...)
			require.NoError(t, err)
			if want.Type() != query.Double || !(math.Abs(want.Float()-got.Float()) < 1e-9) {
				require.Equal(t, want.String(), got.String(), "%s, seed %d", text, seed)
			}
		}
	}
}

func TestPercentileIsTheValueAtItsRank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for size := 1; size < 300; size += 7 {
		values := make([]float64, size)
		for i := range values {
			values[i] = float64(random.IntN(size))
		}
		got, err := merge(merger(t, "percentile90(x)"), object(3, int32(size), values))
		require.NoError(t, err)
		slices.Sort(values)
		assert.Equal(t, values[size*9/10], got.Float())
	}
}

func TestResults(t *testing.T) {
	decimal := func(text string) query.Value {
		data, err := datatable.EncodeDecimal(text)
		require.NoError(t, err)
		return object(22, data)
	}
	const ones = 0b00001_00001_00001_00001_00001_00001
	full := object(6, int32(4), int32(12), [3]uint32{ones, ones, ones >> 10})
	unused := object(6, int32(2), int32(4), uint32(0))
	tie := []query.Value{object(27, int32(7), int64(5)), object(27, int32(2), int64(5))}
	noRows := object(27, int32(math.MinInt32), int64(math.MinInt64))
	for _, c := range []struct {
		call, want string
		shares     []query.Value
	}{
		{"sumprecision(x)", "-0.050", []query.Value{decimal("1.2"), decimal("-1.250")}},
		{"sumprecision(x)", "1.5E-7", []query.Value{decimal("0.00000015")}},
		{"sumprecision(x)", "0E-7", []query.Value{decimal("0.0000000")}},
		{"sumprecision(x, 2)", "1.0E+3", []query.Value{decimal("999")}},
		{"sumprecision(x, 2)", "-1.2", []query.Value{decimal("-1.25")}},
		{"sumprecision(x, 2)", "-1.4", []query.Value{decimal("-1.35")}},
		{"sumprecision(x, 9, 0)", "-1", []query.Value{decimal("-0.51")}},
		{"distinctcounthll(x, 4)", "22", []query.Value{unused, full, unused}},
		{"distinctcount(x)", "1", []query.Value{object(9, int32(0)), object(18, int32(1), int32(0))}},
		{"distinctcountsmarthll(x)", "2", []query.Value{object(9, int32(1), int32(4)), object(9, int32(1), int32(5))}},
		{"lastwithtime(x, t, 'INT')", "7", tie},
		{"lastwithtime(x, t, 'BOOLEAN')", "true", []query.Value{noRows, object(27, int32(1), int64(math.MinInt64))}},
		{"firstwithtime(x, t, 'INT')", "2", tie},
	} {
		for range 2 {
			got, err := merge(merger(t, c.call), c.shares...)
			require.NoError(t, err, c.call)
			assert.Equal(t, c.want, got.String(), c.call)
			slices.Reverse(c.shares)
		}
	}
}

func TestSharesThatDisagreeOrAreCutShortAreRefused(t *testing.T) {
	refused := func(call string, shares ...query.Value) {
		_, err := merge(merger(t, call), shares...)
		var failure *query.Error
		require.ErrorAs(t, err, &failure, call)
		assert.Equal(t, query.MergeFailed, failure.Code, call)
	}
	refused("distinctcount(x)", object(9, int32(1), int32(5)), object(15, int32(1), int64(5)))
	refused("distinctsum(x)", object(18, int32(1), int32(0)))
	refused("mode(x)", object(23, int32(1), int32(5), int64(1)), object(24, int32(1), int64(5), int64(1)))
	refused("distinctcounthll(x)", object(6, int32(1), int32(4), int32(1)), object(6, int32(2), int32(4), int32(1)))
	refused("percentile(x, 5)", object(3, int32(math.MaxInt32)))

	for call, form := range forms {
		whole := form([]float64{1, 2}).Text()
		for end := 5; end < len(whole); end++ {
			refused(call, query.TextValue(query.Object, whole[:end]))
		}
		_, err := merge(merger(t, call), object(99, []byte(whole[4:])))
		var unsupported *query.Unsupported
		assert.ErrorAs(t, err, &unsupported, call)
	}
}

func TestASmartCountThatHasBecomeASketchIsLeftToJava(t *testing.T) {
	sketch := object(6, int32(4), int32(12), [3]uint32{})
	_, err := merge(merger(t, "distinctcountsmarthll(x)"), object(9, int32(1), int32(4)), sketch)
	var unsupported *query.Unsupported
	assert.ErrorAs(t, err, &unsupported)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for _, call := range []string{
		"sum()", "sum(a, b)", "percentile(x)", "percentile(x, y)", "percentile(x, 'many')", "percentile(x, 100.5)",
		"percentile101(x)", "percentile50(x, 50)", "percentile(x, 50, 10)", "percentiletdigest(x, 50, -1)",
		"mode(x, 'min')", "mode(x, MIN_)", "mode(x, 'MIN', 1)", "lastwithtime(x, t)", "lastwithtime(x, t, 'BYTES')",
		"sumprecision(x, -1)", "sumprecision(x, 1, 2000000000)", "sumprecision(x, y)", "distinctcounthll(x, y)",
	} {
		_, err := function(t, call)
		var failure *query.Error
		require.ErrorAs(t, err, &failure, call)
		assert.Equal(t, query.Invalid, failure.Code, call)
	}
}

func TestAMergerReservesForItsLargestGroup(t *testing.T) {
	f, err := function(t, "percentile(x, 50)")
	require.NoError(t, err)
	reserved, full := 0, errors.New("full")
	m := f.NewMerger(func(bytes int) error {
		reserved += bytes
		if reserved > 50_000 {
			return full
		}
		return nil
	})
	share := object(3, int32(1000), make([]float64, 1000))
	for range 100 {
		_, err = merge(m, share, share)
		require.NoError(t, err)
	}
	assert.GreaterOrEqual(t, reserved, 16_000)
	_, err = merge(m, slices.Repeat([]query.Value{share}, 10)...)
	assert.Same(t, full, err)
}

// No bytes from a server may crash a merge.
func FuzzMerge(f *testing.F) {
	calls := []string{
		"sumprecision(x, 3, 1)", "lastwithtime(x, t, 'STRING')", "distinctcount(x)", "distinctcountrawhll(x)",
	}
	f.Add([]byte(object(22, int16(2), int8(5)).Text()))
	f.Add([]byte(object(31, int32(1), int8(5), int64(9)).Text()))
	f.Add([]byte(object(18, int32(1), int32(1), int8(5)).Text()))
	for call, form := range forms {
		calls = append(calls, call)
		f.Add([]byte(form([]float64{1, 2, 2}).Text()))
	}
	var mergers []*aggregate.Merger
	for _, call := range calls {
		mergers = append(mergers, merger(f, call))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < 5 {
			t.Skip()
		}
		share := query.TextValue(query.Object, string(data))
		for _, m := range mergers {
			got, err := merge(m, share, share)
			assert.Equal(t, err != nil, got.IsNull())
		}
	})
}
