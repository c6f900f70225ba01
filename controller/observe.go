package controller

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

// changes is what differs between two snapshots.
type changes struct {
	cluster   bool // Something that every resource may depend on.
	instances map[string]bool
	queues    map[string]bool
	resources map[string]bool
	ideals    []string
	states    [][2]string // Instance and resource.
}

func changesBetween(before, after *spectator.Snapshot) changes {
	c := changes{cluster: before == nil || listsInDoubt(before) != listsInDoubt(after)}
	c.instances, c.queues, c.resources = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for path := range after.Changes(before) {
		c.note(path)
	}
	return c
}

func listsInDoubt(s *spectator.Snapshot) [2]bool {
	return [2]bool{s.LiveInstances().Doubt("") != nil, s.InstanceConfigs().Doubt("") != nil}
}

func (c *changes) note(path helix.Path) {
	names := strings.Split(string(path), "/")
	name := names[len(names)-1]
	switch dir := helix.Path(strings.TrimSuffix(string(path), "/"+name)); {
	case len(names) == 1, path == layout.InstanceConfigs, path == layout.ResourceConfigs, path == layout.ControllerMessages:
		// A list of names, whose records tell what changed.
	case dir == layout.LiveInstances, dir == layout.InstanceConfigs:
		c.instances[name] = true
	case dir == layout.IdealStates:
		c.resources[name], c.ideals = true, append(c.ideals, name)
	case dir == layout.ResourceConfigs, dir == layout.ExternalViews, dir == layout.TargetViews:
		c.resources[name] = true
	case names[0] == string(layout.CustomizedViews):
		if len(names) == 3 {
			c.resources[name] = true
		}
	case names[0] == string(layout.Instances) && len(names) > 2:
		c.noteUnder(names[1], names[2], names[3:])
	default:
		c.cluster = true
	}
}

func (c *changes) noteUnder(instance, area string, rest []string) {
	c.queues[instance] = true // Its list of states may have come into doubt, too.
	if len(rest) == 2 {
		c.resources[rest[1]] = true
		if area == "CURRENTSTATES" {
			c.states = append(c.states, [2]string{instance, rest[1]})
		}
	}
}

// observe takes a snapshot in, and marks the resources that its changes touch. It
// reports whether it has asked for topics that the snapshot lacks.
func (t *term) observe(snap *spectator.Snapshot) (lacking bool) {
	c := changesBetween(t.snap, snap)
	if t.snap = snap; t.capabilities == nil {
		t.capabilities = capability.Read(snap)
	} else {
		t.capabilities = t.capabilities.Next(snap)
	}
	if c.cluster {
		lacking = t.observeCluster()
		for name := range t.shared.Instances {
			c.instances[name] = true
		}
		for name := range t.results {
			t.dirty[name] = true
		}
	}
	maps.Copy(t.dirty, c.resources)
	for _, name := range c.ideals {
		if ideal, err := snap.IdealStates().Get(name); err == nil && wantsWarmUp(ideal) {
			lacking = t.watch("warm-up", spectator.CustomizedStates(warmup.Name), true) || lacking
		}
	}
	for _, state := range c.states {
		t.observeState(state[0], state[1])
	}
	t.observeInstances(c)
	return lacking
}

func wantsWarmUp(ideal *helix.IdealState) bool {
	spec, err := rules.ParseOptions(ideal.Field)
	return err == nil && spec.WarmUp
}

func (t *term) observeCluster() (lacking bool) {
	t.membersDirty = true
	// A signal is on while its node exists, whatever it holds.
	_, pause := t.snap.Record(layout.Pause)
	_, maintenance := t.snap.Record(layout.Maintenance)
	t.paused, t.shared.Maintenance = !isMissing(pause), !isMissing(maintenance)
	t.board.update(func(s *Status) { s.Paused, s.Maintenance = t.paused, t.shared.Maintenance })

	var passedOver [3]error
	var config *helix.Record
	if config, t.configErr = t.snap.ClusterConfig(); t.configErr == nil {
		t.shared.Settings, passedOver[0] = planner.ParseSettings(config)
	}
	switch r, err := t.snap.Record(constraintsPath); {
	case err == nil:
		t.constraints, passedOver[1] = planner.ParseConstraints(r)
	case isMissing(err):
		t.constraints = nil
	default:
		passedOver[1] = err
	}
	lacking, passedOver[2] = t.observeViewTypes()
	t.board.report(subject{aspect: "config"}, errors.Join(t.configErr, errors.Join(passedOver[:]...)))
	return t.watch("targets", spectator.TargetViews(), t.shared.Settings.TargetViews) || lacking
}

func (t *term) observeViewTypes() (lacking bool, err error) {
	var types []string
	r, err := t.snap.Record(layout.CustomizedStateConfig.Child(t.cluster.Name()))
	if err == nil {
		types = slices.DeleteFunc(r.Lists["AGGREGATION_ENABLED_TYPES"], func(name string) bool { return helix.CheckName(name) != nil })
		types = slices.Compact(slices.Sorted(slices.Values(types)))
	} else if !isMissing(err) {
		return false, err
	}
	for _, name := range slices.Concat(t.viewTypes, types) {
		topic := spectator.Topics(spectator.CustomizedStates(name), spectator.CustomizedViews(name))
		lacking = t.watch("type "+name, topic, slices.Contains(types, name)) || lacking
	}
	t.viewTypes = types
	return lacking, nil
}

func (t *term) observeState(instance, resource string) {
	err := t.snap.CurrentStates(instance).Err(resource)
	if err == nil || isMissing(err) {
		if delete(t.unreadable[resource], instance); len(t.unreadable[resource]) == 0 {
			delete(t.unreadable, resource)
		}
		return
	}
	if t.unreadable[resource] == nil {
		t.unreadable[resource] = map[string]error{}
	}
	t.unreadable[resource][instance] = err
}

func isMissing(err error) bool { return errors.Is(err, helix.ErrNotFound) }
