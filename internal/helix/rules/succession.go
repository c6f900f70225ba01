package rules

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// inherited are the fields of an instance config that belong to its place in the cluster,
// and not to its host. They pass to the new instance as a swap is completed.
var inherited = []string{
	field.Enabled, field.EnabledTime, field.DisabledReason, field.DisabledType, field.DisabledPartitions,
	field.Operations, field.Operation, field.OperationMirror, field.Tags, field.DelayEnabled,
	field.InstanceWeight, "MAX_CONCURRENT_TASK", "TARGET_TASK_THREAD_POOL_SIZE",
}

// Succeed is the edit by which a mirror takes the place of the instance that it replaces.
func Succeed(old *helix.Record) instanceconfig.Edit {
	return func(mirror *helix.Record) error {
		old := old.Clone()
		// What the old instance disabled only to leave must not stay disabled on the new one.
		if err := UndoHandOff(old); err != nil {
			return err
		}
		inherit(mirror.Simple, old.Simple)
		inherit(mirror.Lists, old.Lists)
		inherit(mirror.Maps, old.Maps)
		// A capacity is the host's, so the old one's stands in only where the new one states none.
		for key, capacity := range old.Maps[field.Capacity] {
			if _, stated := mirror.Maps[field.Capacity][key]; !stated {
				mirror.SetEntry(field.Capacity, key, capacity)
			}
		}
		return nil
	}
}

func inherit[V any](heir, old map[string]V) {
	maps.DeleteFunc(heir, func(name string, _ V) bool { return slices.Contains(inherited, name) })
	for name, value := range old {
		if slices.Contains(inherited, name) {
			heir[name] = value
		}
	}
}

// CanReplace reports whether a mirror's replica is ready to replace that of the old
// instance, given the states of the two. For a leader, a follower is ready.
func (m Model) CanReplace(mirror, old string) bool {
	switch {
	case mirror == old || old == helix.Error || old == m.Initial():
		return true
	case old == m.Top().Name && m.Leaders() > 0:
		return mirror != "" && m.Follows(mirror)
	default:
		return false
	}
}

// Named returns the instances that a user has chosen to hold a partition, in a SEMI_AUTO
// list, a pinned list or a CUSTOMIZED map. No controller puts a successor there for them.
func (r Resource) Named(ideal *helix.IdealState, partition string) (instances []string) {
	switch r.Mode {
	case helix.SemiAuto:
		return ideal.Preference(partition)
	case helix.Customized:
		for instance, state := range ideal.View().Replicas(partition).All() {
			if state != helix.Dropped {
				instances = append(instances, instance)
			}
		}
		return instances
	default:
		return r.PinnedList(partition)
	}
}
