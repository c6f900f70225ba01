package aggregate

import (
	"bytes"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/strand/strand/broker/internal/query"
)

const (
	// setGrowth allows for a slice's header for each short string.
	setGrowth = 6
	// bitmapGrowth allows for the library's bookkeeping of sparse bitmaps.
	bitmapGrowth = 6
)

// setType returns the type of the values in a set of the kind, or Unknown.
func setType(kind int32) query.Type {
	switch kind {
	case 9:
		return query.Int
	case 15:
		return query.Long
	case 16:
		return query.Float
	case 17:
		return query.Double
	case 18:
		return query.String
	case 19:
		return query.Bytes
	default:
		return query.Unknown
	}
}

// A set is the union of servers' sets. It lists their values one after another,
// and drops the repeats at the end, which needs no table that has to be cleared.
type set struct {
	typ     query.Type
	numbers []uint64
	texts   [][]byte
	// shares counts those that had values. A single one has no repeats.
	shares int
}

func (u *set) reset() { *u = set{numbers: u.numbers[:0], texts: u.texts[:0]} }

func (u *set) add(s Share) error {
	o := open(s)
	typ := setType(o.kind)
	if typ == query.Unknown {
		return o.unknown()
	}
	count := o.Count(4)
	if count == 0 {
		// An empty set is sent as one of INT, whatever the column.
		return o.close()
	}
	if err := agree(&u.typ, typ); err != nil {
		return err
	}
	u.shares++
	if typ == query.String || typ == query.Bytes {
		u.texts = slices.Grow(u.texts, count)
		for range count {
			u.texts = append(u.texts, o.Sized())
		}
	} else {
		u.numbers = slices.Grow(u.numbers, count)
		for range count {
			u.numbers = append(u.numbers, o.bits(typ))
		}
	}
	return o.close()
}

func (u *set) dropRepeats() {
	if u.shares < 2 {
		return
	}
	slices.Sort(u.numbers)
	u.numbers = slices.Compact(u.numbers)
	slices.SortFunc(u.texts, bytes.Compare)
	u.texts = slices.CompactFunc(u.texts, bytes.Equal)
}

type distinctCount struct{ set }

func (d *distinctCount) result() query.Value {
	d.dropRepeats()
	return query.IntValue(int32(len(d.numbers) + len(d.texts)))
}

// A distinctSum is the state of DISTINCTSUM, and with mean that of DISTINCTAVG.
type distinctSum struct {
	set
	mean    bool
	ifEmpty query.Value
}

func (d *distinctSum) add(s Share) error {
	if err := d.set.add(s); err != nil {
		return err
	}
	if len(d.texts) > 0 {
		return query.Errorf(query.MergeFailed, "values of the type %s cannot be summed", d.typ)
	}
	return nil
}

func (d *distinctSum) result() query.Value {
	d.dropRepeats()
	if len(d.numbers) == 0 {
		return d.ifEmpty
	}
	sum := 0.0
	for _, bits := range d.numbers {
		sum += fromBits(bits, d.typ)
	}
	if d.mean {
		sum /= float64(len(d.numbers))
	}
	return query.DoubleValue(sum)
}

// A bitmap is the state of DISTINCTCOUNTBITMAP.
type bitmap struct {
	union roaring.Bitmap
}

func (b *bitmap) reset() { b.union.Clear() }

func (b *bitmap) add(s Share) error {
	o, err := openKind(s, kindBitmap)
	if err != nil {
		return err
	}
	if _, err := b.union.OrFromBuffer(o.Rest()); err != nil {
		return o.malformed()
	}
	return nil
}

func (b *bitmap) result() query.Value { return query.IntValue(int32(b.union.GetCardinality())) }
