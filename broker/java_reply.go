package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// A javaReply is a Java broker's. It is passed on as it came, and its rows are read
// only for a caller in Go.
type javaReply struct {
	broker string
	// body is a JSON object that has members.
	body []byte

	exceptions        []Error
	partial, hasTable bool
}

func parseJavaReply(broker string, body []byte) (*javaReply, error) {
	var outline struct {
		ResultTable   *struct{} `json:"resultTable"`
		PartialResult bool      `json:"partialResult"`
		Exceptions    *[]Error  `json:"exceptions"`
	}
	if err := json.Unmarshal(body, &outline, anyText); err != nil {
		return nil, fmt.Errorf("its reply is not Pinot's: %w", err)
	}
	if outline.Exceptions == nil {
		return nil, errors.New(`its reply is not Pinot's: it has no "exceptions"`)
	}
	return &javaReply{
		broker:     broker,
		body:       bytes.TrimSpace(body),
		exceptions: *outline.Exceptions,
		partial:    outline.PartialResult,
		hasTable:   outline.ResultTable != nil,
	}, nil
}

func (j *javaReply) writeJSON(w io.Writer) error {
	if _, err := w.Write(bytes.TrimSuffix(j.body, []byte("}"))); err != nil {
		return err
	}
	// The error is for invalid UTF-8, which is mended.
	ending, _ := jsontext.AppendQuote([]byte(`,"forwardedTo":`), j.broker)
	_, err := w.Write(append(ending, '}'))
	return err
}

// table returns nil if the reply has none.
func (j *javaReply) table() (*query.Table, error) {
	if !j.hasTable {
		return nil, nil
	}
	var reply struct {
		ResultTable struct {
			DataSchema dataSchema         `json:"dataSchema"`
			Rows       [][]jsontext.Value `json:"rows"`
		} `json:"resultTable"`
	}
	if err := json.Unmarshal(j.body, &reply, anyText); err != nil {
		return nil, fmt.Errorf("read the reply of %s: %w", j.broker, err)
	}
	schema := reply.ResultTable.DataSchema
	if len(schema.ColumnNames) != len(schema.ColumnDataTypes) {
		return nil, fmt.Errorf("the reply of %s does not have a type for each column", j.broker)
	}
	var columns []query.Column
	var cells []query.Value
	for i, name := range schema.ColumnNames {
		kind, _ := query.ParseType(schema.ColumnDataTypes[i])
		columns = append(columns, query.Column{Name: name, Type: kind})
	}
	for _, row := range reply.ResultTable.Rows {
		if len(row) != len(columns) {
			return nil, fmt.Errorf("the reply of %s has a row of %d cells, and %d columns",
				j.broker, len(row), len(columns))
		}
		for i, cell := range row {
			cells = append(cells, readCell(cell, columns[i].Type))
		}
	}
	return query.TableOf(columns, cells), nil
}

// readCell keeps a cell that is not of its column's type as a string, so that nothing is lost.
func readCell(cell jsontext.Value, kind query.Type) query.Value {
	text := string(cell)
	switch cell.Kind() {
	case 'n':
		return query.Value{}
	case '"':
		unquoted, _ := jsontext.AppendUnquote(nil, cell)
		text = string(unquoted)
	case '{':
		return query.TextValue(query.Map, text)
	case '[':
		var cells []jsontext.Value
		if kind.IsArray() && json.Unmarshal(cell, &cells, anyText) == nil {
			elements := make([]query.Value, len(cells))
			for i := range cells {
				elements[i] = readCell(cells[i], kind.Element())
			}
			return query.ArrayValue(kind, elements)
		}
	}
	value, err := scalar.Convert(query.StringValue(text), kind)
	if err != nil || value.IsNull() {
		return query.StringValue(text)
	}
	return value
}
