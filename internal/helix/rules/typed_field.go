package rules

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
)

// A typedField is one field of a record, of any shape.
type typedField struct {
	name    string
	shape   Shape
	text    string
	list    []string
	entries map[string]string
}

// fieldsOf returns a record's fields in a stable order. It leaves out those that are named for
// partitions, which may be many and may have any name.
func fieldsOf(kind RecordKind, r *helix.Record) []typedField {
	var fields []typedField
	for _, name := range slices.Sorted(maps.Keys(r.Simple)) {
		fields = append(fields, typedField{name: name, shape: SimpleField, text: r.Simple[name]})
	}
	if !isByPartition(kind, ListField) {
		for _, name := range slices.Sorted(maps.Keys(r.Lists)) {
			fields = append(fields, typedField{name: name, shape: ListField, list: r.Lists[name]})
		}
	}
	if !isByPartition(kind, MapField) {
		for _, name := range slices.Sorted(maps.Keys(r.Maps)) {
			fields = append(fields, typedField{name: name, shape: MapField, entries: r.Maps[name]})
		}
	}
	return fields
}

func hasField(r *helix.Record, name string) bool {
	_, simple := r.Simple[name]
	_, listed := r.Lists[name]
	_, mapped := r.Maps[name]
	return simple || listed || mapped
}

// isIn reports whether a record has the field, with the same value.
func (f typedField) isIn(r *helix.Record) bool {
	switch f.shape {
	case ListField:
		list, found := r.Lists[f.name]
		return found && slices.Equal(list, f.list)
	case MapField:
		entries, found := r.Maps[f.name]
		return found && maps.Equal(entries, f.entries)
	default:
		text, found := r.Simple[f.name]
		return found && text == f.text
	}
}

func (f typedField) removeFrom(r *helix.Record) {
	switch f.shape {
	case ListField:
		delete(r.Lists, f.name)
	case MapField:
		delete(r.Maps, f.name)
	default:
		delete(r.Simple, f.name)
	}
}

func (f typedField) putIn(r *helix.Record) {
	switch f.shape {
	case ListField:
		r.Lists = with(r.Lists, f.name, slices.Clone(f.list))
	case MapField:
		r.Maps = with(r.Maps, f.name, maps.Clone(f.entries))
	default:
		r.Simple = with(r.Simple, f.name, f.text)
	}
}

// with sets an entry of a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// mapValues returns the field with its value, or each of its values, rewritten.
func (f typedField) mapValues(rewrite func(string) string) typedField {
	f.text = rewrite(f.text)
	f.list = slices.Clone(f.list)
	for i, item := range f.list {
		f.list[i] = rewrite(item)
	}
	f.entries = maps.Clone(f.entries)
	for key, value := range f.entries {
		f.entries[key] = rewrite(value)
	}
	return f
}
