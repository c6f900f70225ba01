package helix

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/helix/rules/field"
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
	bound := r.listBound()
	encodeObject(&e, r.Lists, func(list []string) { e.list(list[:min(len(list), bound)]) })
	if r.Payload != nil {
		e.raw(`,"rawPayload":`)
		e.text(base64.StdEncoding.EncodeToString(r.Payload))
	}
	for _, name := range sortedKeys(r.unknown) {
		e.raw(",")
		e.text(name)
		e.raw(":" + r.unknown[name])
	}
	e.raw("}")
	return e.out, e.err
}

// listBound returns how many entries of each list are stored.
func (r *Record) listBound() int {
	if bound := r.Int(field.ListBound, -1); bound >= 0 {
		return int(min(bound, math.MaxInt))
	}
	return math.MaxInt
}

// An encoder appends JSON and remembers the first failure.
type encoder struct {
	out []byte
	err error
}

func (e *encoder) raw(json string) { e.out = append(e.out, json...) }

func (e *encoder) text(s string) {
	out, err := jsontext.AppendQuote(e.out, s)
	e.out = out
	if err != nil && e.err == nil {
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
	e.raw("{")
	for i, name := range sortedKeys(members) {
		if i > 0 {
			e.raw(",")
		}
		e.text(name)
		e.raw(":")
		value(members[name])
	}
	e.raw("}")
}

// sortedKeys allocates once, where slices.Sorted would grow its result step by step.
func sortedKeys[V any](members map[string]V) []string {
	names := slices.AppendSeq(make([]string, 0, len(members)), maps.Keys(members))
	slices.Sort(names)
	return names
}
