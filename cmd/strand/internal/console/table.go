package console

import (
	"strings"
	"unicode/utf8"
)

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
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for n, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2))
		}
		text.WriteString(c.paint(t.tones[n], strings.TrimRight(line.String(), " ")) + "\n")
	}
	c.write(text.String())
}
