package helix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A decoder walks JSON that jsontext has found valid, and remembers the first
// failure. That takes a third less time than asking jsontext for each token, and
// reading views is most of what a router does. Since the JSON is valid, no method
// needs to check for its end.
type decoder struct {
	json []byte
	at   int // The offset of the first byte that has not been consumed.
	// plain says that every string is its own text, with nothing to unescape.
	plain bool
	err   error

	checker  jsontext.Decoder
	replicas replicaCache
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) release() {
	// A decoder in the pool must not keep a large record alive.
	d.json = nil
	d.tokens(nil)
	decoders.Put(d)
}

// tokens returns jsontext's decoder, set to the start of json. It is as lenient as Java's.
func (d *decoder) tokens(json []byte) *jsontext.Decoder {
	d.checker.Reset(bytes.NewBuffer(json), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &d.checker
}

// begin starts on json, and returns an error unless that is one valid value.
func (d *decoder) begin(json []byte) error {
	d.json = json
	d.at = 0
	d.plain = isPlain(json)
	d.err = nil

	tokens := d.tokens(json)
	_, err := tokens.ReadValue()
	if errors.Is(err, io.EOF) {
		return errors.New("the node is empty")
	}
	if err != nil {
		return err
	}
	if _, err := tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("data follows the record")
	}
	return nil
}

func isPlain(json []byte) bool { return bytes.IndexByte(json, '\\') < 0 && utf8.Valid(json) }

// peek returns the first byte of the next token. In valid JSON, commas and
// colons say nothing.
func (d *decoder) peek() byte {
	for at := d.at; ; at++ {
		if c := d.json[at]; c > ' ' && c != ',' && c != ':' {
			d.at = at
			return c
		}
	}
}

// members calls read at each member of an object, to consume its value.
func (d *decoder) members(read func(name []byte)) {
	if !d.open('{', "an object") {
		return
	}
	for d.more('}') {
		read(d.text())
	}
}

// open enters a container, and reports false if there is a null in its place.
func (d *decoder) open(bracket byte, what string) bool {
	switch d.peek() {
	case bracket:
		d.at++
		return true
	case 'n':
		d.at += len("null")
	default:
		d.unexpected(what)
	}
	return false
}

// more reports whether the container goes on, and leaves it if not.
func (d *decoder) more(bracket byte) bool {
	if d.err == nil && d.peek() == bracket {
		d.at++
		return false
	}
	return d.err == nil
}

// scalar returns a string, number or boolean as text, and false for a null.
func (d *decoder) scalar() ([]byte, bool) {
	switch d.peek() {
	case '"':
		return d.text(), true
	case '{', '[':
		d.unexpected("a string")
		return nil, false
	case 'n':
		d.at += len("null")
		return nil, false
	default:
		return d.value(), true
	}
}

// text returns the string that peek has found.
func (d *decoder) text() []byte {
	// With no backslash before it, the next quote ends the string.
	rest := d.json[d.at+1:]
	raw := rest[:bytes.IndexByte(rest, '"')]
	if d.plain || isPlain(raw) {
		d.at += len(raw) + len(`""`)
		return raw
	}
	// Its only complaint can be bad UTF-8, which it has replaced.
	text, _ := jsontext.AppendUnquote(nil, d.value())
	return text
}

// value returns the next value as it is stored.
func (d *decoder) value() []byte {
	d.peek()
	value, err := d.tokens(d.json[d.at:]).ReadValue()
	d.fail(err)
	d.at += len(value)
	return d.json[d.at-len(value) : d.at]
}

// unexpected fails, and has jsontext find the place to name in the error.
func (d *decoder) unexpected(want string) {
	tokens := d.tokens(d.json)
	for tokens.InputOffset() <= int64(d.at) {
		_, _ = tokens.ReadToken() // It is valid, and goes on past this point.
	}
	d.fail(fmt.Errorf("want %s at %q", want, tokens.StackPointer()))
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}
