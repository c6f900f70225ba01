package console

import (
	"strings"
	"unicode/utf8"
)

// widestColumn keeps one long cell, such as a document, from padding every other
// row to its length. Such a cell pushes only its own row out of line.
const widestColumn = 200

// A Table is rows under a heading, in aligned columns.
type Table struct {
	rows  [][]string
	tones []Tone
}

// NewTable returns a table with the given column names.
func NewTable(columns ...string) *Table {
	t := new(Table)
	t.Add(Heading, columns...)
	return t
}

// Add appends a row, which has a cell for each column.
func (t *Table) Add(tone Tone, cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Escape(cell)
	}
	t.rows = append(t.rows, row)
	t.tones = append(t.tones, tone)
}

// Table prints a table, or the line ifEmpty, if any, in place of one with no rows.
func (c *Console) Table(t *Table, ifEmpty string) {
	if len(t.rows) == 1 {
		if ifEmpty != "" {
			c.Linef("%s", ifEmpty)
		}
		return
	}
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			if width := utf8.RuneCountInString(cell); width <= widestColumn {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var text strings.Builder
	for n, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			padding := max(widths[i]-utf8.RuneCountInString(cell), 0)
			line.WriteString(cell + strings.Repeat(" ", padding+2))
		}
		text.WriteString(c.paint(t.tones[n], strings.TrimRight(line.String(), " ")) + "\n")
	}
	c.write(text.String())
}
