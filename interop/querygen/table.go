package querygen

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/interop/internal/pinotdata"
)

// The columns that have a part to play.
const (
	uniqueColumn    = "id"
	partitionColumn = "part"
	dayColumn       = "dt"
)

// A Table is what the generator knows of one.
type Table struct {
	Name    string
	columns []column
}

type column struct {
	pinotdata.Column
	// values are those that occur, as SQL has them but for quotes.
	values []string
	// span is [Term.span] for the column.
	span float64
}

// NewTable describes a table from which to draw names and literals.
func NewTable(name string, rows []pinotdata.Row) Table {
	table := Table{Name: name}
	for _, c := range pinotdata.Columns {
		var cells []any
		for _, row := range rows {
			cells = append(cells, elements(row[c.Name])...)
		}
		table.columns = append(table.columns, column{Column: c, values: distinctTexts(c, cells), span: span(c, cells)})
	}
	return table
}

func elements(cell any) []any {
	if cell == nil {
		return nil
	}
	list := reflect.ValueOf(cell)
	if list.Kind() != reflect.Slice {
		return []any{cell}
	}
	var all []any
	for _, element := range list.Seq2() {
		all = append(all, element.Interface())
	}
	return all
}

func distinctTexts(c pinotdata.Column, cells []any) []string {
	seen := map[string]bool{}
	for _, cell := range cells {
		if c.Type == "TIMESTAMP" {
			cell = time.UnixMilli(cell.(int64)).UTC().Format(time.DateTime + ".000")
		}
		seen[fmt.Sprint(cell)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func span(c pinotdata.Column, cells []any) float64 {
	greatest := 1.0
	if c.Nullable {
		// A null may read as the least value of its type.
		greatest = map[string]float64{"INT": 1 << 31, "LONG": 1 << 63}[c.Type]
	}
	for _, cell := range cells {
		switch n := cell.(type) {
		case int:
			greatest = max(greatest, math.Abs(float64(n)))
		case int64:
			greatest = max(greatest, math.Abs(float64(n)))
		case float64:
			eighths := math.Abs(n * 8)
			if eighths != math.Floor(eighths) {
				return math.Inf(1)
			}
			greatest = max(greatest, eighths)
		case string:
			return math.Inf(1)
		}
	}
	return greatest
}

// A kind is a set of types.
type kind uint16

const (
	integer kind = 1 << iota
	floating
	decimal
	boolean
	timestamp
	text
	jsonText
	binary

	number   = integer | floating
	anything = number | decimal | boolean | timestamp | text | jsonText | binary
)

var kinds = map[string]kind{
	"INT": integer, "LONG": integer, "FLOAT": floating, "DOUBLE": floating, "BIG_DECIMAL": decimal,
	"BOOLEAN": boolean, "TIMESTAMP": timestamp, "STRING": text, "JSON": jsonText, "BYTES": binary,
}

func (k kind) in(set kind) bool {
	return k&set != 0
}

func (c column) kind() kind {
	return kinds[c.Type]
}

// column picks a single-value column of one of the kinds.
func (g *generator) column(set kind) column {
	return g.columnWhere(func(c column) bool { return !c.Multi && c.kind().in(set) })
}

// multiValue picks a multi-value column of one of the kinds.
func (g *generator) multiValue(set kind) column {
	return g.columnWhere(func(c column) bool { return c.Multi && c.kind().in(set) })
}

// named picks one of the columns of those names.
func (g *generator) named(names ...string) column {
	return g.columnWhere(func(c column) bool { return slices.Contains(names, c.Name) })
}

func (g *generator) columnWhere(fits func(column) bool) column {
	return pick(g, slices.DeleteFunc(slices.Clone(g.table.columns), func(c column) bool { return !fits(c) })...)
}

// name writes a column's name in one of the ways that people do.
func (g *generator) name(c column) string {
	if !g.oddNames {
		return c.Name
	}
	return pick(g, c.Name, strings.ToUpper(c.Name), strings.ToLower(c.Name), `"`+c.Name+`"`,
		`"`+strings.ToUpper(c.Name)+`"`, g.table.Name+"."+c.Name, `"`+g.table.Name+`"."`+c.Name+`"`)
}

func (g *generator) term(c column) Term {
	return Term{SQL: g.name(c), kind: c.kind(), span: c.span, instant: c.kind() == timestamp}
}
