package helix

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Record is Helix's ZNRecord, the content of nearly every znode. Numbers and
// booleans are stored as strings. A record that was read keeps the top-level
// JSON members that Strand does not know, and writes them back.
type Record struct {
	// ID is normally the znode's name, from which Java derives paths.
	ID      string
	Simple  map[string]string
	Lists   map[string][]string
	Maps    map[string]map[string]string
	Payload []byte

	unknown map[string]string // Raw JSON by member name.
}

// NewRecord returns an empty record whose maps are ready for use.
func NewRecord(id string) *Record {
	return &Record{
		ID:     id,
		Simple: map[string]string{},
		Lists:  map[string][]string{},
		Maps:   map[string]map[string]string{},
	}
}

// Clone returns a copy that shares nothing with r, and whose maps are ready for
// use.
func (r *Record) Clone() *Record {
	c := NewRecord(r.ID)
	maps.Copy(c.Simple, r.Simple)
	for name, list := range r.Lists {
		c.Lists[name] = slices.Clone(list)
	}
	for name, entries := range r.Maps {
		c.Maps[name] = maps.Clone(entries)
	}
	c.Payload = bytes.Clone(r.Payload)
	c.unknown = r.unknown
	return c
}

// Equal reports whether two records have the same content.
func (r *Record) Equal(other *Record) bool {
	return r.ID == other.ID &&
		maps.Equal(r.Simple, other.Simple) &&
		maps.EqualFunc(r.Lists, other.Lists, slices.Equal) &&
		maps.EqualFunc(r.Maps, other.Maps, maps.Equal) &&
		bytes.Equal(r.Payload, other.Payload) &&
		maps.Equal(r.unknown, other.unknown)
}

// Bool returns a simple field that reads "true" or "false" in any case, or else
// fallback.
func (r *Record) Bool(field string, fallback bool) bool {
	return parseBool(r.Simple[field], fallback)
}

// Int returns a simple field that holds an integer, or else fallback.
func (r *Record) Int(field string, fallback int64) int64 {
	return parseInt(r.Simple[field], fallback)
}

// SetEntry sets one entry of a map field, creating the field if need be.
func (r *Record) SetEntry(field, key, value string) {
	if r.Maps == nil {
		r.Maps = map[string]map[string]string{}
	}
	if r.Maps[field] == nil {
		r.Maps[field] = map[string]string{}
	}
	r.Maps[field][key] = value
}

func parseBool(text string, fallback bool) bool {
	if fallback {
		return !strings.EqualFold(text, "false")
	}
	return strings.EqualFold(text, "true")
}

func parseInt(text string, fallback int64) int64 {
	if text == "" { // The common case, spared ParseInt's error allocation.
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fallback
	}
	return n
}
