package helix

import (
	"hash/maphash"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"unique"
)

// A Replica is one instance's copy of a partition.
type Replica struct {
	Instance string
	State    string
}

// Replicas is an immutable list of a partition's replicas, sorted by instance.
type Replicas struct {
	list []unique.Handle[Replica]
}

// Len returns the number of replicas.
func (r Replicas) Len() int { return len(r.list) }

// At returns replica i.
func (r Replicas) At(i int) Replica { return r.list[i].Value() }

// All yields each instance with its state.
func (r Replicas) All() iter.Seq2[string, string] {
	return func(yield func(instance, state string) bool) {
		for _, handle := range r.list {
			if replica := handle.Value(); !yield(replica.Instance, replica.State) {
				return
			}
		}
	}
}

// State returns the state of an instance's replica, or "" if it has none.
func (r Replicas) State(instance string) string {
	for holder, state := range r.All() {
		if holder == instance {
			return state
		}
	}
	return ""
}

// Equal reports whether two lists hold the same replicas. It compares no text.
func (r Replicas) Equal(other Replicas) bool { return slices.Equal(r.list, other.list) }

// A View maps a resource's partitions to their replicas: an external view, a
// customized view, or the map of an ideal state. It is immutable, and sorted by
// partition. A nil *View has no partitions and no fields.
type View struct {
	// A router holds millions of replicas, so a view is a few flat arrays.
	// Partition i lies between bounds i and i+1 in names and replicas.
	bounds   []bound
	names    string
	replicas []unique.Handle[Replica]
	// index is a hash table of the partitions, since a binary search misses the
	// processor's cache at every step. A name lies in the slot that the low bits of
	// its hash give, or else in the next free one. A free slot is 0. In any other the
	// low bits are i+1, and the rest are those of the hash, which spares comparing
	// most names.
	index []uint32

	resource string
	fields   map[string]string
}

type bound struct{ name, replica uint32 }

// Resource returns the record's id.
func (v *View) Resource() string {
	if v == nil {
		return ""
	}
	return v.resource
}

// Field returns a simple field, or "" if it is absent.
func (v *View) Field(name string) string {
	if v == nil {
		return ""
	}
	return v.fields[name]
}

// Fields returns a copy of the simple fields.
func (v *View) Fields() map[string]string {
	if v == nil {
		return map[string]string{}
	}
	return maps.Clone(v.fields)
}

// Len returns the number of partitions.
func (v *View) Len() int {
	if v == nil {
		return 0
	}
	return max(len(v.bounds)-1, 0)
}

// At returns the name and the replicas of partition i. The name shares memory
// with all the others: clone it to keep it longer than the view.
func (v *View) At(i int) (string, Replicas) {
	return v.name(i), Replicas{list: v.replicas[v.bounds[i].replica:v.bounds[i+1].replica]}
}

func (v *View) name(i int) string { return v.names[v.bounds[i].name:v.bounds[i+1].name] }

// Replicas returns a partition's replicas, which are none if it is unknown.
func (v *View) Replicas(partition string) Replicas {
	if v.Len() == 0 {
		return Replicas{}
	}
	hash := hashName(partition)
	mask := uint32(len(v.index) - 1)
	for slot := hash & mask; v.index[slot] != 0; slot = (slot + 1) & mask {
		entry := v.index[slot]
		if entry&^mask != hash&^mask {
			continue
		}
		if name, replicas := v.At(int(entry&mask) - 1); name == partition {
			return replicas
		}
	}
	return Replicas{}
}

var hashSeed = maphash.MakeSeed()

func hashName(partition string) uint32 { return uint32(maphash.String(hashSeed, partition)) }

// buildIndex makes the table a power of two in size, and at most four fifths full.
// So i+1 fits in the bits of the mask, and every search ends at a free slot.
func (v *View) buildIndex() {
	v.index = make([]uint32, 1<<bits.Len(uint(v.Len()+v.Len()/4)))
	mask := uint32(len(v.index) - 1)
	for i := range v.Len() {
		hash := hashName(v.name(i))
		slot := hash & mask
		for v.index[slot] != 0 {
			slot = (slot + 1) & mask
		}
		v.index[slot] = hash&^mask | uint32(i+1)
	}
}

// All yields each partition with its replicas.
func (v *View) All() iter.Seq2[string, Replicas] {
	return func(yield func(string, Replicas) bool) {
		for i := range v.Len() {
			if !yield(v.At(i)) {
				return
			}
		}
	}
}

// Record returns the view's simple and map fields as a new record.
func (v *View) Record() *Record {
	r := NewRecord(v.Resource())
	r.Simple = v.Fields()
	for partition, replicas := range v.All() {
		r.Maps[partition] = maps.Collect(replicas.All())
	}
	return r
}
