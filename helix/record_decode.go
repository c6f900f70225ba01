package helix

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/strand/strand/internal/core"
)

// ParseRecord reads a znode's data, gzipped or not. Like Java it takes a number
// or a boolean for a string, and a null for something absent. Its error is an
// [ErrBadRecord]. Having no client, it inflates up to the default of
// [WithMaxInflatedSize].
func ParseRecord(data []byte) (*Record, error) {
	return parse(data, (*decoder).mapFields)
}

// UnmarshalJSON replaces r by what [ParseRecord] reads.
func (r *Record) UnmarshalJSON(data []byte) error {
	parsed, err := ParseRecord(data)
	if err == nil {
		*r = *parsed
	}
	return err
}

// parse reads a record, and leaves its map fields to the caller: they are most
// of the bytes of a large record, and each kind has a tighter form for them.
func parse(data []byte, mapFields func(*decoder, *Record)) (*Record, error) {
	json, err := core.Codec{MaxInflated: core.DefaultMaxInflated}.Unpack(data)
	if err != nil {
		return nil, err
	}
	d := decoders.Get().(*decoder)
	defer d.release()
	if err := d.begin(json); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	r := d.record(mapFields)
	if d.err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, d.err)
	}
	return r, nil
}

func (d *decoder) record(mapFields func(*decoder, *Record)) *Record {
	if d.peek() == 'n' {
		d.fail(errors.New("the node holds null"))
	}
	r := NewRecord("")
	d.members(func(name []byte) {
		switch string(name) {
		case "id":
			id, _ := d.scalar()
			r.ID = string(id)
		case "simpleFields":
			r.Simple = d.texts()
		case "listFields":
			d.members(func(name []byte) {
				field := string(name)
				r.Lists[field] = d.list()
			})
		case "mapFields":
			mapFields(d, r)
		case "rawPayload":
			r.Payload = d.payload()
		default:
			d.unknown(r, string(name))
		}
	})
	return r
}

func (d *decoder) mapFields(r *Record) {
	d.members(func(name []byte) {
		field := string(name)
		r.Maps[field] = d.texts()
	})
}

// texts counts the entries first, since growing a map costs as much as filling it.
func (d *decoder) texts() map[string]string {
	found := make([][2]string, 0, 32)
	d.members(func(name []byte) {
		key := string(name)
		if value, ok := d.scalar(); ok {
			found = append(found, [2]string{key, string(value)})
		}
	})
	entries := make(map[string]string, len(found))
	for _, entry := range found {
		entries[entry[0]] = entry[1]
	}
	return entries
}

func (d *decoder) list() []string {
	items := []string{}
	if !d.open('[', "a list") {
		return items
	}
	for d.more(']') {
		if item, ok := d.scalar(); ok {
			items = append(items, string(item))
		}
	}
	return items
}

func (d *decoder) payload() []byte {
	text, ok := d.scalar()
	if !ok {
		return nil
	}
	payload, err := base64.StdEncoding.AppendDecode([]byte{}, text)
	if err != nil {
		d.fail(fmt.Errorf("rawPayload: %w", err))
	}
	return payload
}

func (d *decoder) unknown(r *Record, name string) {
	if r.unknown == nil {
		r.unknown = map[string]string{}
	}
	r.unknown[name] = string(d.value())
}
