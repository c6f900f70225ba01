package scalar_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

func code(t *testing.T, err error) query.Code {
	t.Helper()
	coded, ok := errors.AsType[*query.Error](err)
	require.True(t, ok, err)
	return coded.Code
}

func TestWhereWeDifferFromPinot(t *testing.T) {
	for call, want := range map[string]string{
		"nullIf LONG:0 INT:0":                                "UNKNOWN:",
		"nullIf DOUBLE:-0.0 INT:0":                           "UNKNOWN:",
		"nullIf LONG:9007199254740993 LONG:9007199254740992": "LONG:9007199254740993",
		"isDistinctFrom BYTES:00 BYTES:00":                   "BOOLEAN:false",
		"isDistinctFrom BIG_DECIMAL:1.0 INT:1":               "BOOLEAN:false",
		"roundDecimal DOUBLE:1e300":                          "DOUBLE:1.0E300",
		"roundDecimal DOUBLE:1.5 INT:2147483647":             "DOUBLE:1.5",
		"truncate DOUBLE:-Infinity INT:2":                    "DOUBLE:-Infinity",
		"cast STRING:1e999999999 STRING:DECIMAL":             "error",
		"left STRING:😀 INT:1":                                "unsupported",
		"fromDateTime STRING:2026-05 STRING:yyyy-ww":         "unsupported",
		"hour LONG:0 STRING:Local":                           "unsupported",
		"year LONG:9223372036854775806":                      "unsupported",
	} {
		words := strings.Fields(call)
		assert.Equal(t, want, outcome(t, words[0], words[1:]...), call)
	}
}

func TestTextAndWorkAreBounded(t *testing.T) {
	long := query.StringValue(strings.Repeat("a", 1<<20))
	for name, args := range map[string][]query.Value{
		"lpad":    {query.StringValue("a"), query.IntValue(2e9), query.StringValue("x")},
		"rpad":    {query.StringValue("a"), query.IntValue(2e9), query.StringValue("")},
		"strpos":  {long, query.StringValue(long.Text()[1<<19:]), query.IntValue(1 << 19)},
		"trim":    {query.StringValue("BOTH"), query.StringValue("é" + long.Text()), long},
		"replace": {long, query.StringValue("a"), long},
	} {
		_, _, err := scalar.Fold(name, args, time.Time{})
		assert.Equal(t, query.OverResourceLimit, code(t, err), name)
	}
}

func TestErrorsHavePinotsCodes(t *testing.T) {
	args := []query.Value{query.LongValue(1), query.LongValue(0)}
	_, _, err := scalar.Fold("round", args, time.Time{})
	assert.Equal(t, query.BadSQL, code(t, err))

	round, err := scalar.Resolve("round", []query.Type{query.Long, query.Long})
	require.NoError(t, err)
	_, err = round.Call(args)
	assert.Equal(t, query.ExecutionFailed, code(t, err))

	_, err = scalar.Resolve("round", []query.Type{query.Long})
	assert.Equal(t, query.MergeFailed, code(t, err))

	var unsupported *query.Unsupported
	_, err = scalar.Resolve("md5", []query.Type{query.Bytes})
	assert.ErrorAs(t, err, &unsupported)
	_, err = scalar.Resolve("length", []query.Type{query.StringArray})
	assert.ErrorAs(t, err, &unsupported)
}

func TestFoldReadsTheClockThatItIsGiven(t *testing.T) {
	v, folded, err := scalar.Fold("NOW", nil, time.UnixMilli(5))
	require.NoError(t, err)
	assert.True(t, folded)
	assert.Equal(t, query.LongValue(5), v)
}

func TestObjectCell(t *testing.T) {
	for want, word := range map[string]string{
		`5`: "TIMESTAMP:5", `"AP8="`: "BYTES:00ff", `1.50`: "BIG_DECIMAL:1.50", `1.0`: "DOUBLE:1",
	} {
		assert.Equal(t, want, string(scalar.ObjectCell(value(t, word)).AppendJSON(nil)))
	}
}

func TestArithmeticAllocatesNothing(t *testing.T) {
	divide, err := scalar.Resolve("divide", []query.Type{query.Double, query.Long})
	require.NoError(t, err)
	args := make([]query.Value, 2)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		args[0], args[1] = query.DoubleValue(1), query.LongValue(2)
		_, err = divide.Call(args)
	}))
	assert.NoError(t, err)
}

func FuzzFold(f *testing.F) {
	f.Add("2026-01-31 10:00:00", "TIMESTAMP", int64(3))
	f.Add("2026-W01-1 +01", "xxxx-'W'ww-e Z", int64(-1))
	f.Add("PT1.5S", "MONTH", int64(1)<<40)
	f.Fuzz(func(t *testing.T, first, second string, number int64) {
		a, b, n := query.StringValue(first), query.StringValue(second), query.LongValue(number)
		const names = `cast ago fromDateTime toDateTime dateTrunc timestampAdd timestampDiff hour
			substr substring right lpad strpos replace roundDecimal power`
		for name := range strings.FieldsSeq(names) {
			for _, args := range [][]query.Value{{a}, {a, b}, {a, n}, {n, b}, {a, n, b}, {a, b, n}, {b, n, n}} {
				v, _, _ := scalar.Fold(name, args, time.Time{})
				require.Less(t, len(v.Text()), 1<<17+2*len(first+second))
			}
		}
	})
}
