package aggregate

import (
	"cmp"
	"math"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// How the time of the value to keep compares with the others.
const (
	earliest = -1
	latest   = 1
)

// withTime reads FIRSTWITHTIME(x, time, 'type') or LASTWITHTIME.
func (c call) withTime(sign int) (*Function, error) {
	if len(c.Args) != 3 {
		return nil, c.invalid("it takes a value, a time and the name of a type")
	}
	typ, _ := query.ParseType(strings.ToUpper(c.Args[2].Value.Text()))
	blank := timed{sign: sign}
	switch typ {
	case query.Boolean:
		blank.kind, blank.ifNone = 27, query.BoolValue(false)
	case query.Int:
		blank.kind, blank.ifNone = 27, query.IntValue(math.MinInt32)
	case query.Long:
		blank.kind, blank.ifNone = 28, query.LongValue(math.MinInt64)
	case query.Float:
		blank.kind, blank.ifNone = 29, query.FloatValue(float32(math.NaN()))
	case query.Double:
		blank.kind, blank.ifNone = 30, query.DoubleValue(math.NaN())
	case query.String:
		blank.kind, blank.ifNone = 31, query.StringValue("")
	default:
		return nil, c.invalid("its type must be 'BOOLEAN', 'INT', 'LONG', 'FLOAT', 'DOUBLE' or 'STRING'")
	}
	f := ofObjects(typ, 1, blank)
	f.Label = query.Call(c.Name, c.Args[0], c.Args[1], query.Lit(query.StringValue(typ.String()))).Label()
	return f, nil
}

// A timed is the state of FIRSTWITHTIME and LASTWITHTIME.
type timed struct {
	sign int
	kind int32
	// ifNone is also what a server with no rows sends, with the worst of times.
	ifNone query.Value

	found bool
	value query.Value
	time  int64
}

func (t *timed) reset() { t.found, t.value = false, t.ifNone }

func (t *timed) add(s Share) error {
	o, err := openKind(s, t.kind)
	if err != nil {
		return err
	}
	value, time := readValue(&o, t.ifNone.Type()), o.Long()
	if !t.found || t.losesTo(value, time) {
		t.found, t.value, t.time = true, value, time
	}
	return o.close()
}

// losesTo settles a tie of times by the values, so that the order in which
// replies arrive does not change the answer. A server with no rows never wins
// one: the least LONG is a real time too, that of a row whose time is null.
func (t *timed) losesTo(value query.Value, time int64) bool {
	switch {
	case time != t.time:
		return cmp.Compare(time, t.time) == t.sign
	case query.Compare(value, t.ifNone) == 0:
		return false
	default:
		return query.Compare(t.value, t.ifNone) == 0 || query.Compare(value, t.value) == t.sign
	}
}

func (t *timed) result() query.Value { return t.value }

func readValue(o *object, t query.Type) query.Value {
	switch t {
	case query.Boolean:
		return query.BoolValue(o.Int() == 1)
	case query.Int:
		return query.IntValue(int32(o.Int()))
	case query.Long:
		return query.LongValue(o.Long())
	case query.Float:
		return query.FloatValue(o.Float())
	case query.Double:
		return query.DoubleValue(o.Double())
	default:
		return query.StringValue(string(o.Sized()))
	}
}
