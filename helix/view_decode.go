package helix

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/pieces"
	"github.com/strand/strand/internal/recordjson"
)

var viewFormat = pieces.Format[unique.Handle[Replica]]{PieceLen: pieces.MaxPiece}

// ParseView reads the data of a view's znode. It does not follow buckets. Gzipped data is held
// to the defaults that [WithMaxInflatedSize] describes.
func ParseView(data []byte) (*View, error) { return emptyView.ParseNext(data) }

// ParseNext is [ParseView] for a later version of v, which may be nil. The result is the same,
// but it shares with v the partitions whose text has not changed, and those are not read again.
func (v *View) ParseNext(data []byte) (*View, error) {
	return v.parseNext(data, (*recordjson.Reader).Skip)
}

// parseNext leaves to other the record's members that a view does not keep.
func (v *View) parseNext(data []byte, other func(r *recordjson.Reader, member []byte)) (*View, error) {
	known := replicaCaches.Get().(*replicaCache)
	defer replicaCaches.Put(known)
	next := &View{}
	b := viewFormat.NewBuilder(&v.orEmpty().partitions)
	err := recordjson.ReadKept(data, func(r *recordjson.Reader, member []byte) {
		switch string(member) {
		case recordjson.ID:
			next.resource = readText(r)
		case recordjson.SimpleFields:
			next.fields = readTexts(r)
		case recordjson.MapFields:
			b.Read(r, func(list []unique.Handle[Replica]) []unique.Handle[Replica] {
				return known.appendReplicas(list, r)
			})
		default:
			other(r, member)
		}
	})
	if err != nil {
		return nil, err
	}
	next.partitions = b.Table()
	return next, nil
}

// NewView returns the view that a record holds. It shares nothing with r.
func NewView(r *Record) *View {
	b := viewFormat.NewBuilder(nil)
	var list []unique.Handle[Replica]
	for _, partition := range core.SortedKeys(r.Maps) {
		list = list[:0]
		for instance, state := range r.Maps[partition] {
			list = append(list, unique.Make(Replica{Instance: instance, State: state}))
		}
		slices.SortFunc(list, byInstance)
		b.Add(partition, list)
	}
	return &View{partitions: b.Table(), resource: r.ID, fields: cloneFields(r.Simple)}
}

// WithBuckets returns the whole of a record whose head is v: v with the partitions of its
// buckets, whose memory it shares.
func (v *View) WithBuckets(buckets []*View) *View {
	partitions := join(&viewFormat, v, buckets, func(v *View) *pieces.Table[unique.Handle[Replica]] {
		return &v.orEmpty().partitions
	})
	return &View{partitions: partitions, resource: v.Resource(), fields: v.orEmpty().fields}
}

// join makes one table of those of a head and its buckets.
func join[R any, E comparable](
	format *pieces.Format[E], head R, buckets []R, tableOf func(R) *pieces.Table[E],
) pieces.Table[E] {
	tables := make([]*pieces.Table[E], 0, 1+len(buckets))
	tables = append(tables, tableOf(head))
	for _, bucket := range buckets {
		tables = append(tables, tableOf(bucket))
	}
	return format.Join(tables)
}

// cloneFields is maps.Clone that never returns nil.
func cloneFields(fields map[string]string) map[string]string {
	clone := make(map[string]string, len(fields))
	maps.Copy(clone, fields)
	return clone
}

// appendReplicas reads one partition's map, and appends its replicas in order.
func (c *replicaCache) appendReplicas(list []unique.Handle[Replica], r *recordjson.Reader) []unique.Handle[Replica] {
	first := len(list)
	r.Members(func(instance []byte) {
		if state, ok := r.Scalar(); ok && r.Keep(pieces.ItemSize) {
			list = append(list, c.intern(r, instance, state))
		}
	})
	own := sortKeepingLast(list[first:], byInstance)
	return list[:first+len(own)]
}

func byInstance(a, b unique.Handle[Replica]) int {
	return strings.Compare(a.Value().Instance, b.Value().Instance)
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

// maxCachedReplica bounds the text that a cache keeps alive after its records have gone.
const maxCachedReplica = 512

var (
	replicaCaches = sync.Pool{New: func() any { return new(replicaCache) }}
	hashSeed      = maphash.MakeSeed()
)

func (c *replicaCache) intern(r *recordjson.Reader, instance, state []byte) unique.Handle[Replica] {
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
	size := len(instance) + len(state)
	if !r.Keep(size) {
		return unique.Make(Replica{})
	}
	handle := unique.Make(Replica{Instance: string(instance), State: string(state)})
	if size <= maxCachedReplica {
		copy(set[1:], set[:])
		set[0] = handle
	}
	return handle
}
