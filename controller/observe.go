package controller

import (
	"errors"
	"maps"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

// observe takes a snapshot in, and marks the resources that its changes touch. It
// reports whether it has asked for topics that the snapshot lacks.
func (t *term) observe(snap *spectator.Snapshot) (lacksTopics bool) {
	c := changesBetween(t.snap, snap)
	t.observeHolders(snap)
	t.snap = snap
	t.topicsAdded = false
	for _, path := range c.paths {
		t.observeSize(snap, path)
	}
	t.observeCapabilities()
	if c.cluster {
		t.observeCluster()
		for name := range t.shared.Instances {
			c.instances[name] = true
		}
		for name := range t.results {
			t.dirty[name] = true
		}
	}
	maps.Copy(t.dirty, c.resources)
	if slices.ContainsFunc(c.ideals, t.wantsWarmUp) {
		t.watch("warm-up", spectator.CustomizedStates(warmup.Name), true)
	}
	for _, state := range c.states {
		t.observeState(state)
	}
	t.observeInstances(c)
	return t.topicsAdded
}

func (t *term) observeCapabilities() {
	if t.capabilities == nil {
		t.capabilities = capability.Read(t.snap)
	} else {
		t.capabilities = t.capabilities.Next(t.snap)
	}
	t.shared.Capabilities = t.capabilities
}

func (t *term) wantsWarmUp(resource string) bool {
	ideal, err := t.snap.IdealStates().Get(resource)
	if err != nil {
		return false
	}
	options, err := rules.ParseOptions(ideal.Field)
	return err == nil && options.WarmUp
}

// observeCluster reads the cluster's modes and settings. Where a record of settings
// cannot be read, those that it last had stay in force.
func (t *term) observeCluster() {
	t.choresDue = true
	t.paused = inputs.Paused(t.snap)
	t.shared.Maintenance = inputs.InMaintenance(t.snap)
	t.observeTrigger()
	t.board.update(func(s *Status) {
		s.Paused = t.paused
		s.Maintenance = t.shared.Maintenance
	})

	settingsErr := t.observeSettings()
	constraintsErr := t.observeConstraints()
	viewTypesErr := t.observeViewTypes()
	t.board.report(subject{aspect: "config"}, errors.Join(settingsErr, constraintsErr, viewTypesErr))
	t.watch("targets", spectator.TargetViews(), t.shared.Settings.TargetViews)
}

func (t *term) observeSettings() error {
	config, err := t.snap.ClusterConfig()
	t.configUnreadable = err != nil
	if err != nil {
		return err
	}
	t.shared.Settings, err = rules.ParseCluster(config)
	return err
}

func (t *term) observeConstraints() error {
	r, err := t.snap.Record(constraintsPath)
	if isMissing(err) {
		t.constraints = nil
		return nil
	}
	if err != nil {
		return err
	}
	t.constraints, err = rules.ParseConstraints(r)
	return err
}

// observeViewTypes watches the types of customized state that are to get a view, and
// stops watching those that no longer are.
func (t *term) observeViewTypes() error {
	r, err := t.snap.Record(layout.CustomizedStateConfig.Child(t.cluster.Name()))
	if err != nil && !isMissing(err) {
		return err
	}
	var types []string
	if err == nil {
		badName := func(name string) bool { return helix.CheckName(name) != nil }
		types = slices.DeleteFunc(r.Lists[field.AggregatedTypes], badName)
		slices.Sort(types)
		types = slices.Compact(types)
	}
	for _, name := range slices.Concat(t.viewTypes, types) {
		topic := spectator.Topics(spectator.CustomizedStates(name), spectator.CustomizedViews(name))
		t.watch("type "+name, topic, slices.Contains(types, name))
	}
	t.viewTypes = types
	return nil
}

// observeState keeps the index of the current states that cannot be read.
func (t *term) observeState(state stateName) {
	err := t.snap.CurrentStates(state.instance).Err(state.resource)
	if err == nil || isMissing(err) {
		delete(t.unreadable[state.resource], state.instance)
		if len(t.unreadable[state.resource]) == 0 {
			delete(t.unreadable, state.resource)
		}
		return
	}
	if t.unreadable[state.resource] == nil {
		t.unreadable[state.resource] = map[string]error{}
	}
	t.unreadable[state.resource][state.instance] = err
}

// watch adds or removes a topic that only some clusters need.
func (t *term) watch(key string, topic spectator.Topic, wanted bool) {
	_, watched := t.optional[key]
	switch {
	case wanted && !watched:
		t.optional[key] = topic
		t.listener.Add(topic)
		t.topicsAdded = true
	case watched && !wanted:
		delete(t.optional, key)
		t.listener.Remove(topic)
	}
}

func isMissing(err error) bool { return errors.Is(err, helix.ErrNotFound) }

func isBadRecord(err error) bool { return errors.Is(err, helix.ErrBadRecord) }
