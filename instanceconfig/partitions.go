package instanceconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// PartitionDisabled reports whether a partition is disabled on the instance.
func (c *Config) PartitionDisabled(resource, partition string) bool {
	disabled := c.record.Maps[field.DisabledPartitions]
	if _, all := disabled[field.AllResources]; all {
		return true
	}
	joined, ok := disabled[resource]
	if !ok {
		return false // Java's controller then ignores the older list too.
	}
	for name := range strings.SplitSeq(joined, ",") {
		if name == partition {
			return true
		}
	}
	return slices.Contains(c.record.Lists[field.DisabledPartitions], partition)
}

// DisabledPartitions returns each resource's disabled partitions, sorted. The key
// ALL_RESOURCES stands for everything on the instance.
func (c *Config) DisabledPartitions() map[string][]string {
	disabled := map[string][]string{}
	for resource, joined := range c.record.Maps[field.DisabledPartitions] {
		older := c.record.Lists[field.DisabledPartitions]
		disabled[resource] = sortedSet(append(splitPartitions(joined), older...))
	}
	return disabled
}

// DisablePartitions holds partitions in their initial state on the instance.
func DisablePartitions(resource string, partitions ...string) Edit {
	return func(r *helix.Record) error {
		for _, partition := range partitions {
			if partition == "" || strings.Contains(partition, ",") {
				return fmt.Errorf("%w: partition %q is empty or holds a comma", helix.ErrInvalid, partition)
			}
		}
		for _, partition := range partitions {
			// One that a leaving participant has disabled is no longer its to enable.
			delete(r.Maps[field.HandedOff], field.HandedOffKey(resource, partition))
		}
		storePartitions(r, resource, append(storedPartitions(r, resource), partitions...))
		return nil
	}
}

// EnablePartitions undoes [DisablePartitions].
func EnablePartitions(resource string, partitions ...string) Edit {
	enabled := func(partition string) bool { return slices.Contains(partitions, partition) }
	return func(r *helix.Record) error {
		if older, ok := r.Lists[field.DisabledPartitions]; ok {
			r.Lists[field.DisabledPartitions] = slices.DeleteFunc(older, enabled)
		}
		storePartitions(r, resource, slices.DeleteFunc(storedPartitions(r, resource), enabled))
		return nil
	}
}

func storedPartitions(r *helix.Record, resource string) []string {
	return splitPartitions(r.Maps[field.DisabledPartitions][resource])
}

func storePartitions(r *helix.Record, resource string, partitions []string) {
	if len(partitions) == 0 {
		delete(r.Maps[field.DisabledPartitions], resource)
		return
	}
	r.SetEntry(field.DisabledPartitions, resource, strings.Join(sortedSet(partitions), ","))
}

func splitPartitions(joined string) []string {
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' })
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
