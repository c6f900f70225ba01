package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// NewlyPlaced returns the instances that a resource's record names, and that the record before did
// not, each with the first partition that has it. Before may be nil. Only the fields that place
// replicas count: the maps of a CUSTOMIZED ideal state, and else the lists.
func NewlyPlaced(mode helix.Mode, before, after *helix.Record) map[string]string {
	placed := placedIn(mode, after)
	if before != nil {
		// Either field will do, so that a change of mode can keep a placement as it is.
		for _, old := range []helix.Mode{helix.SemiAuto, helix.Customized} {
			for instance := range placedIn(old, before) {
				delete(placed, instance)
			}
		}
	}
	delete(placed, field.AnyLiveInstance)
	return placed
}

func placedIn(mode helix.Mode, r *helix.Record) map[string]string {
	placed := map[string]string{}
	note := func(instance, partition string) {
		if first, found := placed[instance]; !found || partition < first {
			placed[instance] = partition
		}
	}
	if mode == helix.Customized {
		for partition, states := range r.Maps {
			for instance := range states {
				note(instance, partition)
			}
		}
		return placed
	}
	for partition, list := range r.Lists {
		for _, instance := range list {
			note(instance, partition)
		}
	}
	return placed
}

// CheckPlaced refuses a placement, from [NewlyPlaced], on an instance that is not among the known. Where
// instances join by themselves it may be yet to come, so only a slip of the hand is refused.
func (c Cluster) CheckPlaced(kind RecordKind, resource string, placed map[string]string, known []string) error {
	for _, instance := range slices.Sorted(maps.Keys(placed)) {
		if slices.Contains(known, instance) {
			continue
		}
		if nearest, refused := c.refusesUnknown(instance, known); refused {
			return refuse("the cluster has no instance %.80q (a new one has to be added first)", instance).
				suggest(nearest).at(kind, resource, placed[instance])
		}
	}
	return nil
}

// CheckGroupTag refuses a tag that none of the instances has, as [Cluster.CheckPlaced] does a name.
// A cluster with no instances is still being set up.
func (c Cluster) CheckGroupTag(resource, tag string, instances []*instanceconfig.Config) error {
	var known []string
	for _, config := range instances {
		known = append(known, config.Tags()...)
	}
	if len(instances) == 0 || slices.Contains(known, tag) {
		return nil
	}
	if nearest, refused := c.refusesUnknown(tag, known); refused {
		return refuse("no instance has the tag %.80q (a new one has to be given to an instance first)", tag).
			suggest(nearest).at(IdealState, resource, field.GroupTag)
	}
	return nil
}

func (c Cluster) refusesUnknown(name string, known []string) (nearest string, refused bool) {
	if meant, isSlip := spelling.Slip(name, known); isSlip || c.AutoJoin {
		return meant, isSlip
	}
	nearest, _ = spelling.Nearest(name, known)
	return nearest, true
}

// StateNamed returns the state that a person means by a name, in any letter case. The error is a
// [helix.ErrInvalid].
func (m Model) StateNamed(typed string) (string, error) {
	state, err := chooseState(typed, m.StateNames())
	if err != nil {
		err.Field = "model " + m.Name()
		return "", err
	}
	return state, nil
}

// StateNames returns the names of the model's states, by priority.
func (m Model) StateNames() []string {
	names := make([]string, len(m.states))
	for i, state := range m.states {
		names[i] = state.Name
	}
	return names
}

func chooseState(typed string, states []string) (string, *SettingError) {
	if slices.Contains(states, typed) {
		return typed, nil
	}
	for _, state := range states {
		if strings.EqualFold(strings.TrimSpace(typed), state) {
			return state, nil
		}
	}
	nearest, _ := spelling.Nearest(typed, states)
	return "", refuse("there is no state %.80q", typed).suggest(nearest)
}

// SpellTimeouts gives the states in the names of new timeouts their stored spelling, and refuses
// those that no model has. It calls states only if after has a timeout that before lacks.
func SpellTimeouts(kind RecordKind, before, after *helix.Record, states func() ([]string, error)) error {
	if kind == InstanceConfig {
		return nil
	}
	// An ideal state has a simple field for each transition, and a config has one map for all.
	old, timeouts, separator, suffix := before.Maps[field.Timeouts], after.Maps[field.Timeouts], ".", ""
	if kind == IdealState {
		old, timeouts, separator, suffix = before.Simple, after.Simple, "-", timeoutSuffix
	}
	for _, key := range slices.Sorted(maps.Keys(timeouts)) {
		hop, hasSuffix := strings.CutSuffix(key, suffix)
		_, isOld := old[key]
		if isOld || !hasSuffix || (kind == IdealState && strings.Count(hop, separator) != 1) {
			continue
		}
		known, err := states()
		if err != nil {
			return err
		}
		name := key
		if kind != IdealState {
			name, known = field.Timeouts, append(slices.Clone(known), "*")
		}
		spelt, why := spellHop(hop, separator, known)
		if why != nil {
			return why.at(kind, after.ID, name)
		}
		value := timeouts[key]
		delete(timeouts, key)
		timeouts[spelt+suffix] = value
	}
	return nil
}

func spellHop(hop, separator string, states []string) (string, *SettingError) {
	ends := strings.Split(hop, separator)
	if len(ends) != 2 {
		return "", refuse("%.80q is not FROM%sTO", hop, separator)
	}
	for i, typed := range ends {
		state, err := chooseState(typed, append(slices.Clone(states), helix.Error, helix.Dropped))
		if err != nil {
			return "", err
		}
		ends[i] = state
	}
	return strings.Join(ends, separator), nil
}
