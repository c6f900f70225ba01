package rules

import (
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// handedOffFormat is each value of [field.HandedOff].
const handedOffFormat = "1"

// DisableToHandOff disables partitions on an instance, which is the one way to have Java's
// controller move their top states, and notes them for [UndoHandOff]. It passes over those
// that an operator has disabled, and any whose name the config cannot hold.
func DisableToHandOff(resource string, partitions ...string) instanceconfig.Edit {
	return func(r *helix.Record) error {
		before := instanceconfig.Parse(r.Clone())
		ours := slices.DeleteFunc(slices.Clone(partitions), func(partition string) bool {
			inOlderList := slices.Contains(r.Lists[field.DisabledPartitions], partition)
			return inOlderList || before.PartitionDisabled(resource, partition) || strings.Contains(partition, ",")
		})
		if err := instanceconfig.DisablePartitions(resource, ours...)(r); err != nil {
			return err
		}
		for _, partition := range ours {
			r.SetEntry(field.HandedOff, field.HandedOffKey(resource, partition), handedOffFormat)
		}
		return nil
	}
}

// UndoHandOff is the edit that enables what [DisableToHandOff] has disabled. It leaves
// notes of an unknown format, and their partitions, as they are.
func UndoHandOff(r *helix.Record) error {
	byResource := map[string][]string{}
	for key, format := range r.Maps[field.HandedOff] {
		if format == handedOffFormat {
			resource, partition, _ := strings.Cut(key, "/")
			byResource[resource] = append(byResource[resource], partition)
			delete(r.Maps[field.HandedOff], key)
		}
	}
	for resource, partitions := range byResource {
		if err := instanceconfig.EnablePartitions(resource, partitions...)(r); err != nil {
			return err
		}
	}
	if len(r.Maps[field.HandedOff]) == 0 {
		delete(r.Maps, field.HandedOff)
	}
	if len(byResource) > 0 && len(r.Maps[field.DisabledPartitions]) == 0 {
		delete(r.Maps, field.DisabledPartitions)
	}
	return nil
}

// MaySucceed reports whether a live instance would be given a partition's top state by
// one that is [Yielding], provided that its replica is ready for that.
func MaySucceed(config *instanceconfig.Config, live *helix.LiveInstance, resource, partition string) bool {
	if !MayLead(config) || Disabled(config, resource, partition) || Frozen(live) {
		return false
	}
	return ReluctanceOf(config, live) < Yielding
}

// Follows reports whether a replica is loaded, and one transition from the top state.
func (m Model) Follows(state string) bool {
	top := m.Top().Name
	return state != top && state != m.Initial() && state != helix.Error && m.Next(state, top) == top
}
