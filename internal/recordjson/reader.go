package recordjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

// A Reader is a place in a record's JSON. It remembers the first failure, after which it
// finds nothing more. Like Java it takes a null for something absent.
type Reader struct {
	json []byte
	at   int // The offset of the first byte that has not been consumed.
	// member is the offset of the name that [Reader.Members] read last.
	member int
	// unchecked says that the walk passed something that it cannot vouch for.
	unchecked bool
	// room is the memory that the caller may still keep, and longest what it was at first. No
	// one text may be longer than that, even if it is only copied for a moment.
	room, longest int
	// skipping says that nobody wants the next string's text.
	skipping bool
	err      error
	failedAt int
	rest     *jsontext.Decoder // Made once [Reader.Raw] needs it.
}

// Members calls read at each member of an object, to consume its value.
func (r *Reader) Members(read func(name []byte)) {
	for more := r.open('{', '}', "an object"); more; more = r.next('}') {
		if r.peek() != '"' {
			r.fail(errSyntax)
			return
		}
		r.member = r.at
		name := r.text()
		if len(name) > r.longest {
			r.fail(errNoRoom)
		}
		if r.peek() != ':' {
			r.fail(errSyntax)
			return
		}
		r.at++
		read(name)
	}
}

// List calls add with each item of a list, as [Reader.Scalar] returns it.
func (r *Reader) List(add func(item []byte)) {
	for more := r.open('[', ']', "a list"); more; more = r.next(']') {
		if item, ok := r.Scalar(); ok {
			add(item)
		}
	}
}

// Scalar returns a string, number or boolean as text, and false for a null.
func (r *Reader) Scalar() ([]byte, bool) {
	switch r.peek() {
	case '"':
		return r.text(), true
	case '{', '[':
		r.fail(typeError{want: "a string", at: r.at})
		return nil, false
	case 'n':
		r.null()
		return nil, false
	default:
		return r.Raw(), true
	}
}

// SkipScalar is [Reader.Scalar] for a value that is not wanted, and so may have any length.
func (r *Reader) SkipScalar() {
	r.skipping = true
	r.Scalar()
	r.skipping = false
}

// peek skips white space, and returns the next byte. At the end that is 0.
func (r *Reader) peek() byte {
	json, at := r.json, r.at
	for ; at < len(json); at++ {
		c := json[at]
		if c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			r.at = at
			return c
		}
	}
	r.at = at
	return 0
}

// open enters a container, and reports whether anything is in it.
func (r *Reader) open(opening, closing byte, what string) bool {
	switch r.peek() {
	case opening:
		r.at++
		if r.peek() != closing {
			return true
		}
		r.at++
	case 'n':
		r.null()
	default:
		r.fail(typeError{want: what, at: r.at})
	}
	return false
}

// next reports whether a container goes on after a value, and leaves it if not.
func (r *Reader) next(closing byte) bool {
	c := r.peek()
	if c != ',' && c != closing {
		r.fail(errSyntax)
		return false
	}
	r.at++
	return c == ','
}

func (r *Reader) null() {
	if !bytes.HasPrefix(r.json[r.at:], []byte("null")) {
		r.fail(errSyntax)
		return
	}
	r.at += len("null")
}

// text returns the string that peek has found.
func (r *Reader) text() []byte {
	json, start := r.json, r.at+1
	end := start
	for end+8 <= len(json) {
		if marks := markSpecial(binary.LittleEndian.Uint64(json[end:])); marks != 0 {
			end += bits.TrailingZeros64(marks) / 8
			break
		}
		end += 8
	}
	if end < len(json) && json[end] == '"' {
		r.at = end + 1
		return json[start:end]
	}
	return r.unquote()
}

// markSpecial looks at eight bytes of a string at once. Its lowest set bit lies in the first
// byte that is not plain ASCII text: a quote, a backslash, a control character or a part of a
// longer character. Subtracting from a byte that is too small sets its high bit.
func markSpecial(word uint64) uint64 {
	const each = 0x0101010101010101
	quotes := (word ^ each*'"') - each
	backslashes := (word ^ each*'\\') - each
	controls := word - each*' '
	return (quotes | backslashes | controls | word) & (each * 0x80)
}

// unquote is text for any string.
func (r *Reader) unquote() []byte {
	end := r.at + 1
	for ; end < len(r.json) && r.json[end] != '"'; end++ {
		if r.json[end] == '\\' {
			end++
		}
	}
	if end >= len(r.json) {
		r.fail(errSyntax)
		return nil
	}
	quoted := r.json[r.at : end+1]
	r.at = end + 1
	if len(quoted) > r.longest {
		r.unchecked = true
		if !r.skipping {
			r.fail(errNoRoom)
		}
		return nil
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	if err != nil {
		r.unchecked = true // It may be only bad UTF-8, which has been replaced.
	}
	return text
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
		r.failedAt = r.at
	}
	r.at = len(r.json)
}
