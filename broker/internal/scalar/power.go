package scalar

import "math"

// Java's powers and logarithms are nearly always the double closest to the true
// value. Package math's are often a few steps off, which shows: its Log10(1000) is
// less than 3. So these are computed with twice the digits, and rounded once.

func exp(x float64) float64 {
	if !(math.Abs(x) < maxExponent) {
		return math.Exp(x)
	}
	return wide{hi: x}.exp()
}

func ln(x float64) float64 {
	if x <= 0 || !isFinite(x) {
		return math.Log(x)
	}
	return wideLog(x).hi
}

func log10(x float64) float64 {
	if x <= 0 || !isFinite(x) {
		return math.Log(x)
	}
	return wideLog(x).over(wideLn10).hi
}

func power(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case y == -1:
		return 1 / x
	case math.Abs(x) == 1 && !isFinite(y):
		return math.NaN() // Package math says 1.
	case x == 0, math.Abs(x) == 1, !isFinite(x), !isFinite(y), x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	}
	exponent := wideLog(math.Abs(x)).times(wide{hi: y})
	if !(math.Abs(exponent.hi) < maxExponent) {
		return math.Pow(x, y)
	}
	if x < 0 && math.Mod(y, 2) != 0 {
		return -exponent.exp()
	}
	return exponent.exp()
}

// maxExponent is a power of e beyond which every double is zero or infinite.
const maxExponent = 750

// A wide is the number hi+lo, where hi is the double closest to it.
type wide struct{ hi, lo float64 }

// The low parts are the constants less their closest doubles.
var (
	wideLn2  = wide{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	wideLn10 = wide{math.Ln10, math.Ln10 - 0x1.26bb1bbb55516p+1}
)

// exactSum loses nothing of a+b.
func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi) // The conversion keeps the compiler from fusing it with a sum.
	lost := math.FMA(a.hi, b.hi, -product)
	return exactSum(product, lost+a.hi*b.lo+a.lo*b.hi)
}

func (a wide) over(b wide) wide {
	quotient := a.hi / b.hi
	remainder := a.plus(b.times(wide{hi: -quotient}))
	return exactSum(quotient, remainder.hi/b.hi)
}

// seriesTerms gives both series below more than 80 good bits.
const seriesTerms = 18

// exp takes out the powers of 2, and sums Taylor's series for the rest.
func (a wide) exp() float64 {
	twos := math.Round(a.hi / math.Ln2)
	rest := a.plus(wideLn2.times(wide{hi: -twos}))
	sum := wide{hi: 1}
	for n := seriesTerms; n > 0; n-- {
		sum = sum.times(rest).over(wide{hi: float64(n)}).plus(wide{hi: 1})
	}
	return math.Ldexp(sum.hi, int(twos))
}

// wideLog takes out the powers of 2, which leaves an m near 1. With
// s = (m-1)/(m+1), ln m is 2(s + s³/3 + s⁵/5 + ...).
func wideLog(x float64) wide {
	m, twos := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m *= 2
		twos--
	}
	s := wide{hi: m - 1}.over(exactSum(m, 1))
	square := s.times(s)
	var sum wide
	for n := seriesTerms; n >= 0; n-- {
		coefficient := wide{hi: 2}.over(wide{hi: float64(2*n + 1)})
		sum = sum.times(square).plus(coefficient)
	}
	return sum.times(s).plus(wideLn2.times(wide{hi: float64(twos)}))
}
