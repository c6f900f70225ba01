package datatable

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
)

// maxDecimalSize bounds the time that printing a decimal takes, which grows
// faster than its size. It allows for more than 150,000 digits.
const maxDecimalSize = 1 << 16

// isDecimal reports whether b can be Pinot's form of a BIG_DECIMAL: a scale in
// two bytes, and then the unscaled number in two's complement.
func isDecimal(b []byte) bool {
	return len(b) > 2 && len(b) <= maxDecimalSize
}

func decimalScale(b []byte) int {
	return int(int16(binary.BigEndian.Uint16(b)))
}

// Decimal returns the digits, with no exponent, of a BIG_DECIMAL in Pinot's
// binary form. It reports false if b is none.
func Decimal(b []byte) (string, bool) {
	if !isDecimal(b) {
		return "", false
	}
	return decimalText(b), true
}

func decimalText(b []byte) string {
	scale, unscaled := decimalScale(b), b[2:]
	magnitude := new(big.Int).SetBytes(unscaled)
	sign := ""
	if unscaled[0] >= 0x80 {
		sign = "-"
		magnitude.Sub(powerOf256(len(unscaled)), magnitude)
	}
	digits := magnitude.String()
	switch {
	case scale <= 0 && magnitude.Sign() == 0:
		return "0"
	case scale <= 0:
		return sign + digits + strings.Repeat("0", -scale)
	case scale >= len(digits):
		return sign + "0." + strings.Repeat("0", scale-len(digits)) + digits
	default:
		point := len(digits) - scale
		return sign + digits[:point] + "." + digits[point:]
	}
}

// EncodeDecimal is the inverse of [Decimal]. Requests have the same form.
func EncodeDecimal(text string) ([]byte, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || len(fraction) > math.MaxInt16 {
		return nil, fmt.Errorf("%.40q is not a decimal that Pinot can hold", text)
	}
	// One bit more than the number needs is left for the sign.
	size := unscaled.BitLen()/8 + 1
	if unscaled.Sign() < 0 {
		size = new(big.Int).Not(unscaled).BitLen()/8 + 1
		unscaled.Add(unscaled, powerOf256(size))
	}
	b := make([]byte, 2+size)
	binary.BigEndian.PutUint16(b, uint16(len(fraction)))
	unscaled.FillBytes(b[2:])
	return b, nil
}

func powerOf256(exponent int) *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), 8*uint(exponent))
}
