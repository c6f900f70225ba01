package datatable

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/query"
)

// Value returns a cell of any type. It allocates only for an array, a MAP or a
// BIG_DECIMAL. An OBJECT's text is its kind in four bytes, and then its data.
func (t *Table) Value(row, col int) query.Value {
	c := &t.layout[col]
	cell := t.cell(row, c)
	switch {
	case c.plain:
		return t.inlineValue(c.typ, cell)
	case t.IsNull(row, col):
		return query.Value{}
	case isInline(c.typ):
		return t.inlineValue(c.typ, cell)
	case c.typ.IsArray():
		return t.arrayValue(c.typ, cell)
	case c.typ == query.Object:
		offset, count := span(cell)
		return query.TextValue(query.Object, view(t.variable[offset:offset+4+count]))
	default:
		return sizedValue(c.typ, t.bytes(cell))
	}
}

// isInline reports whether a cell of the type holds its value, or an index into
// the dictionary. All others point into the variable section.
func isInline(t query.Type) bool {
	return cellSize(t) == 4 || t == query.Long || t == query.Timestamp || t == query.Double
}

func cellSize(t query.Type) int {
	switch t {
	case query.Int, query.Boolean, query.Float, query.String, query.JSON:
		return 4
	default:
		return 8
	}
}

func (t *Table) inlineValue(typ query.Type, b []byte) query.Value {
	switch typ {
	case query.Int:
		return query.IntValue(int32At(b))
	case query.Boolean:
		return query.BoolValue(int32At(b) == 1)
	case query.Long:
		return query.LongValue(int64At(b))
	case query.Timestamp:
		return query.TimestampValue(int64At(b))
	case query.Float:
		return query.FloatValue(float32At(b))
	case query.Double:
		return query.DoubleValue(float64At(b))
	default:
		return query.TextValue(typ, t.word(b))
	}
}

// sizedValue reads a BYTES, a BIG_DECIMAL or a MAP, which is all of b.
func sizedValue(typ query.Type, b []byte) query.Value {
	switch typ {
	case query.BigDecimal:
		return query.TextValue(typ, decimalText(b))
	case query.Map:
		return query.TextValue(typ, mapText(b))
	default:
		return query.TextValue(typ, view(b))
	}
}

func (t *Table) arrayValue(typ query.Type, cell []byte) query.Value {
	offset, count := span(cell)
	c := NewCursor(t.variable[offset:])
	element := typ.Element()
	elements := make([]query.Value, count)
	for i := range elements {
		if isInline(element) {
			elements[i] = t.inlineValue(element, c.take(cellSize(element)))
		} else {
			elements[i] = sizedValue(element, c.Sized())
		}
	}
	return query.ArrayValue(typ, elements)
}

// mapText joins a map's keys, and its values, which are JSON, into an object.
func mapText(b []byte) string {
	c := NewCursor(b)
	text := append(make([]byte, 0, len(b)), '{')
	for i := range c.Int() {
		if i > 0 {
			text = append(text, ',')
		}
		// The only error is for bytes that are not UTF-8, which are replaced.
		text, _ = jsontext.AppendQuote(text, c.Sized())
		text = append(text, ':')
		text = append(text, c.Sized()...)
	}
	return view(append(text, '}'))
}
