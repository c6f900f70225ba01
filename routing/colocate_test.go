package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// partitionedBy writes a table whose one segment holds partition 0 of "app".
func (f *fixture) partitionedBy(table string, configured, stored pinot.Partitioning) {
	held := pinot.SegmentPartitions{Column: "app", Partitioning: stored, IDs: []int{0}}
	f.segment(table, pinot.Segment{Name: "s0", Partitions: []pinot.SegmentPartitions{held}})
	config := pinot.TableConfig{Name: table, Partitioning: map[string]pinot.Partitioning{"app": configured}}
	f.table(config, placement{"s0": "a"})
}

func TestColocatedTablesAndSegmentsMustHashAlike(t *testing.T) {
	type by = pinot.Partitioning
	f := newFixture(t, "a")
	r := f.router()
	scans := []routing.Scan{{Table: "left", PartitionKey: "app"}, {Table: "right", PartitionKey: "app"}}
	join := func(function string) error {
		_, err := r.stages(routing.StageRequest{
			Scans:             scans,
			PartitionFunction: function,
		})
		return err
	}
	const bounded = "BoundedColumnValue"
	for name, c := range map[string]struct {
		left, right by
		alike       bool
	}{
		"seed":       {left: by{Function: "Murmur3"}, right: by{Function: "Murmur3", Seed: 9001}},
		"variant":    {left: by{Function: "FNV"}, right: by{Function: "FNV", Variant: "fnv1_64"}},
		"normalizer": {left: by{Function: "Murmur"}, right: by{Function: "Murmur", Normalizer: "ABS"}},
		"raw bytes":  {left: by{Function: "Murmur"}, right: by{Function: "Murmur", RawBytes: true}},
		"values": {
			left:  by{Function: bounded, Values: "a|b", Delimiter: "|"},
			right: by{Function: bounded, Values: "b|a", Delimiter: "|"},
		},
		"defaults spelled out": {
			left:  by{Function: "Murmur3"},
			right: by{Function: "murmur3", Variant: "x86_32", Normalizer: "mask"},
			alike: true,
		},
		"an option that is not read": {
			left:  by{Function: "Murmur"},
			right: by{Function: "Murmur2", Seed: 7},
			alike: true,
		},
	} {
		c.left.Count, c.right.Count = 4, 4
		f.partitionedBy("left_OFFLINE", c.left, c.left)
		f.partitionedBy("right_OFFLINE", c.right, c.right)
		betweenTables := join(c.left.Function)
		f.partitionedBy("right_OFFLINE", c.left, c.right)
		withinATable := join(c.left.Function)
		if c.alike {
			assert.NoError(t, betweenTables, name)
			assert.NoError(t, withinATable, name)
		} else {
			assert.ErrorIs(t, betweenTables, helix.ErrInvalid, name)
			assert.ErrorIs(t, withinATable, helix.ErrBadRecord, name)
		}
	}
}
