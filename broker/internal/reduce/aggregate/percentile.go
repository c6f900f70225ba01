package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// percentile reads PERCENTILE(x, 90) and PERCENTILETDIGEST(x, 90, compression),
// with or without MV, and their older spellings such as PERCENTILE90MV(x).
func (c call) percentile() (*Function, error) {
	spelled := strings.TrimSuffix(c.Name, "mv")
	family := strings.TrimRight(spelled, "0123456789")
	exact := family == "percentile"
	if !exact && family != "percentiletdigest" {
		return nil, c.unsupported()
	}
	percent, label, err := c.percent(spelled[len(family):], exact)
	if err != nil {
		return nil, err
	}
	if !(0 <= percent && percent <= 100) {
		return nil, c.invalid("the percentile must be from 0 to 100")
	}
	f := ofObjects(query.Double, 2, digest{quantile: percent / 100})
	if exact {
		f = ofObjects(query.Double, 2, ranked{percent: percent, ifEmpty: c.ifEmpty(math.Inf(-1))})
	}
	f.Label = label
	return f, nil
}

// percent takes the percentile from the digits in the function's name, if it
// has any, and else from the arguments. The label shows which it was.
func (c call) percent(digits string, exact bool) (percent float64, label string, err error) {
	if digits != "" {
		if len(c.Args) > 1 {
			return 0, "", c.invalid("it takes one argument")
		}
		percent, _ = strconv.ParseFloat(digits, 64) // Too many digits give infinity, which is out of range.
		name := strings.Replace(c.Name, digits, strconv.FormatFloat(percent, 'f', 0, 64), 1)
		return percent, name + "(" + c.Args[0].Label() + ")", nil
	}

	hasCompression := len(c.Args) == 3 && !exact
	if len(c.Args) != 2 && !hasCompression {
		return 0, "", c.invalid("it takes a value and a percentile")
	}
	given, err := c.setting(1, query.Double)
	if err != nil {
		return 0, "", err
	}
	compression, err := c.intSetting(2, defaultCompression)
	switch {
	case err != nil:
		return 0, "", err
	case compression < 0:
		return 0, "", c.invalid("the compression must not be negative")
	case compression == defaultCompression:
		return given.Float(), fmt.Sprintf("%s(%s, %s)", c.Name, c.Args[0].Label(), given), nil
	default:
		return given.Float(), fmt.Sprintf("%s(%s, %s, %d)", c.Name, c.Args[0].Label(), given, compression), nil
	}
}

// A ranked is the state of PERCENTILE: every value.
type ranked struct {
	percent float64
	ifEmpty query.Value
	values  []float64
}

func (r *ranked) reset() { r.values = r.values[:0] }

func (r *ranked) add(s Share) error {
	o, err := openKind(s, kindDoubles)
	if err != nil {
		return err
	}
	count := o.Count(8)
	if needed := len(r.values) + count; needed > cap(r.values) {
		// Under the race detector, slices.Grow allocates more than is reserved.
		r.values = append(make([]float64, 0, max(needed, 2*len(r.values))), r.values...)
	}
	for range count {
		r.values = append(r.values, o.Double())
	}
	return o.close()
}

func (r *ranked) result() query.Value {
	count := len(r.values)
	if count == 0 {
		return r.ifEmpty
	}
	rank := min(int(float64(count)*r.percent/100), count-1)
	return query.DoubleValue(quickselect(r.values, rank))
}

// quickselect returns the value that sorting would put at an index, in linear
// time. It reorders the values.
func quickselect(values []float64, index int) float64 {
	for {
		pivot := values[rand.IntN(len(values))]
		// Those before less are below the pivot, and those from more on are above it.
		less, more := 0, len(values)
		for i := 0; i < more; {
			switch query.CompareFloats(values[i], pivot) {
			case -1:
				values[i], values[less] = values[less], values[i]
				less++
				i++
			case 1:
				more--
				values[i], values[more] = values[more], values[i]
			default:
				i++
			}
		}
		switch {
		case index < less:
			values = values[:less]
		case index >= more:
			values, index = values[more:], index-more
		default:
			return pivot
		}
	}
}
