package query

import (
	"iter"
	"slices"
)

// A Table is the answer to a query.
type Table struct {
	Columns []Column
	// Len is the number of rows.
	Len int
	// Rows may be ranged over any number of times. A row is valid until the next
	// one is yielded, since a table may read its rows from elsewhere as it goes.
	Rows iter.Seq[[]Value]
}

// A Column is the heading of one column of a [Table].
type Column struct {
	Name string
	Type Type
}

// TableOf returns a table of cells, which hold its rows one after another.
func TableOf(columns []Column, cells []Value) *Table {
	width := max(len(columns), 1)
	return &Table{Columns: columns, Len: len(cells) / width, Rows: slices.Chunk(cells, width)}
}
