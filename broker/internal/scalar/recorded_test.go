package scalar_test

import (
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// Each line of the file is a function, its arguments, and what Pinot 1.5.1 made of
// them, with its clock at 0.
func TestCallsRecordedFromPinot(t *testing.T) {
	data, err := os.ReadFile("testdata/calls.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var words []string
		require.NoError(t, json.Unmarshal([]byte(line), &words))
		last := len(words) - 1
		assert.Equal(t, respell(t, words[last]), outcome(t, words[0], words[1:last]...), line)
	}
}

// outcome calls a function of values that are written as TYPE:text.
func outcome(t *testing.T, name string, words ...string) string {
	t.Helper()
	var args []query.Value
	var types []query.Type
	for _, word := range words {
		args = append(args, value(t, word))
		types = append(types, args[len(args)-1].Type())
	}
	v, folded, err := scalar.Fold(name, args, time.UnixMilli(0))
	if _, ok := errors.AsType[*query.Unsupported](err); ok {
		return "unsupported"
	}
	if err != nil {
		return "error"
	}
	if !folded {
		return "no overload"
	}
	if f, err := scalar.Resolve(name, types); err == nil { // Only this gives a TIMESTAMP as it is.
		v, err = f.Call(args)
		require.NoError(t, err)
		require.True(t, v.IsNull() || f.Result == query.Object || f.Result == v.Type(), name)
	}
	return spell(v)
}

func spell(v query.Value) string {
	switch v.Type() {
	case query.Unknown:
		return "UNKNOWN:"
	case query.Timestamp:
		return "TIMESTAMP:" + strconv.FormatInt(v.Int(), 10)
	default:
		return v.Type().String() + ":" + v.String()
	}
}

// respell drops the needless digits that Java 17 gives some floats.
func respell(t *testing.T, word string) string {
	t.Helper()
	if !strings.Contains(word, ":") {
		return word
	}
	return spell(value(t, word))
}

func value(t *testing.T, word string) query.Value {
	t.Helper()
	name, text, _ := strings.Cut(word, ":")
	typ, ok := query.ParseType(name)
	require.True(t, ok, word)
	n, _ := strconv.ParseInt(text, 10, 64)
	x, _ := strconv.ParseFloat(text, 64)
	switch typ {
	case query.Unknown:
		return query.Value{}
	case query.Int:
		return query.IntValue(int32(n))
	case query.Long:
		return query.LongValue(n)
	case query.Timestamp:
		return query.TimestampValue(n)
	case query.Float:
		return query.FloatValue(float32(x))
	case query.Double:
		return query.DoubleValue(x)
	case query.Boolean:
		return query.BoolValue(text == "true")
	case query.Bytes:
		decoded, err := hex.DecodeString(text)
		require.NoError(t, err)
		return query.TextValue(typ, string(decoded))
	default:
		return query.TextValue(typ, text)
	}
}
