package scalar

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
)

func parseWhole(text string, bits int) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, bits)
	return n, err == nil
}

// parseFloating reads Java's spelling of a float, which may end in f or d. Go's
// has underscores and other words for infinity.
func parseFloating(text string, bits int) (float64, bool) {
	switch text {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), true
	case "Infinity", "+Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	if text == "" || strings.ContainsAny(text, "_nN") {
		return 0, false
	}
	if last := len(text) - 1; strings.ContainsAny(text[last:], "fFdD") {
		text = text[:last]
	}
	x, err := strconv.ParseFloat(text, bits)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

// maxDecimalExponent keeps a short text from standing for a long row of zeros.
const maxDecimalExponent = 1000

// parseDecimal writes a decimal without its exponent, and keeps its final zeros.
func parseDecimal(text string) (plain string, ok bool) {
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(text), "e")
	exponent, ok := parseWhole(exponentText, 32)
	if hasExponent && (!ok || max(exponent, -exponent) > maxDecimalExponent) {
		return "", false
	}
	unsigned, negative := strings.CutPrefix(mantissa, "-")
	if !negative {
		unsigned = strings.TrimPrefix(mantissa, "+")
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	plain = placePoint(digits, len(fraction)-int(exponent))
	if negative && strings.Trim(digits, "0") != "" {
		plain = "-" + plain
	}
	return plain, true
}

// placePoint divides digits by ten to the power of scale.
func placePoint(digits string, scale int) string {
	if scale <= 0 {
		return cmp.Or(strings.TrimLeft(digits+strings.Repeat("0", -scale), "0"), "0")
	}
	digits = strings.Repeat("0", max(scale-len(digits), 0)) + digits
	point := len(digits) - scale
	return placePoint(digits[:point], 0) + "." + digits[point:]
}

// wrappedWhole returns the low 64 bits of a decimal's whole part, as Java does.
func wrappedWhole(plain string) (n int64) {
	unsigned, negative := strings.CutPrefix(plain, "-")
	whole, _, _ := strings.Cut(unsigned, ".")
	for _, digit := range whole {
		n = 10*n + int64(digit-'0')
	}
	if negative {
		return -n
	}
	return n
}
