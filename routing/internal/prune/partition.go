package prune

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
)

// A columnIndex finds segments by one column's value. Each segment's own
// metadata says how it was partitioned, which the table's config may have
// changed since.
type columnIndex struct {
	name string
	// unknown has the segments whose metadata says nothing of the column.
	unknown []int32
	schemes map[pinot.Partitioning]*scheme
}

// A scheme is the segments that were partitioned in one way.
type scheme struct {
	byPartition map[int][]int32
}

// next returns the index after a change, whose fresh segments are given.
func (c *columnIndex) next(change delta.Change, fresh []Segment) *columnIndex {
	var unknown []int32
	added := map[pinot.Partitioning]map[int][]int32{}
	for partitioning := range c.schemes {
		added[partitioning] = map[int][]int32{}
	}
	for _, s := range fresh {
		held, ok := PartitionsOf(s.Segment, c.name)
		if !ok {
			unknown = append(unknown, s.ID)
			continue
		}
		byPartition := added[held.Partitioning]
		if byPartition == nil {
			byPartition = map[int][]int32{}
			added[held.Partitioning] = byPartition
		}
		for _, partition := range slices.Compact(slices.Clone(held.IDs)) {
			byPartition[partition] = append(byPartition[partition], s.ID)
		}
	}

	next := &columnIndex{name: c.name, schemes: map[pinot.Partitioning]*scheme{}}
	next.unknown = change.Apply(c.unknown, unknown)
	for partitioning, byPartition := range added {
		var old map[int][]int32
		if s := c.schemes[partitioning]; s != nil {
			old = s.byPartition
		}
		// A scheme that no segment has any more must go, since it can refuse a value.
		if byPartition = delta.Regroup(change, old, byPartition); len(byPartition) > 0 {
			next.schemes[partitioning] = &scheme{byPartition: byPartition}
		}
	}
	return next
}

// PartitionsOf returns the partitions of a column that a segment is known to hold.
func PartitionsOf(segment *pinot.Segment, column string) (pinot.SegmentPartitions, bool) {
	for _, held := range segment.Partitions {
		if held.Column == column && len(held.IDs) > 0 {
			return held, true
		}
	}
	return pinot.SegmentPartitions{}, false
}

// A bucket is the segments of one partition of one scheme. Without a scheme it
// is those that the column says nothing of.
type bucket struct {
	column    *columnIndex
	scheme    *scheme
	partition int
	whole     bool // The scheme's function is unsupported.
}

func (b bucket) segments() []int32 {
	switch {
	case b.scheme == nil:
		return b.column.unknown
	case b.whole:
		return union(slices.Collect(maps.Values(b.scheme.byPartition)))
	}
	return b.scheme.byPartition[b.partition]
}

// A partitionReader turns a filter into the segments that it can match.
type partitionReader struct {
	columns    []*columnIndex
	sameColumn func(a, b string) bool
}

// segments reports false if the filter rules out no segment.
func (p partitionReader) segments(f *Filter) (ids []int32, narrowed bool, err error) {
	if f.Op == And {
		return p.intersection(f.Children)
	}
	found := alternatives{buckets: map[bucket]bool{}}
	narrowed, err = p.gather(f, &found)
	if !narrowed {
		return nil, false, err
	}
	for b := range found.buckets {
		found.sets = append(found.sets, b.segments())
	}
	return union(found.sets), true, nil
}

// intersection passes over the filters that rule out nothing.
func (p partitionReader) intersection(filters []Filter) (ids []int32, narrowed bool, err error) {
	for i := range filters {
		own, narrows, err := p.segments(&filters[i])
		switch {
		case err != nil:
			return nil, false, err
		case narrows && narrowed:
			ids = Intersect(ids, own)
		case narrows:
			ids = own
			narrowed = true
		}
	}
	return ids, narrowed, nil
}

// alternatives are the segments of an OR. Its values often fall into the same
// partition, so they are gathered as buckets, each of which counts once.
type alternatives struct {
	buckets map[bucket]bool
	sets    [][]int32 // Those of the ANDs within it.
}

// gather adds what a filter can match. It reports false if that is any segment,
// and with an error.
func (p partitionReader) gather(f *Filter, into *alternatives) (narrowed bool, err error) {
	switch f.Op {
	case Or:
		for i := range f.Children {
			if narrows, err := p.gather(&f.Children[i], into); !narrows {
				return false, err
			}
		}
		return true, nil
	case And:
		ids, narrows, err := p.intersection(f.Children)
		into.sets = append(into.sets, ids)
		if len(into.sets) > fanOut {
			into.sets = [][]int32{union(into.sets)} // Bounds the memory of a wide filter.
		}
		return narrows, err
	case In:
		for _, c := range p.columns {
			if p.sameColumn(c.name, f.Column) {
				err := c.gather(f.Values, into.buckets)
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (c *columnIndex) gather(values []string, buckets map[bucket]bool) error {
	buckets[bucket{column: c}] = true
	for partitioning, s := range c.schemes {
		for _, value := range values {
			partition, err := partitioning.Partition(value)
			unsupported := errors.Is(err, errors.ErrUnsupported)
			if err != nil && !unsupported {
				return fmt.Errorf("column %s: %w", c.name, err)
			}
			buckets[bucket{column: c, scheme: s, partition: partition, whole: unsupported}] = true
		}
	}
	return nil
}
