package aggregate

import (
	"fmt"
	"math"

	"github.com/strand/strand/broker/internal/datatable"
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
	datatable.Cursor
	kind int32
}

func open(s Share) object {
	kind, data := s.Reply.Object(s.Row, s.Col)
	return object{Cursor: datatable.NewCursor(data), kind: kind}
}

// openKind is for a function that has only one kind of object.
func openKind(s Share, kind int32) (object, error) {
	o := open(s)
	if o.kind != kind {
		return o, o.unknown()
	}
	return o, nil
}

// bits reads a number of the type into 64 bits, which are equal for equal numbers.
func (o *object) bits(t query.Type) uint64 {
	switch t {
	case query.Int:
		return uint64(o.Int())
	case query.Float:
		return math.Float64bits(float64(o.Float()))
	default:
		return uint64(o.Long())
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
	if !o.Complete() {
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
