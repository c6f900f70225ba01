package znrecord

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// An Encoder holds a large record that one writer stores again and again. It keeps the
// record encoded, and deflated in pieces, so that the next version costs the partitions
// that were set and a copy. Of a record in buckets it writes only those that changed.
//
// What it stores has the JSON, and obeys the limits, of [core.Codec.Encode] and [Replace].
// It keeps none of the maps that it is given, and is for one goroutine at a time.
type Encoder struct {
	codec core.Codec
	path  string
	// header has the id and the simple fields.
	header helix.Record
	// bucketsShareID is whether a bucket has the record's id, and not its own name.
	bucketsShareID bool
	// pieceSize is the most JSON that is deflated together.
	pieceSize int
	// The header's settings. A bucketSize of 0 is for no buckets.
	bucketSize, listBound int

	// head has all the fields of a record that is not in buckets. Of one that is, it has
	// those whose names fit no bucket, and with which the record cannot be stored.
	head    node
	buckets map[string]*node // By name. One without fields stays until it is deleted.
	// dirty is the buckets that have to be written or deleted.
	dirty map[string]*node

	// lists has the list fields uncut, since the bound on their length may change.
	lists map[string][]string
	// faults says why a field that was set cannot be stored.
	faults map[fieldKey]error
	// The number of map fields, and the size of the JSON of all fields.
	count, size int
	scratch     []byte
}

// A node is one znode of a record.
type node struct {
	fields [2]members // By kind.
	// exists is whether the znode is there, once all that was taken has been stored.
	exists bool
	// dirty, in the head, is whether anything has changed since the last take.
	dirty bool
}

type fieldKind int

const (
	mapField fieldKind = iota
	listField
)

type fieldKey struct {
	kind      fieldKind
	partition string
}

// NewEncoder returns an empty record that belongs at an absolute path, where nothing is stored.
func NewEncoder(codec core.Codec, path, id string) *Encoder {
	return &Encoder{
		codec:     codec,
		path:      path,
		header:    helix.Record{ID: id},
		pieceSize: core.PieceSize,
		listBound: core.ListBound(nil),
		head:      node{dirty: true},
		buckets:   map[string]*node{},
		dirty:     map[string]*node{},
		lists:     map[string][]string{},
		faults:    map[fieldKey]error{},
	}
}

// NewStateEncoder is [NewEncoder] for a participant's current state. Each bucket of that has
// the record's id, as with Java's participants. It names no instances, so smaller pieces
// deflate nearly as well, and make changes that are scattered over it cheaper.
func NewStateEncoder(codec core.Codec, path, id string) *Encoder {
	e := NewEncoder(codec, path, id)
	e.bucketsShareID = true
	e.pieceSize /= 4
	return e
}

// Len returns the number of map fields.
func (e *Encoder) Len() int { return e.count }

// Size returns how many bytes of JSON the map and list fields take.
func (e *Encoder) Size() int { return e.size }

// Dirty reports whether [Encoder.Take] has anything to do.
func (e *Encoder) Dirty() bool { return e.head.dirty }

// SetLimit replaces the codec's limit on the data of a znode.
func (e *Encoder) SetLimit(maxStored int) { e.codec.MaxStored = maxStored }

// Maps decodes the map fields, but for those that cannot be stored.
func (e *Encoder) Maps() map[string]map[string]string {
	fields := make(map[string]map[string]string, e.count)
	for _, n := range append(slices.Collect(maps.Values(e.buckets)), &e.head) {
		for member := range n.fields[mapField].all() {
			_ = json.Unmarshal([]byte("{"+member.json[len(","):]+"}"), &fields) // A fault is in e.faults.
		}
	}
	return fields
}

// SetSimple replaces the simple fields. Each bucket repeats them, so a change rewrites all.
func (e *Encoder) SetSimple(fields map[string]string) {
	if maps.Equal(fields, e.header.Simple) {
		return
	}
	e.header.Simple = maps.Clone(fields)
	e.markAllDirty()
	if size := bucketSize(&e.header); size != e.bucketSize {
		e.redistribute(size)
	}
	if bound := core.ListBound(fields); bound != e.listBound {
		e.listBound = bound
		for partition, list := range e.lists {
			e.SetList(partition, list)
		}
	}
}

