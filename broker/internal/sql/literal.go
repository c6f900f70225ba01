package sql

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// keywordLiteral reads a literal that begins with a word, if one is here.
func (p *parser) keywordLiteral(following token) (query.Value, bool) {
	var value query.Value
	switch p.token.key {
	case "NULL":
	case "TRUE", "FALSE":
		value = query.BoolValue(p.is("TRUE"))
	case "UNKNOWN":
		p.failf("UNKNOWN can only follow IS; as a name it needs double quotes")
	case "INTERVAL":
		// Pinot drops the unit, and would take a day for a millisecond.
		p.failf("INTERVAL needs the multi-stage engine")
	case "DATE", "TIME", "TIMESTAMP", "DATETIME", "UUID":
		if following.kind != stringLiteral {
			return value, false
		}
		p.next()
		return p.stringValue(), true
	default:
		return value, false
	}
	p.next()
	return value, true
}

// stringValue reads a string. Pinot's default is to halve pairs of quotes twice,
// and its clients may rely on that: four quotes in a row stand for one.
func (p *parser) stringValue() query.Value {
	if p.token.kind != stringLiteral {
		p.unexpected("a string in single quotes")
		return query.Value{}
	}
	text := strings.ReplaceAll(unquote(p.spelling()), "''", "'")
	p.next()
	return query.StringValue(text)
}

// stopAtSecondPart stops at a string that follows another, which is no alias.
func (p *parser) stopAtSecondPart() {
	if p.token.kind == stringLiteral {
		p.unsupported("a string in several parts")
	}
}

func (p *parser) bytesValue() query.Value {
	data, err := hex.DecodeString(unquote(p.token.key[len("X"):]))
	if err != nil {
		p.failf("%s is not pairs of hexadecimal digits", excerpt(p.spelling()))
	}
	p.next()
	p.stopAtSecondPart()
	return query.TextValue(query.Bytes, string(data))
}

func (p *parser) numberValue() query.Value {
	digits := strings.TrimSuffix(p.token.key, ".")
	if len(digits) > MaxNameLength {
		p.failf("a number is longer than the limit of %d characters", MaxNameLength)
		return query.Value{}
	}
	p.next()
	if skipDigits(digits, 0) == len(digits) {
		return integer(digits)
	}
	f, _ := strconv.ParseFloat(digits, 64) // Its only error comes with infinity, which Pinot takes too.
	return query.DoubleValue(f)
}

// integer returns a whole number in the narrowest type that holds it.
func integer(digits string) query.Value {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return query.TextValue(query.BigDecimal, strings.TrimLeft(digits, "0"))
	}
	return narrowest(n)
}

func narrowest(n int64) query.Value {
	if math.MinInt32 <= n && n <= math.MaxInt32 {
		return query.IntValue(int32(n))
	}
	return query.LongValue(n)
}

func negate(v query.Value) query.Value {
	switch {
	case v.Type() == query.Double:
		// Unlike -f, this leaves zero without a sign, as Pinot does.
		return query.DoubleValue(0 - v.Float())
	case v.Type() != query.BigDecimal && v.Int() != math.MinInt64:
		return narrowest(-v.Int())
	}
	if digits, negative := strings.CutPrefix(v.String(), "-"); negative {
		return integer(digits)
	}
	return integer("-" + v.Text())
}

// plainNumber writes a number as the value of an option, without needless zeros
// before it or a point after it.
func plainNumber(digits string, negative bool) string {
	digits = strings.TrimLeft(strings.TrimSuffix(digits, "."), "0")
	if digits == "" || !isDigit(digits[0]) {
		digits = "0" + digits
	}
	if negative && strings.Trim(digits, "0.") != "" {
		return "-" + digits
	}
	return digits
}
