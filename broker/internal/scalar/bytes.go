package scalar

import (
	byteorder "encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/strand/strand/broker/internal/query"
)

// These make the BYTES that filters compare columns with.
func (f functions) addBytes() {
	blob := kind[string]{query.Bytes, query.Value.Text, func(s string) query.Value {
		return query.TextValue(query.Bytes, s)
	}}
	f.add("hexToBytes", tryUnary(text, blob, hexToBytes))
	point := tryTernary(double, double, text, blob, stPoint)
	f.add("stPoint", point, point.withDefaults(query.StringValue("false")))
}

func hexToBytes(digits string) (string, error) {
	decoded, err := hex.DecodeString(digits)
	return string(decoded), err
}

// stPoint returns a point as Pinot stores it: a tag, and the coordinates.
func stPoint(x, y float64, isGeography string) (string, error) {
	tag, ok := map[string]byte{"0": 0, "false": 0, "1": 0x80, "true": 0x80}[isGeography]
	if !ok {
		return "", &query.Unsupported{What: fmt.Sprintf("ST_Point with the flag %.100q", isGeography)}
	}
	point := byteorder.BigEndian.AppendUint64([]byte{tag}, math.Float64bits(x))
	return string(byteorder.BigEndian.AppendUint64(point, math.Float64bits(y))), nil
}
