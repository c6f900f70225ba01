package datatabletest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// A cellWriter fills the three sections that hold a reply's rows.
type cellWriter struct {
	fixed, variable []byte
	words           []byte
	indexes         map[string]int
}

func (w *cellWriter) write(typ query.Type, v query.Value) {
	if !v.IsNull() && v.Type() != typ {
		panic(fmt.Sprintf("a column of the type %s has a cell of the type %s", typ, v.Type()))
	}
	switch {
	case typ.IsArray():
		w.point(len(v.Elements()), nil)
		for _, element := range v.Elements() {
			w.variable = w.appendElement(w.variable, typ.Element(), element)
		}
	case typ == query.Unknown || typ == query.Object && v.IsNull():
		w.point(0, appendInt(nil, datatable.NullObject))
	case typ == query.Object:
		w.point(len(v.Text())-4, []byte(v.Text()))
	case typ == query.Bytes || typ == query.BigDecimal || typ == query.Map:
		b := sizedBytes(typ, v)
		w.point(len(b), b)
	default:
		w.fixed = w.appendElement(w.fixed, typ, v)
	}
}

// point writes a cell that points to data.
func (w *cellWriter) point(count int, data []byte) {
	w.fixed = appendInt(w.fixed, len(w.variable), count)
	w.variable = append(w.variable, data...)
}

func (w *cellWriter) appendElement(b []byte, typ query.Type, v query.Value) []byte {
	switch typ {
	case query.Int, query.Boolean:
		return appendInt(b, int(v.Int()))
	case query.Long, query.Timestamp:
		return appendLong(b, v.Int())
	case query.Float:
		return appendInt(b, int(math.Float32bits(float32(v.Float()))))
	case query.Double:
		return appendLong(b, int64(math.Float64bits(v.Float())))
	case query.String, query.JSON:
		return appendInt(b, w.index(v.Text()))
	default:
		return appendSized(b, string(sizedBytes(typ, v)))
	}
}

func sizedBytes(typ query.Type, v query.Value) []byte {
	switch {
	case typ == query.BigDecimal && v.IsNull():
		return must(datatable.EncodeDecimal("0"))
	case typ == query.BigDecimal:
		return must(datatable.EncodeDecimal(v.Text()))
	case typ == query.Map && !v.IsNull():
		var entries map[string]json.RawMessage
		if err := json.Unmarshal([]byte(v.Text()), &entries); err != nil {
			panic(err)
		}
		b := appendInt(nil, len(entries))
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			b = appendSized(appendSized(b, key), string(entries[key]))
		}
		return b
	default:
		return []byte(v.Text())
	}
}

// index returns a string's place in the dictionary, and adds it if it is new.
func (w *cellWriter) index(word string) int {
	if w.indexes == nil {
		w.indexes = map[string]int{}
	}
	i, known := w.indexes[word]
	if !known {
		i = len(w.indexes)
		w.indexes[word] = i
		w.words = appendSized(w.words, word)
	}
	return i
}

func (w *cellWriter) dictionary() []byte {
	return append(appendInt(nil, len(w.indexes)), w.words...)
}

// writeNulls adds a slot for each column, if any has a null.
func (w *cellWriter) writeNulls(columns []roaring.Bitmap) {
	if !slices.ContainsFunc(columns, func(nulls roaring.Bitmap) bool { return !nulls.IsEmpty() }) {
		return
	}
	for _, nulls := range columns {
		var b []byte
		if !nulls.IsEmpty() {
			b = must(nulls.ToBytes())
		}
		w.point(len(b), b)
	}
}
