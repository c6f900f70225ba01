package waged

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// An Assignment has an entry for each resource.
type Assignment map[string]Entry

// An Entry is the text of a record with one resource's states, by partition and instance.
// The same states always give the same text, so entries can be compared.
type Entry string

// NewEntry deals a model's states down each partition's preference list. Java knows no
// stand-ins in an assignment, so a list is cut to the resource's number of replicas.
func NewEntry(name string, settings rules.Resource, model rules.Model, lists iter.Seq2[string, []string]) Entry {
	states := map[string]map[string]string{}
	for partition, list := range lists {
		replicas := min(len(list), max(settings.Replicas(model, len(list)), 0))
		states[partition] = maps.Collect(rules.Deal(model, list[:replicas], nil))
	}
	return entryOf(name, states)
}

func entryOf(resource string, states map[string]map[string]string) Entry {
	return Entry(marshal(record{ID: resource, Maps: states}))
}

// States returns the entry's states, by partition and instance.
func (e Entry) States() (map[string]map[string]string, error) {
	var r record
	err := json.Unmarshal([]byte(e), &r)
	return r.Maps, err
}

// A record is a ZNRecord as Java's bucket accessor writes it. No flag in it asks for
// compression, although an assignment has a simple field for a resource of any name.
type record struct {
	ID     string                       `json:"id"`
	Simple Assignment                   `json:"simpleFields"`
	Maps   map[string]map[string]string `json:"mapFields"`
	Lists  map[string][]string          `json:"listFields"`
}

func marshal(r record) []byte {
	text, _ := json.Marshal(r, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // Strings cannot fail.
	return text
}

// pack returns the data that is cut into buckets.
//
// Java takes the length of the last bucket to be the remainder of the size, and so loses a
// last bucket that is full. A comment in gzip's header then makes the data a little longer.
func pack(text []byte) ([]byte, error) {
	data, err := compress(text, "")
	if len(data)%bucketSize == 0 {
		return compress(text, " ")
	}
	return data, err
}

func compress(text []byte, comment string) ([]byte, error) {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	w.Comment = comment
	_, err := w.Write(text)
	err = errors.Join(err, w.Close())
	return data.Bytes(), err
}

// parse reads the joined buckets, inflated. It writes each entry anew, since Java's order of keys is not ours.
func parse(text []byte) (Assignment, error) {
	var r record
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%w: %w", helix.ErrBadRecord, err)
	}
	a := Assignment{}
	for resource, entry := range r.Simple {
		states, err := entry.States()
		if err != nil {
			return nil, fmt.Errorf("%w: resource %q: %w", helix.ErrBadRecord, resource, err)
		}
		a[resource] = entryOf(resource, states)
	}
	return a, nil
}
