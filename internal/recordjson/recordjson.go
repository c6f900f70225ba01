// Package recordjson walks the JSON of a Helix record in one pass, and leaves it to the
// caller what to keep. Reading records is most of what a router does, and this is several
// times as fast as asking jsontext for each token.
//
// The walk checks the syntax that records commonly have. Whatever it finds wrong or unusual,
// jsontext judges the whole text, and its verdict comes first. So the two accept the same
// texts, and a syntax error is in jsontext's words, unless the text is out of all proportion to
// the gzip that it came from.
package recordjson

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/core"
)

// The members of a record.
const (
	ID           = "id"
	SimpleFields = "simpleFields"
	MapFields    = "mapFields"
	ListFields   = "listFields"
	RawPayload   = "rawPayload"
)

// Read calls member at each member of the record in a znode's data, to consume its value.
// Gzipped data is inflated up to the default limit. The error is a [core.ErrBadRecord].
//
// The bytes that a [Reader] returns may be part of data, and are not to be kept.
func Read(data []byte, member func(r *Reader, name []byte)) error {
	return read(data, core.Any, member)
}

// ReadKept is [Read] for a caller that accounts for what it keeps, with [Reader.Keep]. If the data
// is gzipped, that is held to [core.Kept].
func ReadKept(data []byte, member func(r *Reader, name []byte)) error {
	return read(data, core.Kept, member)
}

func read(data []byte, allowance core.Allowance, member func(r *Reader, name []byte)) error {
	if !core.IsGzip(data) {
		return walk(data, math.MaxInt, member)
	}
	err := core.Codec{MaxInflated: core.DefaultMaxInflated}.Inflate(data, func(json []byte) error {
		return walk(json, allowance.Room(len(data)), member)
	})
	if errors.Is(err, errNoRoom) {
		return allowance.Refusal(len(data))
	}
	return err
}

func walk(json []byte, room int, member func(r *Reader, name []byte)) error {
	r := &Reader{json: json, room: room, longest: room}
	if r.peek() == 'n' {
		r.fail(errors.New("the node holds null"))
	}
	r.Members(func(name []byte) { member(r, name) })
	r.peek()
	if r.at < len(json) {
		r.fail(errSyntax)
	}
	if err := r.verdict(); err != nil {
		return fmt.Errorf("%w: %w", core.ErrBadRecord, err)
	}
	return nil
}

// Skip consumes the value of a record's member, which must still be of that member's type.
func (r *Reader) Skip(member []byte) {
	skipScalar := func([]byte) { r.SkipScalar() }
	switch string(member) {
	case ID:
		r.SkipScalar()
	case SimpleFields:
		r.Members(skipScalar)
	case MapFields:
		r.Members(func([]byte) { r.Members(skipScalar) })
	case ListFields:
		r.Members(func([]byte) { r.List(func([]byte) {}) })
	case RawPayload:
		r.Payload()
	default:
		r.Raw()
	}
}

// Payload returns the bytes of a rawPayload, or nil for a null.
func (r *Reader) Payload() []byte {
	text, ok := r.Scalar()
	if !ok || !r.Keep(len(text)) {
		return nil
	}
	payload, err := base64.StdEncoding.AppendDecode([]byte{}, text)
	if err != nil {
		r.fail(fmt.Errorf("rawPayload: %w", err))
	}
	return payload
}

// Raw returns the next value as it is stored, whatever its type.
func (r *Reader) Raw() []byte {
	r.peek()
	r.unchecked = true // Only in the whole text does it show whether the value lies too deep.
	if r.rest == nil {
		r.rest = new(jsontext.Decoder)
	}
	rest := r.json[r.at:]
	shown := rest[:min(len(rest), r.longest)]
	r.rest.Reset(bytes.NewBuffer(shown), asLenientAsJava...)
	value, err := r.rest.ReadValue()
	reachesEnd := len(value) == len(shown) || errors.Is(err, io.ErrUnexpectedEOF)
	if reachesEnd && len(shown) < len(rest) {
		err = errNoRoom
	}
	if err != nil {
		r.fail(err)
		return nil
	}
	r.at += len(value)
	return r.json[r.at-len(value) : r.at]
}

var asLenientAsJava = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// errSyntax stops the walk. The verdict replaces it by what jsontext has to say.
var errSyntax = errors.New("invalid JSON")

// A typeError is a value of another type than belongs at its offset.
type typeError struct {
	want string
	at   int
}

func (e typeError) Error() string { return "want " + e.want }

// verdict returns what is wrong with a record that has been walked.
func (r *Reader) verdict() error {
	if r.err == nil && !r.unchecked {
		return nil
	}
	if errors.Is(r.err, errNoRoom) {
		return r.err
	}
	// To say where a fault lies, jsontext makes several copies of names that the walk has not seen.
	if r.err != nil && len(r.json) > r.longest {
		return fmt.Errorf("%w at byte %d", brief(r.err), r.failedAt)
	}
	if err := checkSyntax(r.json); err != nil {
		return brief(err)
	}
	if wrong, ok := errors.AsType[typeError](r.err); ok {
		return fmt.Errorf("%w at %.200q", wrong, pointerTo(r.json, wrong.at))
	}
	return r.err
}

// brief returns an error's words alone. One of jsontext's holds names of any length, and a cache keeps it.
func brief(err error) error { return fmt.Errorf("%.300s", err.Error()) }

// checkSyntax returns an error unless json is one valid value.
func checkSyntax(json []byte) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(json), asLenientAsJava...)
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

// pointerTo names the value that starts at an offset in valid JSON.
func pointerTo(json []byte, at int) jsontext.Pointer {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(json), asLenientAsJava...)
	for tokens.InputOffset() <= int64(at) {
		_, _ = tokens.ReadToken() // It is valid, and goes on past this point.
	}
	return tokens.StackPointer()
}
