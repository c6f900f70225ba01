package pinot

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
)

var jsonOptions = json.JoinOptions(
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// A scalar is the text of a JSON string, number or boolean. Jackson takes any of
// them for any other, so stored records hold both "4" and 4.
type scalar string

func (s *scalar) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{', '[':
		return fmt.Errorf("found %s in place of a single value", token.Kind())
	case 'n':
		*s = ""
	default:
		*s = scalar(token.String())
	}
	return nil
}

func (s scalar) is(text string) bool { return strings.EqualFold(string(s), text) }

func (s scalar) trimmed() string { return strings.TrimSpace(string(s)) }

func badField(field string, err error) error {
	return fmt.Errorf("%w: field %s: %w", helix.ErrBadRecord, field, err)
}

// A reader reads many fields of one record. A field that does not parse gives
// its zero value, so that the caller need check err only once, at the end.
type reader struct {
	record *helix.Record
	err    error // The first.
}

func (in *reader) fail(field string, err error) {
	if in.err == nil {
		in.err = badField(field, err)
	}
}

// number reads a simple field. It is -1 if absent, as Pinot itself stores it.
func (in *reader) number(field string) int64 {
	text := in.record.Simple[field]
	if text == "" {
		return -1
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		in.fail(field, err)
		return -1
	}
	return n
}

// section decodes the JSON in a simple field. An absent field is the zero value.
func section[T any](in *reader, field string) (value T) {
	text := in.record.Simple[field]
	if text == "" {
		return value
	}
	if err := json.Unmarshal([]byte(text), &value, jsonOptions); err != nil {
		in.fail(field, err)
	}
	return value
}

// querySection is shared by tables and logical tables.
type querySection struct {
	Timeout scalar `json:"timeoutMs"`
}

func (in *reader) timeout() time.Duration {
	query := section[querySection](in, "query")
	ms, err := strconv.ParseInt(cmp.Or(query.Timeout.trimmed(), "0"), 10, 64)
	if err != nil {
		in.fail("query", err)
	}
	return millis(ms)
}

// millis returns 0 for a negative count, and the longest duration for one too great.
func millis(ms int64) time.Duration {
	const longest = int64(math.MaxInt64 / time.Millisecond)
	return time.Duration(min(max(ms, 0), longest)) * time.Millisecond
}

// A document is JSON being edited. Members that no edit names keep their bytes.
// The first error stays.
type document struct {
	text jsontext.Value
	err  error
}

// set stores a value at a path of member names, making the objects on the way.
func set[T any](d *document, value T, path ...string) {
	encoded, err := json.Marshal(value, jsonOptions)
	d.err = cmp.Or(d.err, err)
	d.put(encoded, path)
}

// setOrRemove is set, but that the zero value removes the member.
func setOrRemove[T comparable](d *document, value T, path ...string) {
	var zero T
	if value == zero {
		d.remove(path...)
	} else {
		set(d, value, path...)
	}
}

// update is setOrRemove for a value that differs from the one read.
func update[T comparable](d *document, old, value T, path ...string) {
	if value != old {
		setOrRemove(d, value, path...)
	}
}

func (d *document) remove(path ...string) { d.put(nil, path) }

func (d *document) put(value jsontext.Value, path []string) {
	if d.err == nil {
		d.text, d.err = replaced(d.text, value, path)
	}
}

// replaced returns text with the member at a path set to value, or removed if that is nil.
func replaced(text, value jsontext.Value, path []string) (jsontext.Value, error) {
	if len(path) == 0 {
		return value, nil
	}
	var members map[string]jsontext.Value
	if len(text) > 0 {
		if err := json.Unmarshal(text, &members, jsonOptions); err != nil {
			return nil, err
		}
	}
	if members == nil {
		if value == nil {
			return text, nil
		}
		members = map[string]jsontext.Value{}
	}
	member, err := replaced(members[path[0]], value, path[1:])
	if err != nil {
		return nil, err
	}
	if member == nil {
		delete(members, path[0])
	} else {
		members[path[0]] = member
	}
	return json.Marshal(members, jsonOptions)
}

// sections is the JSON fields of one record, being edited.
type sections struct {
	record *helix.Record
	opened map[string]*document
}

func editSections(r *helix.Record) sections {
	return sections{record: r, opened: map[string]*document{}}
}

func (s sections) open(field string) *document {
	if s.opened[field] == nil {
		s.opened[field] = &document{text: jsontext.Value(s.record.Simple[field])}
	}
	return s.opened[field]
}

func (s sections) save() error {
	for field, d := range s.opened {
		if d.err != nil {
			return badField(field, d.err)
		}
		setText(s.record, field, string(d.text))
	}
	return nil
}

// setText sets a simple field, or removes it for "".
func setText(r *helix.Record, field, text string) {
	if text == "" {
		delete(r.Simple, field)
	} else {
		r.Simple[field] = text
	}
}

// updateInt sets a simple field that differs from the one read, or removes it for 0.
func updateInt(r *helix.Record, field string, old, n int64) {
	switch n {
	case old:
	case 0:
		delete(r.Simple, field)
	default:
		r.Simple[field] = strconv.FormatInt(n, 10)
	}
}
