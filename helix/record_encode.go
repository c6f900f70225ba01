package helix

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// MarshalJSON returns the record as compact JSON that Java reads, with sorted
// keys. It writes no null, since a null container crashes Java later. Its
// receiver is a value, so that a record held in a map is written the same way.
func (r Record) MarshalJSON() ([]byte, error) {
	e := encoder{out: make([]byte, 0, 512)}
	e.raw(`{"id":`)
	e.text(r.ID)
	e.raw(`,"simpleFields":`)
	e.texts(r.Simple)
	e.raw(`,"mapFields":`)
	encodeObject(&e, r.Maps, e.texts)
	e.raw(`,"listFields":`)
	bound := r.Int("listField.bound", -1)
	encodeObject(&e, r.Lists, func(list []string) {
		if bound >= 0 && int64(len(list)) > bound {
			list = list[:bound]
		}
		e.list(list)
	})
	if r.Payload != nil {
		e.raw(`,"rawPayload":`)
		e.text(base64.StdEncoding.EncodeToString(r.Payload))
	}
	for _, name := range slices.Sorted(maps.Keys(r.unknown)) {
		e.raw(",")
		e.text(name)
		e.raw(":" + r.unknown[name])
	}
	e.raw("}")
	return e.out, e.err
}

// An encoder appends JSON and remembers the first failure.
type encoder struct {
	out []byte
	err error
}

func (e *encoder) raw(json string) { e.out = append(e.out, json...) }

func (e *encoder) text(s string) {
	var err error
	if e.out, err = jsontext.AppendQuote(e.out, s); err != nil && e.err == nil {
		e.err = fmt.Errorf("%w: text %q is not UTF-8", ErrInvalid, s)
	}
}

func (e *encoder) texts(entries map[string]string) { encodeObject(e, entries, e.text) }

func (e *encoder) list(items []string) {
	e.raw("[")
	for i, item := range items {
		if i > 0 {
			e.raw(",")
		}
		e.text(item)
	}
	e.raw("]")
}

func encodeObject[V any](e *encoder, members map[string]V, value func(V)) {
	names := slices.AppendSeq(make([]string, 0, len(members)), maps.Keys(members))
	slices.Sort(names)
	e.raw("{")
	for i, name := range names {
		if i > 0 {
			e.raw(",")
		}
		e.text(name)
		e.raw(":")
		value(members[name])
	}
	e.raw("}")
}
