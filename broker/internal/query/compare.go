package query

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Compare orders two values of one type as Java does, and returns -1, 0 or 1.
// An INT compares with a LONG, and a FLOAT with a DOUBLE. Null comes first.
func Compare(a, b Value) int {
	if a.IsNull() || b.IsNull() {
		return cmp.Compare(a.Type(), b.Type())
	}
	switch a.Type() {
	case Int, Long, Timestamp, Boolean:
		return cmp.Compare(a.Int(), b.Int())
	case Float, Double:
		return CompareFloats(a.Float(), b.Float())
	case String, JSON, Map:
		return CompareStrings(a.text, b.text)
	case BigDecimal:
		return compareDecimals(a.text, b.text)
	case Bytes, Object:
		return strings.Compare(a.text, b.text)
	default:
		return slices.CompareFunc(a.Elements(), b.Elements(), Compare)
	}
}

// CompareFloats puts -0.0 before 0.0, and NaN after all else and level with itself.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	default:
		return cmp.Compare(tieRank(a), tieRank(b))
	}
}

// tieRank orders floats of which neither is less than the other.
func tieRank(f float64) int {
	switch {
	case math.IsNaN(f):
		return 1
	case math.Signbit(f):
		return -1
	default:
		return 0
	}
}

// CompareStrings orders UTF-8 strings by their UTF-16 code units.
func CompareStrings(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(utf16Rank(a[i]), utf16Rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

// utf16Rank orders the first byte in which two strings differ. The encodings
// disagree only on U+E000 to U+FFFF, which begin with 0xEE or 0xEF: UTF-16 has
// them after the surrogates that stand for all greater code points.
func utf16Rank(b byte) int {
	if b == 0xEE || b == 0xEF {
		return int(b) + 0x100
	}
	return int(b)
}

// compareDecimals orders numbers that are written with no exponent.
func compareDecimals(a, b string) int {
	signA, wholeA, fractionA := splitDecimal(a)
	signB, wholeB, fractionB := splitDecimal(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(
		cmp.Compare(len(wholeA), len(wholeB)),
		strings.Compare(wholeA, wholeB),
		strings.Compare(fractionA, fractionB),
	)
}

// splitDecimal leaves out the zeros that do not change the number.
func splitDecimal(text string) (sign int, whole, fraction string) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ = strings.Cut(digits, ".")
	whole = strings.TrimLeft(whole, "0")
	fraction = strings.TrimRight(fraction, "0")
	switch {
	case whole == "" && fraction == "":
		return 0, "", ""
	case negative:
		return -1, whole, fraction
	default:
		return 1, whole, fraction
	}
}
