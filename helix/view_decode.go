package helix

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"
)

// ParseView reads the data of a view's znode. It does not follow buckets.
func ParseView(data []byte) (*View, error) {
	view, _, err := parseView(data)
	return view, err
}

// NewView returns the view that a record holds. It shares nothing with r.
func NewView(r *Record) *View {
	b := newViewBuilder()
	defer viewBuilders.Put(b)
	for _, partition := range sortedKeys(r.Maps) {
		for instance, state := range r.Maps[partition] {
			b.replicas = append(b.replicas, unique.Make(Replica{Instance: instance, State: state}))
		}
		b.names = append(b.names, partition...)
		b.endPartition()
	}
	return b.view(r.ID, cloneFields(r.Simple))
}

// cloneFields is maps.Clone that never returns nil.
func cloneFields(fields map[string]string) map[string]string {
	clone := make(map[string]string, len(fields))
	maps.Copy(clone, fields)
	return clone
}

// parseView also returns the rest of the record, which has no map fields.
func parseView(data []byte) (*View, *Record, error) {
	b := newViewBuilder()
	defer viewBuilders.Put(b)
	r, err := parse(data, func(d *decoder, _ *Record) { b.read(d) })
	if err != nil {
		return nil, nil, err
	}
	return b.view(r.ID, r.Simple), r, nil
}

// A viewBuilder collects partitions in any order, in arrays like those of a [View].
// What follows the last bound in names and replicas is the partition being added.
// Builders are reused, since their arrays grow to many megabytes.
type viewBuilder struct {
	bounds   []bound
	names    []byte
	replicas []unique.Handle[Replica]
}

var viewBuilders = sync.Pool{New: func() any { return new(viewBuilder) }}

func newViewBuilder() *viewBuilder {
	b := viewBuilders.Get().(*viewBuilder)
	b.bounds = append(b.bounds[:0], bound{})
	b.names = b.names[:0]
	b.replicas = b.replicas[:0]
	return b
}

// read adds the partitions in a record's map fields.
func (b *viewBuilder) read(d *decoder) {
	d.members(func(partition []byte) {
		b.names = append(b.names, partition...)
		d.members(func(instance []byte) {
			if state, ok := d.scalar(); ok {
				b.replicas = append(b.replicas, d.replicas.intern(instance, state))
			}
		})
		b.endPartition()
	})
}

// endPartition sorts the replicas of the partition being added, and closes it.
func (b *viewBuilder) endPartition() {
	first := int(b.bounds[len(b.bounds)-1].replica)
	own := sortKeepingLast(b.replicas[first:], func(a, b unique.Handle[Replica]) int {
		return strings.Compare(a.Value().Instance, b.Value().Instance)
	})
	b.replicas = b.replicas[:first+len(own)]
	b.bounds = append(b.bounds, bound{name: uint32(len(b.names)), replica: uint32(len(b.replicas))})
}

// view returns the partitions sorted, in arrays of their own with no room to spare.
func (b *viewBuilder) view(resource string, fields map[string]string) *View {
	unsorted := &View{bounds: b.bounds, names: string(b.names), replicas: b.replicas}
	order := make([]int, unsorted.Len())
	for i := range order {
		order[i] = i
	}
	order = sortKeepingLast(order, func(i, j int) int { return strings.Compare(unsorted.name(i), unsorted.name(j)) })

	v := &View{
		bounds:   make([]bound, 1, len(order)+1),
		replicas: make([]unique.Handle[Replica], 0, len(b.replicas)),
		resource: resource,
		fields:   fields,
	}
	names := b.names[:0] // Unsorted has its own copy.
	for _, i := range order {
		name, replicas := unsorted.At(i)
		names = append(names, name...)
		v.replicas = append(v.replicas, replicas.list...)
		v.bounds = append(v.bounds, bound{name: uint32(len(names)), replica: uint32(len(v.replicas))})
	}
	v.names = string(names)
	v.buildIndex()
	return v
}

// sortKeepingLast sorts in place and keeps the last of equal items, as Java
// does with a repeated JSON member. Most records are stored in order.
func sortKeepingLast[T any](items []T, compare func(a, b T) int) []T {
	for i := 1; i < len(items); i++ {
		if compare(items[i-1], items[i]) >= 0 {
			// CompactFunc keeps the first of equal items, so they are turned round.
			slices.Reverse(items)
			slices.SortStableFunc(items, compare)
			return slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })
		}
	}
	return items
}

// A replicaCache remembers recently interned replicas, since unique.Make is the
// dearest step of reading a view. A replica's hash picks one of its sets, each of
// which holds the four newest replicas that fell into it, newest first.
type replicaCache [8192][4]unique.Handle[Replica]

func (c *replicaCache) intern(instance, state []byte) unique.Handle[Replica] {
	// An instance has few states, which their lengths tell apart well enough.
	hash := maphash.Bytes(hashSeed, instance) + uint64(len(state))
	set := &c[hash%uint64(len(c))]
	for _, handle := range set {
		if handle == (unique.Handle[Replica]{}) {
			break
		}
		if known := handle.Value(); known.Instance == string(instance) && known.State == string(state) {
			return handle
		}
	}
	copy(set[1:], set[:])
	set[0] = unique.Make(Replica{Instance: string(instance), State: string(state)})
	return set[0]
}
