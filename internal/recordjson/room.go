package recordjson

import (
	"errors"
	"unique"
)

// errNoRoom stops the walk of a gzipped record that would take more memory than it may.
var errNoRoom = errors.New("no room")

// Keep accounts for memory that the caller is about to take for what it has read. If the record
// has no room for that, the walk fails and Keep reports false.
func (r *Reader) Keep(bytes int) bool {
	r.room -= bytes
	if r.room < 0 {
		r.fail(errNoRoom)
		return false
	}
	return true
}

// stringSize is about what a string takes beside its text, as an entry of a map or an interned one.
const stringSize = 64

// KeepText returns text as a string, or "" if there is no room for it.
func (r *Reader) KeepText(text []byte) string {
	if !r.Keep(stringSize + len(text)) {
		return ""
	}
	return string(text)
}

// Texts interns the strings of one record, and accounts for each only once.
type Texts map[string]unique.Handle[string]

// Intern is [Reader.KeepText] for a text that is likely to come again.
func (t Texts) Intern(r *Reader, text []byte) unique.Handle[string] {
	handle, known := t[string(text)]
	if !known {
		handle = unique.Make(r.KeepText(text))
		t[handle.Value()] = handle
	}
	return handle
}
