package rewrite

import (
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
)

// virtualColumns are in every table, and in no schema.
var virtualColumns = []pinot.Column{
	{Name: "$docId", DataType: "INT"},
	{Name: "$hostName", DataType: "STRING"},
	{Name: "$segmentName", DataType: "STRING"},
	{Name: "$partitionId", DataType: "STRING", MultiValue: true},
}

func isVirtual(name string) bool {
	return strings.HasPrefix(name, "$")
}

// A catalog finds a table's columns by name.
type catalog struct {
	columns   []pinot.Column
	exactCase bool
	// Most queries name too few columns to repay an index, so that is made only
	// after maxScans searches.
	scans int
	index map[string]int
}

const maxScans = 32

func newCatalog(schema *pinot.Schema, exactCase bool) catalog {
	if schema == nil {
		return catalog{exactCase: exactCase}
	}
	return catalog{columns: schema.Columns, exactCase: exactCase}
}

func (c *catalog) same(a, b string) bool {
	return a == b || !c.exactCase && strings.EqualFold(a, b)
}

func (c *catalog) key(name string) string {
	if c.exactCase {
		return name
	}
	return strings.ToLower(name)
}

func (c *catalog) find(name string) (pinot.Column, bool) {
	if c.scans == maxScans {
		c.index = make(map[string]int, len(c.columns))
		for i, column := range c.columns {
			c.index[c.key(column.Name)] = i
		}
	}
	c.scans++
	if c.index == nil {
		if column, ok := c.scan(c.columns, name); ok {
			return column, true
		}
	} else if i, ok := c.index[c.key(name)]; ok {
		return c.columns[i], true
	}
	return c.scan(virtualColumns, name)
}

func (c *catalog) scan(columns []pinot.Column, name string) (pinot.Column, bool) {
	i := slices.IndexFunc(columns, func(column pinot.Column) bool { return c.same(column.Name, name) })
	if i < 0 {
		return pinot.Column{}, false
	}
	return columns[i], true
}

// column returns the column that e names, or the zero Column.
func (c *catalog) column(e *query.Expr) pinot.Column {
	if e.Kind != query.Identifier {
		return pinot.Column{}
	}
	column, _ := c.find(e.Name)
	return column
}

// columnType returns the type of a single-value column, and Unknown for all else.
func (c *catalog) columnType(e *query.Expr) query.Type {
	return singleType(c.column(e))
}

func singleType(column pinot.Column) query.Type {
	if column.MultiValue {
		return query.Unknown
	}
	t, _ := query.ParseType(column.DataType)
	return t
}

// typeOf knows the types of casts too.
func (c *catalog) typeOf(e *query.Expr) query.Type {
	if !e.IsCall("cast") || len(e.Args) != 2 {
		return c.columnType(e)
	}
	name, _ := pinotTypeName(textOf(e.Args[1]))
	name = strings.TrimSuffix(name, "_ARRAY") // A predicate applies to the elements.
	if name == "INTEGER" {
		return query.Int
	}
	t, _ := query.ParseType(name)
	return t
}

// isWhole reports whether a type is stored as a whole number, and compared as one.
func isWhole(t query.Type) bool {
	return t == query.Int || t == query.Long || t == query.Timestamp
}

// isPrimitiveNumber leaves out BIG_DECIMAL.
func isPrimitiveNumber(t query.Type) bool {
	return t.IsNumber() && t != query.BigDecimal
}

// ColumnOf returns the column of a table that a bound expression names, which
// may be a virtual one, or the zero Column. The schema may be nil.
func ColumnOf(e *query.Expr, schema *pinot.Schema) pinot.Column {
	c := newCatalog(schema, true)
	return c.column(e)
}
