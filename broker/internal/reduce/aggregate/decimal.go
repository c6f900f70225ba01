package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// sumPrecision reads SUMPRECISION(x), with perhaps a precision and then a scale.
func (c call) sumPrecision() (*Function, error) {
	if len(c.Args) > 3 {
		return nil, c.invalid("it takes at most three arguments")
	}
	precision, err := c.intSetting(1, 0)
	if err != nil {
		return nil, err
	}
	scale, err := c.intSetting(2, 0)
	if err != nil {
		return nil, err
	}
	if precision < 0 || scale < math.MinInt16 || scale > math.MaxInt16 {
		return nil, c.invalid("the precision must not be negative, and the scale must be from -32768 to 32767")
	}
	blank := exactSum{precision: precision, scale: scale, hasScale: len(c.Args) == 3}
	f := c.nullable(ofObjects(query.String, 1, exactSumText{blank}))
	f.Label = c.label()
	f.Compared = c.nullable(ofObjects(query.BigDecimal, 1, blank))
	return f, nil
}

// An exactSum is the state of SUMPRECISION.
type exactSum struct {
	// precision is how many digits to keep, or 0 for all.
	precision int
	scale     int
	hasScale  bool

	total decimal
}

func (e *exactSum) reset() { e.total = decimal{unscaled: new(big.Int)} }

func (e *exactSum) add(s Share) error {
	o, err := openKind(s, kindDecimal)
	if err != nil {
		return err
	}
	text, ok := datatable.Decimal(o.Rest())
	if !ok {
		return o.malformed()
	}
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	share := decimal{unscaled: unscaled, scale: len(fraction)}

	scale := max(e.total.scale, share.scale)
	e.total = e.total.withScale(scale)
	e.total.unscaled.Add(e.total.unscaled, share.withScale(scale).unscaled)
	return nil
}

func (e *exactSum) rounded() decimal {
	sum := e.total
	// Rounding 999 up makes a digit more, which the second round drops.
	for e.precision > 0 && len(sum.digits()) > e.precision {
		sum = sum.withScale(sum.scale - (len(sum.digits()) - e.precision))
	}
	if e.hasScale {
		sum = sum.withScale(e.scale)
	}
	return sum
}

func (e *exactSum) result() query.Value {
	return query.TextValue(query.BigDecimal, e.rounded().plain())
}

// An exactSumText gives the sum as Pinot does, in a STRING.
type exactSumText struct{ exactSum }

func (e *exactSumText) result() query.Value {
	return query.StringValue(e.rounded().String())
}

// A decimal is unscaled divided by ten to the power of scale.
type decimal struct {
	unscaled *big.Int
	scale    int
}

// withScale rounds to the nearest, and a half to the even neighbour.
func (d decimal) withScale(scale int) decimal {
	if scale >= d.scale {
		return decimal{unscaled: new(big.Int).Mul(d.unscaled, powerOfTen(scale-d.scale)), scale: scale}
	}
	unit := powerOfTen(d.scale - scale)
	kept, dropped := new(big.Int).QuoRem(d.unscaled, unit, new(big.Int))
	againstHalf := dropped.Lsh(dropped, 1).CmpAbs(unit)
	if againstHalf > 0 || againstHalf == 0 && kept.Bit(0) == 1 {
		kept.Add(kept, big.NewInt(int64(d.unscaled.Sign())))
	}
	return decimal{unscaled: kept, scale: scale}
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func (d decimal) digits() string {
	return new(big.Int).Abs(d.unscaled).String()
}

// plain writes the number with no exponent.
func (d decimal) plain() string {
	if d.scale <= 0 {
		return d.withScale(0).unscaled.String()
	}
	return new(big.Rat).SetFrac(d.unscaled, powerOfTen(d.scale)).FloatString(d.scale)
}

// String has an exponent where Java's BigDecimal has one: if the scale is
// negative, or the first digit comes more than six places after the point.
func (d decimal) String() string {
	exponent := len(d.digits()) - 1 - d.scale
	if d.scale >= 0 && exponent >= -6 {
		return d.plain()
	}
	mantissa := decimal{unscaled: d.unscaled, scale: d.scale + exponent}
	return fmt.Sprintf("%sE%+d", mantissa.plain(), exponent)
}
