package query_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/broker/internal/query"
)

func TestCellsAreWrittenAsPinotWritesThem(t *testing.T) {
	for want, v := range map[string]query.Value{
		`null`:                           {},
		`-7`:                             query.IntValue(-7),
		`true`:                           query.BoolValue(true),
		`0.0`:                            query.DoubleValue(0),
		`-0.0`:                           query.DoubleValue(math.Copysign(0, -1)),
		`9999999.0`:                      query.DoubleValue(9999999),
		`1.0E7`:                          query.DoubleValue(1e7),
		`-1.2345E100`:                    query.DoubleValue(-1.2345e100),
		`0.001`:                          query.DoubleValue(0.001),
		`9.0E-4`:                         query.DoubleValue(0.0009),
		`4.9E-324`:                       query.DoubleValue(math.SmallestNonzeroFloat64),
		`0.1`:                            query.FloatValue(0.1),
		`3.4028235E38`:                   query.FloatValue(math.MaxFloat32),
		`"-Infinity"`:                    query.DoubleValue(math.Inf(-1)),
		`"NaN"`:                          query.DoubleValue(math.NaN()),
		`"1.50"`:                         query.TextValue(query.BigDecimal, "1.50"),
		`"00ff"`:                         query.TextValue(query.Bytes, "\x00\xff"),
		"\"a\\\"\\n<é\ufffd\"":           query.StringValue("a\"\n<é\xff"),
		`"{\"a\":1}"`:                    query.TextValue(query.JSON, `{"a":1}`),
		`{"a":1}`:                        query.TextValue(query.Map, `{"a":1}`),
		`"{]"`:                           query.TextValue(query.Map, `{]`),
		`"1970-01-01 00:00:00.0"`:        query.TimestampValue(0),
		`"1969-12-31 23:59:59.99"`:       query.TimestampValue(-10),
		`"2026-01-01 00:00:00.001"`:      query.TimestampValue(1767225600001),
		`"1582-10-04 23:59:59.999"`:      query.TimestampValue(-12219292800001),
		`"292269055-12-02 16:47:04.192"`: query.TimestampValue(math.MinInt64),
		`[]`:                             query.ArrayValue(query.IntArray, nil),
		`[1.0,"Infinity"]`: query.ArrayValue(query.DoubleArray, []query.Value{
			query.DoubleValue(1), query.DoubleValue(math.Inf(1)),
		}),
	} {
		assert.Equal(t, "["+want, string(v.AppendJSON([]byte("["))))
	}
}

func TestWritingACellAllocatesNothing(t *testing.T) {
	buffer := make([]byte, 0, 100)
	for _, v := range []query.Value{
		query.LongValue(1 << 60), query.DoubleValue(1.5e20), query.DoubleValue(0.25),
		query.StringValue("é\n"), query.TimestampValue(1767225600001),
	} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { v.AppendJSON(buffer) }), v.String())
	}
}

func TestShortFloatsHaveTheDigitsThatTheSearchFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		f := float64(1+random.Int64N(1<<random.IntN(33))) / 1000
		for _, near := range []float64{f, -f, math.Nextafter(f, math.Inf(1))} {
			for bits, v := range map[int]query.Value{64: query.DoubleValue(near), 32: query.FloatValue(float32(near))} {
				want := strconv.FormatFloat(v.Float(), 'f', -1, bits)
				if !strings.Contains(want, ".") {
					want += ".0"
				}
				if got := v.String(); got != want {
					t.Fatalf("a float of %d bits is written %s, and not %s", bits, got, want)
				}
			}
		}
	}
}
