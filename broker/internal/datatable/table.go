// Package datatable reads a Pinot server's reply, a DataTable of version 4.
//
// A reply is read in place: cells and strings point into the bytes that were
// parsed, so those must never change afterwards. [Parse] checks every cell
// once. After that no accessor fails, and none allocates more than a small
// multiple of what the cell takes up in the reply.
package datatable

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/strand/strand/broker/internal/query"
)

// A Table is one server's reply to one request. It is safe for concurrent use.
type Table struct {
	// Columns is empty in most replies that report a failure.
	Columns    []query.Column
	Rows       int
	Exceptions []query.Error
	Metadata

	layout   []column
	rowSize  int
	fixed    []byte
	variable []byte
	// String i of the dictionary has its length at starts[i], and ends at starts[i+1].
	dictionary []byte
	starts     []uint32
}

// A column says where a column's cells are, and which of them are null.
type column struct {
	typ query.Type
	// offset is that of the cell within a row.
	offset int
	// nulls has a bit for each row up to the last that is null.
	nulls []uint64
	// plain is set if every cell is inline and none is null, as in most columns.
	plain bool
}

// MayHaveNulls reports whether [Table.IsNull] is worth asking of a column's cells.
func (t *Table) MayHaveNulls(col int) bool {
	c := &t.layout[col]
	return len(c.nulls) > 0 || c.typ == query.Unknown || c.typ == query.Object || c.typ == query.Map
}

// IsNull reports whether a cell is null. The typed accessors read a null cell
// as the placeholder that the server put there.
func (t *Table) IsNull(row, col int) bool {
	c := &t.layout[col]
	if word := row / 64; word < len(c.nulls) && c.nulls[word]&(1<<(row%64)) != 0 {
		return true
	}
	switch c.typ {
	case query.Unknown:
		return true
	case query.Object, query.Map:
		_, count := span(t.cell(row, c))
		return count == 0
	default:
		return false
	}
}

// Int64 returns a cell of an INT, LONG, TIMESTAMP or BOOLEAN column, and 0 for
// any other type.
func (t *Table) Int64(row, col int) int64 {
	c := &t.layout[col]
	switch c.typ {
	case query.Int, query.Boolean:
		return int64(int32At(t.cell(row, c)))
	case query.Long, query.Timestamp:
		return int64At(t.cell(row, c))
	default:
		return 0
	}
}

// Float64 returns a cell of a FLOAT or DOUBLE column. For any other type it
// converts what [Table.Int64] returns.
func (t *Table) Float64(row, col int) float64 {
	c := &t.layout[col]
	switch c.typ {
	case query.Double:
		return float64At(t.cell(row, c))
	case query.Float:
		return float64(float32At(t.cell(row, c)))
	default:
		return float64(t.Int64(row, col))
	}
}

// Text returns a cell of a STRING, JSON or BYTES column, and "" for any other
// type. The string keeps the whole reply in memory.
func (t *Table) Text(row, col int) string {
	c := &t.layout[col]
	switch c.typ {
	case query.String, query.JSON:
		return t.word(t.cell(row, c))
	case query.Bytes:
		return view(t.bytes(t.cell(row, c)))
	default:
		return ""
	}
}

// NullObject is the kind of an object that is null.
const NullObject = 100

// Object returns a cell of an OBJECT column: Pinot's number for its kind, and
// bytes that are not checked and must not be changed. A cell of any other type
// is a [NullObject].
func (t *Table) Object(row, col int) (kind int32, data []byte) {
	c := &t.layout[col]
	if c.typ != query.Object {
		return NullObject, nil
	}
	offset, count := span(t.cell(row, c))
	if count == 0 {
		return NullObject, nil
	}
	end := offset + 4 + count
	return int32At(t.variable[offset:]), t.variable[offset+4 : end : end]
}

// cell returns the fixed section from a cell's first byte on.
func (t *Table) cell(row int, c *column) []byte {
	return t.fixed[row*t.rowSize+c.offset:]
}

// word returns the string of the dictionary whose index begins b.
func (t *Table) word(b []byte) string {
	i := int32At(b)
	return view(t.dictionary[t.starts[i]+4 : t.starts[i+1]])
}

// bytes returns what a cell points to, if its count is one of bytes.
func (t *Table) bytes(cell []byte) []byte {
	offset, count := span(cell)
	return t.variable[offset : offset+count]
}

// span reads a cell that points into the variable section.
func span(cell []byte) (offset, count int) {
	return int(int32At(cell)), int(int32At(cell[4:]))
}

func int32At(b []byte) int32     { return int32(binary.BigEndian.Uint32(b)) }
func int64At(b []byte) int64     { return int64(binary.BigEndian.Uint64(b)) }
func float32At(b []byte) float32 { return math.Float32frombits(binary.BigEndian.Uint32(b)) }
func float64At(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }

// view returns b as a string without copying it, which is sound because a
// reply's bytes never change.
func view(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}
