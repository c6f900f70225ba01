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
// failure. That takes a third less time than asking jsontext for each token, and reading
// views is most of what a router does.
type decoder struct {
	json []byte
	at   int
	// plain says that every string is its own text, with nothing to unescape.
	plain bool
	err   error

	checker  jsontext.Decoder
	replicas replicaCache
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) release() {
	d.json = nil
	d.check(nil)
	decoders.Put(d)
}

func (d *decoder) check(json []byte) *jsontext.Decoder {
	d.checker.Reset(bytes.NewBuffer(json), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &d.checker
}

func (d *decoder) begin(json []byte) {
	d.json, d.at, d.plain = json, 0, isPlain(json)
	if _, d.err = d.check(json).ReadValue(); errors.Is(d.err, io.EOF) {
		d.err = errors.New("the node is empty")
	} else if _, err := d.checker.ReadToken(); !errors.Is(err, io.EOF) {
		d.fail(errors.New("data follows the record"))
	}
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
	rest := d.json[d.at+1:]
	if text := rest[:bytes.IndexByte(rest, '"')]; d.plain || isPlain(text) {
		d.at += len(text) + len(`""`)
		return text
	}
	// Its only complaint can be bad UTF-8, which it has replaced.
	text, _ := jsontext.AppendUnquote(nil, d.value())
	return text
}

// value returns the next value as it is stored.
func (d *decoder) value() []byte {
	d.peek()
	value, err := d.check(d.json[d.at:]).ReadValue()
	d.fail(err)
	d.at += len(value)
	return d.json[d.at-len(value) : d.at]
}

func (d *decoder) unexpected(want string) {
	tokens := d.check(d.json)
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
