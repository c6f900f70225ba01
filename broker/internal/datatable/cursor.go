package datatable

import "math"

// A Cursor reads fields one after another, as Java writes them. Once one does not
// fit, it is short for good and yields zeros, so its user checks only at the end.
type Cursor struct {
	rest  []byte
	short bool
}

// NewCursor returns a cursor at the start of b.
func NewCursor(b []byte) Cursor {
	return Cursor{rest: b}
}

// Rest returns the bytes that have not been read.
func (c *Cursor) Rest() []byte {
	return c.rest
}

// Complete reports whether the fields that were read took up all bytes, and no more.
func (c *Cursor) Complete() bool {
	return !c.short && len(c.rest) == 0
}

func (c *Cursor) take(n int) []byte {
	if c.short || n < 0 || n > len(c.rest) {
		c.short = true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

// Int reads a signed number of four bytes.
func (c *Cursor) Int() int {
	b := c.take(4)
	if c.short {
		return 0
	}
	return int(int32At(b))
}

// Long reads a signed number of eight bytes.
func (c *Cursor) Long() int64 {
	b := c.take(8)
	if c.short {
		return 0
	}
	return int64At(b)
}

// Float reads a floating-point number of four bytes.
func (c *Cursor) Float() float32 {
	return math.Float32frombits(uint32(c.Int()))
}

// Double reads a floating-point number of eight bytes.
func (c *Cursor) Double() float64 {
	return math.Float64frombits(uint64(c.Long()))
}

// Sized reads a length, and that many bytes.
func (c *Cursor) Sized() []byte {
	return c.take(c.Int())
}

// Count reads the number of entries that follow, each of which takes at least
// entrySize bytes. The result is thus safe to allocate by.
func (c *Cursor) Count(entrySize int) int {
	n := c.Int()
	if n < 0 || n > len(c.rest)/entrySize {
		c.short = true
		return 0
	}
	return n
}
