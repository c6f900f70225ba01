package datatable

// A cursor reads fields one after another. Once one does not fit, it is short
// for good and yields zeros, so its user checks only at the end.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) []byte {
	if c.short || n < 0 || n > len(c.rest) {
		c.short = true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) int32() int {
	b := c.take(4)
	if c.short {
		return 0
	}
	return int(int32At(b))
}

func (c *cursor) int64() int64 {
	b := c.take(8)
	if c.short {
		return 0
	}
	return int64At(b)
}

// sized reads a length, and that many bytes.
func (c *cursor) sized() []byte {
	return c.take(c.int32())
}

// count reads the number of entries that follow, each of which takes at least
// entrySize bytes. The result is thus safe to allocate by.
func (c *cursor) count(entrySize int) int {
	n := c.int32()
	if n < 0 || n > len(c.rest)/entrySize {
		c.short = true
		return 0
	}
	return n
}
