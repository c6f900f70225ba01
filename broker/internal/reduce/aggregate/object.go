package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/strand/strand/broker/internal/query"
)

// Pinot's numbers for the kinds of object. Those that come in a kind for each
// type of value are with their functions.
const (
	kindDoubles     = 3
	kindAverage     = 4
	kindExtent      = 5
	kindHyperLogLog = 6
	kindTDigest     = 10
	kindBitmap      = 14
	kindDecimal     = 22
	kindVariance    = 33
)

// An object reads a share from front to back. Past the end it reads zeros, and
// close reports that.
type object struct {
	rest  []byte
	kind  int32
	short bool
}

func open(s Share) object {
	kind, data := s.Reply.Object(s.Row, s.Col)
	return object{kind: kind, rest: data}
}

// openKind is for a function that has only one kind of object.
func openKind(s Share, kind int32) (object, error) {
	o := open(s)
	if o.kind != kind {
		return o, o.unknown()
	}
	return o, nil
}

// take returns the next n bytes, or none if fewer are left.
func (o *object) take(n int) []byte {
	if n < 0 || n > len(o.rest) {
		o.short = true
		return nil
	}
	taken := o.rest[:n]
	o.rest = o.rest[n:]
	return taken
}

func (o *object) int32() int32 {
	if b := o.take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (o *object) int64() int64 {
	if b := o.take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

func (o *object) float64() float64 {
	return math.Float64frombits(uint64(o.int64()))
}

// sized reads a length and that many bytes.
func (o *object) sized() []byte {
	return o.take(int(o.int32()))
}

// count reads how many items follow, each of at least size bytes.
func (o *object) count(size int) int {
	n := int(o.int32())
	if n < 0 || n > len(o.rest)/size {
		o.short = true
		return 0
	}
	return n
}

// bits reads a number of the type into 64 bits, which are equal for equal numbers.
func (o *object) bits(t query.Type) uint64 {
	switch t {
	case query.Int:
		return uint64(o.int32())
	case query.Float:
		return math.Float64bits(float64(math.Float32frombits(uint32(o.int32()))))
	default:
		return uint64(o.int64())
	}
}

// fromBits returns the number that [object.bits] has read.
func fromBits(bits uint64, t query.Type) float64 {
	if t == query.Int || t == query.Long {
		return float64(int64(bits))
	}
	return math.Float64frombits(bits)
}

// close checks that the object had just the bytes that were read.
func (o *object) close() error {
	if o.short || len(o.rest) > 0 {
		return o.malformed()
	}
	return nil
}

func (o *object) malformed() error {
	return query.Errorf(query.MergeFailed, "a server sent a malformed object of kind %d", o.kind)
}

func (o *object) unknown() error {
	return &query.Unsupported{What: fmt.Sprintf("an aggregation for which a server sent an object of kind %d", o.kind)}
}

// agree sets the type of a state's values, unless it holds values of another.
func agree(held *query.Type, sent query.Type) error {
	if *held != query.Unknown && *held != sent {
		return query.Errorf(query.MergeFailed,
			"servers disagree on the type of an aggregated column: %s or %s", *held, sent)
	}
	*held = sent
	return nil
}