// SetMap replaces a partition's map field, or with nil deletes it. It reports whether that
// is a change. If the field cannot be stored, [Encoder.Take] fails for as long as it is there.
func (e *Encoder) SetMap(partition string, entries map[string]string) bool {
	key := fieldKey{kind: mapField, partition: partition}
	if entries == nil {
		return e.remove(key)
	}
	j := e.beginField(partition)
	j.Texts(entries)
	return e.endField(key, j)
}

// SetList is [Encoder.SetMap] for a list field. The list must not be changed afterwards.
func (e *Encoder) SetList(partition string, list []string) bool {
	key := fieldKey{kind: listField, partition: partition}
	if list == nil {
		delete(e.lists, partition)
		return e.remove(key)
	}
	e.lists[partition] = list
	j := e.beginField(partition)
	j.List(list, e.listBound)
	return e.endField(key, j)
}

func (e *Encoder) beginField(partition string) core.JSON {
	j := core.JSON{Out: e.scratch[:0]}
	j.Raw(",")
	j.Name(partition)
	return j
}

func (e *Encoder) endField(key fieldKey, j core.JSON) bool {
	e.scratch = j.Out
	delete(e.faults, key)
	if j.Err != nil {
		e.faults[key] = j.Err
		e.head.dirty = true
	}
	return e.set(key, j.Out)
}

func (e *Encoder) set(key fieldKey, json []byte) bool {
	return e.edit(key, func(fields *members) bool { return fields.set(key.partition, json, e.pieceSize) })
}

func (e *Encoder) remove(key fieldKey) bool {
	delete(e.faults, key)
	return e.edit(key, func(fields *members) bool { return fields.remove(key.partition) })
}

// edit applies change to the fields among which one belongs, and takes note of the result.
func (e *Encoder) edit(key fieldKey, change func(*members) bool) bool {
	n, bucket := e.nodeOf(key.partition)
	fields := &n.fields[key.kind]
	before := *fields
	if !change(fields) {
		return false
	}
	e.size += fields.size - before.size
	if key.kind == mapField {
		e.count += fields.count - before.count
	}
	// The head is rewritten with each bucket, for readers that watch only it.
	e.head.dirty = true
	if bucket != "" {
		e.buckets[bucket] = n
		e.dirty[bucket] = n
	}
	return true
}

// nodeOf returns the node that a partition belongs in, and its name if it is a bucket.
// That may be a new one, which the encoder does not have yet.
func (e *Encoder) nodeOf(partition string) (n *node, bucket string) {
	if e.bucketSize == 0 {
		return &e.head, ""
	}
	bucket, err := Bucket(partition, e.bucketSize)
	if err != nil {
		return &e.head, ""
	}
	if n := e.buckets[bucket]; n != nil {
		return n, bucket
	}
	return new(node), bucket
}

// redistribute moves the fields to where they belong with another size of bucket.
func (e *Encoder) redistribute(bucketSize int) {
	taken := [][2]members{e.head.takeFields()}
	for _, bucket := range e.buckets {
		taken = append(taken, bucket.takeFields())
	}
	e.bucketSize = bucketSize
	e.count = 0
	e.size = 0
	for _, fields := range taken {
		for kind := range fields {
			for member := range fields[kind].all() {
				e.set(fieldKey{kind: fieldKind(kind), partition: member.name}, []byte(member.json))
			}
		}
	}
}

func (e *Encoder) markAllDirty() {
	e.head.dirty = true
	maps.Copy(e.dirty, e.buckets)
}

func (n *node) takeFields() [2]members {
	fields := n.fields
	n.fields = [2]members{}
	return fields
}

func (n *node) empty() bool { return n.fields[mapField].count == 0 && n.fields[listField].count == 0 }
