package pinot

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// InstancePartitions lists a table's servers by partition, then by replica group.
type InstancePartitions [][][]string

// ParseInstancePartitions reads a table's instance partitions. Every partition
// must have every replica group.
func ParseInstancePartitions(r *helix.Record) (InstancePartitions, error) {
	var partitions, groups int
	for field := range r.Lists {
		before, after, _ := strings.Cut(field, "_")
		partition, partitionErr := strconv.ParseUint(before, 10, 30)
		group, groupErr := strconv.ParseUint(after, 10, 30)
		if partitionErr != nil || groupErr != nil {
			return nil, badField(field, errors.New("is not named PARTITION_GROUP"))
		}
		partitions = max(partitions, int(partition)+1)
		groups = max(groups, int(group)+1)
	}
	var all InstancePartitions
	for partition := range partitions {
		var row [][]string
		for group := range groups {
			instances, ok := r.Lists[groupField(partition, group)]
			if !ok {
				return nil, badField(groupField(partition, group), errors.New("missing"))
			}
			row = append(row, slices.Clone(instances))
		}
		all = append(all, row)
	}
	return all, nil
}

func groupField(partition, group int) string { return fmt.Sprintf("%d_%d", partition, group) }

// Apply writes the instance partitions into a record, in place of any others.
func (p InstancePartitions) Apply(r *helix.Record) error {
	clear(r.Lists)
	for partition, groups := range p {
		if len(groups) != len(p[0]) {
			return fmt.Errorf("%w: partition %d has %d replica groups, and partition 0 has %d",
				helix.ErrInvalid, partition, len(groups), len(p[0]))
		}
		for group, instances := range groups {
			r.Lists[groupField(partition, group)] = slices.Clone(instances)
		}
	}
	return nil
}
