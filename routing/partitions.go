package routing

import (
	"maps"
	"slices"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
	"github.com/strand/strand/routing/internal/prune"
)

// PartitionInfo says where the partitions of a table's one partition column lie.
type PartitionInfo struct {
	Column       string
	Partitioning pinot.Partitioning
	// Partitions has those that have any segment, sorted.
	Partitions []Partition
	// Invalid has the segments that do not hold exactly one of the partitions, or that
	// were partitioned in another way than the table is now.
	Invalid Segments
}

// A Partition is the segments that hold one partition of a column.
type Partition struct {
	ID       int
	Segments Segments
	// Deferred has the new segments that are left out, because not all of Servers
	// have loaded them.
	Deferred Segments
	// Servers each have all of Segments.
	Servers Servers
}

// A partitionIndex has a table's online segments by the partition of its one partition
// column. It is immutable. Its methods return nil for a nil index.
type partitionIndex struct {
	column       string
	partitioning pinot.Partitioning
	segments     map[int][]int32
	invalid      []int32
}

// newPartitionIndex returns an empty one, or nil unless a table is partitioned by exactly one column.
func newPartitionIndex(config *pinot.TableConfig) *partitionIndex {
	if len(config.Partitioning) != 1 {
		return nil
	}
	x := &partitionIndex{}
	for column, partitioning := range config.Partitioning {
		x.column = column
		x.partitioning = partitioning
	}
	return x
}

// next returns the index after a change, whose fresh segments are given.
func (x *partitionIndex) next(change delta.Change, fresh []prune.Segment) *partitionIndex {
	if x == nil {
		return nil
	}
	added := map[int][]int32{}
	var invalid []int32
	for _, s := range fresh {
		if partition, ok := x.partitionOf(s.Segment); ok {
			added[partition] = append(added[partition], s.ID)
		} else {
			invalid = append(invalid, s.ID)
		}
	}
	next := *x
	next.segments = delta.Regroup(change, x.segments, added)
	next.invalid = change.Apply(x.invalid, invalid)
	return &next
}

// locate finds the servers of each partition, in a table that has its servers.
func (x *partitionIndex) locate(t *table) *PartitionInfo {
	if x == nil {
		return nil
	}
	info := &PartitionInfo{Column: x.column, Partitioning: x.partitioning, Invalid: t.segments(x.invalid)}
	for _, partition := range slices.Sorted(maps.Keys(x.segments)) {
		ids, deferred, servers := t.replicas.Together(x.segments[partition])
		info.Partitions = append(info.Partitions, Partition{
			ID:       partition,
			Segments: t.segments(ids),
			Deferred: t.segments(deferred),
			Servers:  Servers{table: t, candidates: servers},
		})
	}
	return info
}

// partitionOf returns the one partition of the table's that a segment holds.
func (x *partitionIndex) partitionOf(segment *pinot.Segment) (int, bool) {
	held, ok := prune.PartitionsOf(segment, x.column)
	if !ok || len(held.IDs) != 1 {
		return 0, false
	}
	own, table := held.Partitioning, x.partitioning
	if own != table { // Most are equal, and this runs for every segment of a first build.
		if own.Count != table.Count || !own.SameFunction(table) {
			return 0, false
		}
	}
	partition := held.IDs[0]
	return partition, partition >= 0 && partition < table.Count
}
