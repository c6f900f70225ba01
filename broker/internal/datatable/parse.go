package datatable

import (
	"errors"
	"fmt"

	"github.com/strand/strand/broker/internal/query"
)

const version = 4

// HeaderSize is how many of a reply's first bytes [MetadataOffset] needs.
const HeaderSize = 13 * 4

// ErrMalformed is wrapped by the error for bytes that are no DataTable.
var ErrMalformed = errors.New("malformed reply")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// The sections, in the order of the header.
const (
	exceptionsSection = iota
	dictionarySection
	schemaSection
	fixedSection
	variableSection
	sectionCount
)

type header struct {
	rows, columns int
	sections      [sectionCount]struct{ start, end int }
	// metadata is where the last section ends, and the metadata's length is.
	metadata int
}

// parseHeader reads the header that begins b, of a reply of size bytes.
func parseHeader(b []byte, size int) (header, error) {
	if len(b) < HeaderSize {
		return header{}, malformed("%d bytes are too few for a header", len(b))
	}
	c := NewCursor(b)
	if v := c.Int(); v != version {
		return header{}, malformed("it is a DataTable of version %d, and only version %d can be read", v, version)
	}
	h := header{rows: c.Int(), columns: c.Int(), metadata: HeaderSize}
	for i := range h.sections {
		start, length := c.Int(), c.Int()
		if length == 0 {
			continue
		}
		if length < 0 || start < h.metadata || length > size-start {
			return header{}, malformed("section %d has %d bytes at offset %d of %d", i+1, length, start, size)
		}
		h.metadata = start + length
		h.sections[i].start, h.sections[i].end = start, h.metadata
	}
	return h, nil
}

// MetadataOffset returns where [ParseMetadata] must begin in a reply of size
// bytes, given at least its first [HeaderSize]. That lets a reader learn whose a
// reply is without keeping its rows.
func MetadataOffset(head []byte, size int) (int, error) {
	h, err := parseHeader(head, size)
	return h.metadata, err
}

// Parse checks a reply, and returns a table that reads from b. The error is a
// [*query.Unsupported] if a newer server sent a type or metadata that cannot be
// read, and otherwise wraps [ErrMalformed].
func Parse(b []byte) (*Table, error) {
	h, err := parseHeader(b, len(b))
	if err != nil {
		return nil, err
	}
	section := func(i int) []byte { return b[h.sections[i].start:h.sections[i].end] }
	t := &Table{
		Rows:       h.rows,
		dictionary: section(dictionarySection),
		fixed:      section(fixedSection),
		variable:   section(variableSection),
	}
	if t.Metadata, err = ParseMetadata(b[h.metadata:]); err != nil {
		return nil, err
	}
	if t.Exceptions, err = parseExceptions(section(exceptionsSection)); err != nil {
		return nil, err
	}
	if t.starts, err = indexDictionary(t.dictionary); err != nil {
		return nil, err
	}
	if t.Columns, err = parseSchema(section(schemaSection)); err != nil {
		return nil, err
	}
	if len(t.Columns) != h.columns {
		return nil, malformed("the header counts %d columns, and the schema has %d", h.columns, len(t.Columns))
	}
	if err := t.layOut(); err != nil {
		return nil, err
	}
	if err := t.checkCells(len(b)); err != nil {
		return nil, err
	}
	return t, nil
}

func parseExceptions(b []byte) ([]query.Error, error) {
	if len(b) == 0 {
		return nil, nil
	}
	c := NewCursor(b)
	var exceptions []query.Error
	for range c.Count(8) {
		// The message is copied, since an error may outlive its reply by far.
		exceptions = append(exceptions, query.Error{Code: query.Code(c.Int()), Message: string(c.Sized())})
	}
	if c.short {
		return nil, malformed("the exceptions are cut short")
	}
	return exceptions, nil
}

// indexDictionary returns where each string's length is, and then where the last ends.
func indexDictionary(b []byte) ([]uint32, error) {
	if len(b) == 0 {
		return nil, nil
	}
	c := NewCursor(b)
	count := c.Count(4)
	if c.short {
		return nil, malformed("the dictionary is cut short")
	}
	// A cursor stores a pointer at each step, which shows in a large dictionary.
	starts := make([]uint32, count+1)
	at := 4
	for i := range count {
		starts[i] = uint32(at)
		length := -1
		if len(b)-at >= 4 {
			length = int(int32At(b[at:]))
			at += 4
		}
		if length < 0 || length > len(b)-at {
			return nil, malformed("the dictionary is cut short")
		}
		at += length
	}
	starts[count] = uint32(at)
	return starts, nil
}

func parseSchema(b []byte) ([]query.Column, error) {
	if len(b) == 0 {
		return nil, nil
	}
	c := NewCursor(b)
	columns := make([]query.Column, c.Count(8))
	for i := range columns {
		columns[i].Name = view(c.Sized())
	}
	for i := range columns {
		name := view(c.Sized())
		typ, known := query.ParseType(name)
		if !known && !c.short {
			return nil, &query.Unsupported{What: fmt.Sprintf("a column of the type %.40q", name)}
		}
		columns[i].Type = typ
	}
	if c.short {
		return nil, malformed("the schema is cut short")
	}
	return columns, nil
}

// layOut places each column within a row, and checks that the rows are there.
func (t *Table) layOut() error {
	t.layout = make([]column, len(t.Columns))
	for i, c := range t.Columns {
		t.layout[i] = column{typ: c.Type, offset: t.rowSize}
		t.rowSize += cellSize(c.Type)
	}
	room := 0
	if t.rowSize > 0 {
		room = len(t.fixed) / t.rowSize
	}
	if t.Rows < 0 || t.Rows > room {
		return malformed("the header counts %d rows, and there is room for %d", t.Rows, room)
	}
	return nil
}
