package datatable

import (
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/query"
)

// A decimal's scale stands for up to 32,768 zeros. All those of a reply may be
// zerosPerByte times its size, and spareZeros more.
const (
	zerosPerByte = 32
	spareZeros   = 1 << 20
)

var (
	errOutside = errors.New("it points outside the reply")
	errShared  = errors.New("it points at bytes that another cell has")
)

// A checker goes through the cells that point elsewhere.
type checker struct {
	*Table
	// unclaimed is what is left of the variable section's size. A server writes
	// each value anew. If cells could share their bytes, the work of checking
	// and reading them would grow as the square of the reply's size.
	unclaimed int
	zeros     int64
}

// checkCells reads the null bitmaps, and makes sure that every cell can be read.
func (t *Table) checkCells(replySize int) error {
	k := checker{Table: t, unclaimed: len(t.variable), zeros: spareZeros + zerosPerByte*int64(replySize)}
	slots := NewCursor(t.fixed[t.Rows*t.rowSize:])
	for col := range t.layout {
		c := &t.layout[col]
		err := k.checkColumn(c)
		if err == nil && len(slots.rest) > 0 {
			c.nulls, err = k.readNulls(slots.take(8))
		}
		if err != nil {
			return malformed("column %.80q: %v", t.Columns[col].Name, err)
		}
		c.plain = isInline(c.typ) && len(c.nulls) == 0
	}
	return nil
}

func (k *checker) checkColumn(c *column) error {
	switch {
	case c.typ == query.String || c.typ == query.JSON:
		return k.checkWords(k.fixed, c.offset, k.rowSize, k.Rows)
	case isInline(c.typ) || c.typ == query.Unknown:
		return nil
	}
	for row := range k.Rows {
		if err := k.checkCell(c.typ, k.cell(row, c)); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
	}
	return nil
}

// checkWords checks count indexes into the dictionary, which are stride bytes apart.
func (k *checker) checkWords(b []byte, offset, stride, count int) error {
	words := max(len(k.starts)-1, 0)
	for i := range count {
		if index := int32At(b[offset+i*stride:]); index < 0 || int(index) >= words {
			return fmt.Errorf("the dictionary has no string %d", index)
		}
	}
	return nil
}

func (k *checker) checkCell(typ query.Type, cell []byte) error {
	offset, count := span(cell)
	if offset < 0 || count < 0 || count > len(k.variable)-offset {
		return errOutside
	}
	c := NewCursor(k.variable[offset:])
	if typ == query.Object {
		c.Int() // The count leaves out the object's kind.
	}
	var err error
	if typ.IsArray() {
		err = k.checkArray(typ.Element(), &c, count)
	} else {
		err = k.checkSized(typ, c.take(count))
	}
	k.unclaimed -= len(k.variable) - offset - len(c.rest)
	switch {
	case c.short:
		return errOutside
	case k.unclaimed < 0:
		return errShared
	default:
		return err
	}
}

func (k *checker) checkArray(element query.Type, c *Cursor, count int) error {
	if !isInline(element) {
		for range count {
			if err := k.checkSized(element, c.Sized()); err != nil {
				return err
			}
		}
		return nil
	}
	size := cellSize(element)
	if count > len(c.rest)/size {
		return errOutside
	}
	elements := c.take(count * size)
	if element == query.String {
		return k.checkWords(elements, 0, size, count)
	}
	return nil
}

func (k *checker) checkSized(typ query.Type, b []byte) error {
	switch {
	case typ == query.Map && len(b) > 0:
		return checkMap(b)
	case typ == query.BigDecimal:
		if !isDecimal(b) {
			return fmt.Errorf("a decimal has %d bytes", len(b))
		}
		scale := decimalScale(b)
		k.zeros -= int64(max(scale, -scale))
		if k.zeros < 0 {
			return errors.New("the decimals have too many zeros to write out")
		}
	}
	return nil
}

// checkMap insists on JSON, since a map's values go into an answer as they are.
func checkMap(b []byte) error {
	c := NewCursor(b)
	for range c.Count(8) {
		key := c.Sized()
		if !jsontext.Value(c.Sized()).IsValid() {
			return fmt.Errorf("the value of the key %.80q is not JSON", key)
		}
	}
	if c.short {
		return errors.New("a map is cut short")
	}
	return nil
}

// readNulls returns the bitmap that a column's slot points to, with a bit for each row.
func (k *checker) readNulls(slot []byte) ([]uint64, error) {
	if slot == nil {
		return nil, errors.New("its slot for nulls is cut short")
	}
	if err := k.checkCell(query.Bytes, slot); err != nil {
		return nil, fmt.Errorf("its slot for nulls: %w", err)
	}
	encoded := k.bytes(slot)
	if len(encoded) == 0 {
		return nil, nil
	}
	// Of the library's ways to read, this is the one that checks what it reads.
	bitmap := roaring.New()
	if _, err := bitmap.OrFromBuffer(encoded); err != nil {
		return nil, fmt.Errorf("its bitmap of nulls: %w", err)
	}
	if !bitmap.IsEmpty() && int64(bitmap.Maximum()) >= int64(k.Rows) {
		return nil, fmt.Errorf("row %d of %d is marked as null", bitmap.Maximum(), k.Rows)
	}
	return bitmap.ToDense(), nil
}
