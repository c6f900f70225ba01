package aggregate

import (
	"math"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// New returns the function that an aggregation calls. The error is a
// [*query.Unsupported] if its shares cannot be merged here.
//
// It checks the arguments too, since a server never replies to a request whose
// aggregations it cannot set up.
func New(e *query.Expr, nullHandling bool) (*Function, error) {
	c := call{Expr: e, nullHandling: nullHandling}
	if len(e.Args) == 0 {
		return nil, c.invalid("it has no argument")
	}
	if strings.HasPrefix(e.Name, "percentile") {
		return c.percentile()
	}
	switch e.Name {
	case "firstwithtime":
		return c.withTime(earliest)
	case "lastwithtime":
		return c.withTime(latest)
	case "mode":
		return c.mode()
	case "sumprecision":
		return c.sumPrecision()
	case "distinctcountsmarthll":
		// Its share is a set until that grows large. The sketch that then replaces it
		// could be merged with another server's set only by Java's hashes.
		f := ofObjects(query.Int, setGrowth, distinctCount{})
		f.Label = c.label()
		return f, nil
	case "distinctcounthll", "distinctcounthllmv":
		return c.hyperLogLog()
	case "distinctcountrawhll", "distinctcountrawhllmv":
		return c.rawHyperLogLog()
	}
	f := c.ofOneArgument()
	if f == nil {
		return nil, c.unsupported()
	}
	if len(e.Args) > 1 {
		return nil, c.invalid("it takes one argument")
	}
	f.Label = c.label()
	return f, nil
}

// A call is an aggregation as a query has it.
type call struct {
	*query.Expr
	nullHandling bool
}

// ofOneArgument returns nil if the call is of none of these functions.
func (c call) ofOneArgument() *Function {
	switch c.Name {
	case "count", "countmv", "segmentpartitioneddistinctcount":
		return ofLongs(0, plus)
	case "sum", "sum0", "summv":
		return c.nullable(ofDoubles(0, plus))
	case "sumint", "sumlong":
		return c.nullable(ofLongs(0, plus))
	case "min", "minmv":
		return c.nullable(ofDoubles(math.Inf(1), least))
	case "max", "maxmv":
		return c.nullable(ofDoubles(math.Inf(-1), greatest))
	case "minlong":
		return c.nullable(ofLongs(math.MaxInt64, least))
	case "maxlong":
		return c.nullable(ofLongs(math.MinInt64, greatest))
	case "minstring":
		return ofStrings(-1)
	case "maxstring":
		return ofStrings(1)
	case "booland":
		return c.nullable(ofBooleans(1, least))
	case "boolor":
		return c.nullable(ofBooleans(0, greatest))
	case "avg", "avgmv":
		return c.nullable(ofObjects(query.Double, 0, average{}))
	case "minmaxrange", "minmaxrangemv":
		return c.nullable(ofObjects(query.Double, 0, extent{}))
	case "varpop":
		return c.nullable(ofObjects(query.Double, 0, variance{}))
	case "varsamp":
		return c.nullable(ofObjects(query.Double, 0, variance{sample: true}))
	case "stddevpop":
		return c.nullable(ofObjects(query.Double, 0, variance{root: true}))
	case "stddevsamp":
		return c.nullable(ofObjects(query.Double, 0, variance{sample: true, root: true}))
	case "distinctcount", "distinctcountmv":
		return ofObjects(query.Int, setGrowth, distinctCount{})
	case "distinctsum", "distinctsummv":
		return ofObjects(query.Double, setGrowth, distinctSum{ifEmpty: c.ifEmpty(0)})
	case "distinctavg", "distinctavgmv":
		return ofObjects(query.Double, setGrowth, distinctSum{ifEmpty: c.ifEmpty(math.NaN()), mean: true})
	case "distinctcountbitmap", "distinctcountbitmapmv":
		return ofObjects(query.Int, bitmapGrowth, bitmap{})
	default:
		return nil
	}
}

// ofObjects returns a function of an OBJECT column whose states are copies of blank.
func ofObjects[S any, P interface {
	*S
	state
}](result query.Type, growth int, blank S) *Function {
	return &Function{Form: query.Object, Result: result, growth: growth, newState: func() state {
		fresh := blank
		return P(&fresh)
	}}
}

// nullable marks a function whose shares are null over no rows, if the query tells nulls apart.
func (c call) nullable(f *Function) *Function {
	f.nullIfNone = c.nullHandling
	return f
}

// ifEmpty returns the result of a function of a collection that has no values.
// The multi-value variants of these functions know nothing of nulls.
func (c call) ifEmpty(otherwise float64) query.Value {
	if c.nullHandling && !strings.HasSuffix(c.Name, "mv") {
		return query.Value{}
	}
	return query.DoubleValue(otherwise)
}

// label names the function and its first argument, as Pinot does for most.
func (c call) label() string {
	name := c.Name
	switch {
	case name == "sum0":
		name = "sum"
	case name == "count" && (!c.nullHandling || c.Args[0].Kind == query.Literal):
		// Nothing is null, so whatever is counted is the rows.
		return "count(*)"
	}
	return name + "(" + c.Args[0].Label() + ")"
}

// setting returns argument i, which must be a literal that converts to the type.
func (c call) setting(i int, t query.Type) (query.Value, error) {
	arg := c.Args[i]
	if arg.Kind == query.Literal {
		if v, err := scalar.Convert(arg.Value, t); err == nil && !v.IsNull() {
			return v, nil
		}
	}
	return query.Value{}, c.invalid(arg.Label() + " is not a literal of the type " + t.String())
}

// intSetting returns argument i, or fallback if the call has too few.
func (c call) intSetting(i, fallback int) (int, error) {
	if i >= len(c.Args) {
		return fallback, nil
	}
	v, err := c.setting(i, query.Int)
	return int(v.Int()), err
}

func (c call) invalid(reason string) error {
	return query.Errorf(query.Invalid, "invalid aggregation %s: %s", c.Label(), reason)
}

func (c call) unsupported() error {
	return &query.Unsupported{What: "the aggregation " + c.Name}
}
