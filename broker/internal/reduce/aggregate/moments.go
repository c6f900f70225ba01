package aggregate

import (
	"math"

	"github.com/strand/strand/broker/internal/query"
)

// undefined is what Pinot gives for a statistic of too few values.
func undefined() query.Value { return query.DoubleValue(math.Inf(-1)) }

type average struct {
	sum   float64
	count int64
}

func (a *average) reset() { *a = average{} }

func (a *average) add(s Share) error {
	o, err := openKind(s, kindAverage)
	if err != nil {
		return err
	}
	a.sum += o.Double()
	a.count += o.Long()
	return o.close()
}

func (a *average) result() query.Value {
	if a.count == 0 {
		return undefined()
	}
	return query.DoubleValue(a.sum / float64(a.count))
}

// An extent is the state of MINMAXRANGE.
type extent struct {
	low, high float64
}

func (e *extent) reset() { *e = extent{low: math.Inf(1), high: math.Inf(-1)} }

func (e *extent) add(s Share) error {
	o, err := openKind(s, kindExtent)
	if err != nil {
		return err
	}
	e.low = min(e.low, o.Double())
	e.high = max(e.high, o.Double())
	return o.close()
}

func (e *extent) result() query.Value { return query.DoubleValue(e.high - e.low) }

// A variance is the state of VARPOP, and with root that of STDDEVPOP.
type variance struct {
	sample, root bool

	count, sum float64
	// squares is the sum of the squared distances from the mean.
	squares float64
}

func (v *variance) reset() { v.count, v.sum, v.squares = 0, 0, 0 }

func (v *variance) add(s Share) error {
	o, err := openKind(s, kindVariance)
	if err != nil {
		return err
	}
	count, sum, squares := float64(o.Long()), o.Double(), o.Double()
	if count > 0 && v.count > 0 {
		// Each side's squares are measured from its own mean, and not from the common one.
		gap := sum/count - v.sum/v.count
		squares += gap * gap * count * v.count / (count + v.count)
	}
	v.count += count
	v.sum += sum
	v.squares += squares
	return o.close()
}

func (v *variance) result() query.Value {
	degrees := v.count
	if v.sample {
		degrees--
	}
	switch {
	case degrees <= 0:
		return undefined()
	case v.root:
		return query.DoubleValue(math.Sqrt(v.squares / degrees))
	default:
		return query.DoubleValue(v.squares / degrees)
	}
}
