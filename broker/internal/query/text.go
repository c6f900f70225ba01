package query

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/javatime"
)

// String returns the text that Java gives the value: 1.0E10 for a DOUBLE, hex
// for BYTES, a TIMESTAMP in UTC, "null" for null, and "[1, 2]" for an array.
func (v Value) String() string {
	switch v.Type() {
	case String, JSON, Map, BigDecimal:
		return v.text
	default:
		var buffer [32]byte
		return string(v.appendScalarOrArray(buffer[:0]))
	}
}

func (v Value) appendScalarOrArray(dst []byte) []byte {
	if !v.Type().IsArray() {
		return v.appendScalar(dst)
	}
	dst = append(dst, '[')
	for i, element := range v.Elements() {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = element.appendScalar(dst)
	}
	return append(dst, ']')
}

func (v Value) appendScalar(dst []byte) []byte {
	switch v.Type() {
	case Unknown:
		return append(dst, "null"...)
	case Int, Long:
		return strconv.AppendInt(dst, v.Int(), 10)
	case Float:
		return appendFloat(dst, v.Float(), 32)
	case Double:
		return appendFloat(dst, v.Float(), 64)
	case Boolean:
		return strconv.AppendBool(dst, v.Bool())
	case Timestamp:
		return javatime.AppendTimestamp(dst, v.Int())
	case Bytes:
		return hex.AppendEncode(dst, []byte(v.text))
	default:
		return append(dst, v.text...)
	}
}

// AppendJSON appends the value as a cell of Pinot's HTTP reply.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.Type() {
	case Int, Long:
		return strconv.AppendInt(dst, v.Int(), 10)
	case Unknown, Boolean:
		return v.appendScalar(dst)
	case Float, Double:
		if math.IsInf(v.Float(), 0) || math.IsNaN(v.Float()) {
			return v.appendInQuotes(dst)
		}
		return v.appendScalar(dst)
	case Timestamp, Bytes:
		return v.appendInQuotes(dst)
	case String, JSON, BigDecimal:
		return appendQuoted(dst, v.text)
	case Map, Object:
		// A server's text must not be able to break the reply around it.
		if !jsontext.Value(v.text).IsValid() {
			return appendQuoted(dst, v.text)
		}
		return append(dst, v.text...)
	default:
		return v.appendJSONArray(dst)
	}
}

// appendInQuotes is for values whose text has nothing to escape.
func (v Value) appendInQuotes(dst []byte) []byte {
	dst = append(dst, '"')
	dst = v.appendScalar(dst)
	return append(dst, '"')
}

func appendQuoted(dst []byte, text string) []byte {
	// Most cells are short and have nothing to escape. For those the library's call
	// costs more than the copy.
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			// The only error says that invalid UTF-8 became U+FFFD, as it does in Java.
			dst, _ = jsontext.AppendQuote(dst, text)
			return dst
		}
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

func (v Value) appendJSONArray(dst []byte) []byte {
	dst = append(dst, '[')
	for i, element := range v.Elements() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = element.AppendJSON(dst)
	}
	return append(dst, ']')
}

// appendFloat writes the fewest digits that tell f from its neighbours, with at
// least one after the point, and with an exponent outside [0.001, 10,000,000).
func appendFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e7 || size < 1e-3 && size != 0:
		return appendScientific(dst, f, bits)
	}
	// The commonest doubles are whole numbers and prices, which need no search for digits.
	// If a number of thousandths reads back as f, no shorter one does: it has at most
	// ten digits, and doubles tell all numbers of up to fifteen apart.
	thousandths := uint64(size*1000 + 0.5)
	whole, fraction := thousandths/1000, thousandths%1000
	if float64(thousandths)/1000 != size || bits == 32 && fraction != 0 {
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, whole, 10)
	dst = append(dst, '.', '0'+byte(fraction/100), '0'+byte(fraction/10%10), '0'+byte(fraction%10))
	switch {
	case fraction%100 == 0:
		return dst[:len(dst)-2]
	case fraction%10 == 0:
		return dst[:len(dst)-1]
	}
	return dst
}

func appendScientific(dst []byte, f float64, bits int) []byte {
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], f, 'E', -1, bits)
	if bytes.IndexByte(text, '.') < 0 {
		text = strconv.AppendFloat(buffer[:0], f, 'E', 1, bits)
	}
	// Go's exponent has a sign and two digits or more: E+07 for Java's E7.
	sign := bytes.IndexByte(text, 'E') + 1
	dst = append(dst, text[:sign]...)
	if text[sign] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(text[sign+1:], "0")...)
}
