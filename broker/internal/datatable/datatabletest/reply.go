// Package datatabletest writes the replies of a Pinot server, for tests.
package datatabletest

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// A Reply is the content of a DataTable. Its methods panic if a cell does not
// have the type of its column.
type Reply struct {
	Columns []query.Column
	// Rows may hold the zero Value, which is null.
	Rows       [][]query.Value
	Exceptions []query.Error
	RequestID  int64
	Stats      datatable.Stats
	Trace      string
}

// Object returns a cell for a column of the type OBJECT.
func Object(kind int32, data []byte) query.Value {
	return query.TextValue(query.Object, string(append(appendInt(nil, int(kind)), data...)))
}

// Table returns the reply as a broker reads it.
func (r Reply) Table() *datatable.Table {
	return must(datatable.Parse(r.Bytes()))
}

// Bytes returns the reply as a server writes it, without the frame's length.
func (r Reply) Bytes() []byte {
	var cells cellWriter
	nulls := make([]roaring.Bitmap, len(r.Columns))
	for row, values := range r.Rows {
		for col, column := range r.Columns {
			cells.write(column.Type, values[col])
			if values[col].IsNull() && column.Type != query.Object {
				nulls[col].AddInt(row)
			}
		}
	}
	cells.writeNulls(nulls)

	sections := [][]byte{r.exceptions(), cells.dictionary(), r.schema(), cells.fixed, cells.variable}
	b := appendInt(nil, 4, len(r.Rows), len(r.Columns))
	offset := datatable.HeaderSize
	for _, section := range sections {
		b = appendInt(b, offset, len(section))
		offset += len(section)
	}
	b = append(b, slices.Concat(sections...)...)
	return appendSized(b, string(r.metadata()))
}

func (r Reply) exceptions() []byte {
	b := appendInt(nil, len(r.Exceptions))
	for _, e := range r.Exceptions {
		b = appendSized(appendInt(b, int(e.Code)), e.Message)
	}
	return b
}

func (r Reply) schema() []byte {
	if len(r.Columns) == 0 {
		return nil
	}
	b := appendInt(nil, len(r.Columns))
	for _, column := range r.Columns {
		b = appendSized(b, column.Name)
	}
	for _, column := range r.Columns {
		b = appendSized(b, column.Type.String())
	}
	return b
}

func appendInt(b []byte, numbers ...int) []byte {
	for _, n := range numbers {
		b = binary.BigEndian.AppendUint32(b, uint32(n))
	}
	return b
}

func appendLong(b []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(n))
}

func appendSized(b []byte, text string) []byte {
	return append(appendInt(b, len(text)), text...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
