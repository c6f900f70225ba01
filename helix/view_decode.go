package helix

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unique"
)

func parseView(data []byte) (*View, *Record, error) {
	b := viewBuilders.Get().(*viewBuilder)
	defer viewBuilders.Put(b)
	*b = viewBuilder{bounds: append(b.bounds[:0], bound{}), names: b.names[:0], replicas: b.replicas[:0]}
	r, err := parse(data, func(d *decoder, _ *Record) { b.read(d) })
	if err != nil {
		return nil, nil, err
	}
	view := b.view()
	view.buildIndex()
	view.resource, view.fields = r.ID, r.Simple
	return view, r, nil
}

// A viewBuilder collects partitions in the order in which they are stored.
type viewBuilder struct {
	bounds   []bound
	names    []byte
	replicas []unique.Handle[Replica]
}

var viewBuilders = sync.Pool{New: func() any { return new(viewBuilder) }}

func (b *viewBuilder) read(d *decoder) {
	d.members(func(partition []byte) {
		b.names = append(b.names, partition...)
		first := len(b.replicas)
		d.members(func(instance []byte) {
			if state, ok := d.scalar(); ok {
				b.replicas = append(b.replicas, d.replicas.intern(instance, state))
			}
		})
		own := sortKeepingLast(b.replicas[first:], func(a, b unique.Handle[Replica]) int {
			return strings.Compare(a.Value().Instance, b.Value().Instance)
		})
		b.replicas = b.replicas[:first+len(own)]
		b.endPartition()
	})
}

func (b *viewBuilder) endPartition() {
	b.bounds = append(b.bounds, bound{name: uint32(len(b.names)), replica: uint32(len(b.replicas))})
}

// view returns what was read, sorted, in arrays with no room to spare.
func (b *viewBuilder) view() *View {
	stored := &View{bounds: b.bounds, names: string(b.names), replicas: b.replicas}
	order := make([]int, stored.Len())
	for i := range order {
		order[i] = i
	}
	order = sortKeepingLast(order, func(i, j int) int { return strings.Compare(stored.name(i), stored.name(j)) })

	sorted := viewBuilder{
		bounds:   make([]bound, 1, len(order)+1),
		names:    b.names[:0],
		replicas: make([]unique.Handle[Replica], 0, len(b.replicas)),
	}
	for _, i := range order {
		name, replicas := stored.At(i)
		sorted.names = append(sorted.names, name...)
		sorted.replicas = append(sorted.replicas, replicas.list...)
		sorted.endPartition()
	}
	return &View{bounds: sorted.bounds, names: string(sorted.names), replicas: sorted.replicas}
}

// sortKeepingLast sorts in place and keeps the last of equal items, as Java
// does with a repeated JSON member. Most records are stored in order.
func sortKeepingLast[T any](items []T, compare func(a, b T) int) []T {
	for i := 1; i < len(items); i++ {
		if compare(items[i-1], items[i]) >= 0 {
			slices.Reverse(items)
			slices.SortStableFunc(items, compare)
			return slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })
		}
	}
	return items
}

// A replicaCache remembers recently interned replicas, since unique.Make is the
// dearest step of reading a view.
type replicaCache [8192][4]unique.Handle[Replica]

func (c *replicaCache) intern(instance, state []byte) unique.Handle[Replica] {
	ways := &c[(maphash.Bytes(hashSeed, instance)+uint64(len(state)))%uint64(len(c))]
	for _, handle := range ways {
		if handle == (unique.Handle[Replica]{}) {
			break
		}
		if known := handle.Value(); known.Instance == string(instance) && known.State == string(state) {
			return handle
		}
	}
	copy(ways[1:], ways[:])
	ways[0] = unique.Make(Replica{Instance: string(instance), State: string(state)})
	return ways[0]
}
