package helix

import (
	"iter"
	"maps"
	"slices"
	"unique"

	"github.com/strand/strand/internal/pieces"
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
	// A router holds millions of replicas, so each is one interned word.
	partitions pieces.Table[unique.Handle[Replica]]
	resource   string
	fields     map[string]string
}

var emptyView View

func (v *View) orEmpty() *View {
	if v == nil {
		return &emptyView
	}
	return v
}

// Resource returns the record's id.
func (v *View) Resource() string { return v.orEmpty().resource }

// Field returns a simple field, or "" if it is absent.
func (v *View) Field(name string) string { return v.orEmpty().fields[name] }

// Fields returns a copy of the simple fields.
func (v *View) Fields() map[string]string { return cloneFields(v.orEmpty().fields) }

// Len returns the number of partitions.
func (v *View) Len() int { return v.orEmpty().partitions.Len() }

// At returns the name and the replicas of partition i. The name shares memory
// with its neighbours: clone it to keep it longer than the view.
func (v *View) At(i int) (string, Replicas) {
	name, list := v.partitions.At(i)
	return name, Replicas{list: list}
}

// Replicas returns a partition's replicas, which are none if it is unknown.
func (v *View) Replicas(partition string) Replicas {
	list, _ := v.orEmpty().partitions.Get(partition)
	return Replicas{list: list}
}

// Has reports whether the view has a partition, even with no replica.
func (v *View) Has(partition string) bool {
	_, ok := v.orEmpty().partitions.Get(partition)
	return ok
}

// All yields each partition with its replicas.
func (v *View) All() iter.Seq2[string, Replicas] {
	return func(yield func(string, Replicas) bool) {
		for name, list := range v.orEmpty().partitions.All() {
			if !yield(name, Replicas{list: list}) {
				return
			}
		}
	}
}

// Changes yields, in order, the partitions that were added or removed since another view, or
// whose replicas differ. Either view may be nil. It is exact for any two views, and costs about
// what changed if one descends from the other, as in a spectator's snapshots.
func (v *View) Changes(since *View) iter.Seq[string] {
	return slices.Values(v.orEmpty().partitions.Changes(&since.orEmpty().partitions))
}

// SameFields reports whether two views have the same id and simple fields.
func (v *View) SameFields(other *View) bool {
	return v.Resource() == other.Resource() && maps.Equal(v.orEmpty().fields, other.orEmpty().fields)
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
