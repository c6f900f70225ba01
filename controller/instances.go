package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

var errLeftOut = errors.New("it was away for longer than " + field.MaintenanceTimeout +
	", and is left out until maintenance ends, which may take an operator")

// observeInstances follows the instances that have changed, and marks the
// resources that depend on them.
func (t *term) observeInstances(c changes) {
	touched := maps.Clone(c.subtrees)
	maps.Copy(touched, c.instances)
	for name := range c.instances {
		t.watchHistory(name)
	}
	if t.management.unsettled && len(touched) > 0 {
		t.choresDue = true
	}
	var altered []string
	for name := range touched {
		differs := t.observeInstance(name)
		if differs || c.instances[name] {
			altered = append(altered, name)
		}
	}
	if len(altered) == 0 {
		return
	}
	t.choresDue = true
	t.shared.Names = slices.Sorted(maps.Keys(t.shared.Instances))
	swaps := t.shared.FindSwaps()
	// A swap, or an opaque instance, may bear on a resource whose plan never looked at it.
	bearsOnAll := !slices.Equal(swaps, t.shared.Swaps) || len(t.opaque) > 0
	t.shared.Swaps = swaps
	for resource, result := range t.results {
		if bearsOnAll || slices.ContainsFunc(altered, result.DependsOn) {
			t.dirty[resource] = true
		}
	}
}

// watchHistory watches an instance's history for as long as that may leave it out of a maintenance.
// It does so for a lost one too, so that its return need not wait for the read.
func (t *term) watchHistory(name string) {
	_, timesOut := t.shared.Settings.MaintenanceTimeout()
	exists := !isMissing(t.snap.InstanceConfigs().Err(name))
	t.watch("history "+name, spectator.Record(layout.History(name)), timesOut && t.shared.Maintenance && exists)
}

// observeInstance reads one instance again, and reports whether it differs in
// anything that a plan looks at.
func (t *term) observeInstance(name string) (differs bool) {
	before := t.shared.Instances[name]
	wasOpaque := t.opaque[name] != nil

	session, opaque := inputs.Session(t.snap, name)
	maps.Copy(t.dirty, t.queues.Update(t.snap, name, session))
	instance, problem := inputs.Instance(t.snap, name, session, t.queues)
	inputs.LeaveOutIfLate(t.snap, t.shared.Settings, t.queues, instance)
	wasLeftOut := before != nil && before.LeftOut
	if instance.LeftOut != wasLeftOut {
		for _, resource := range t.snap.CurrentStates(name).Names() {
			t.dirty[resource] = true // Their views gain or lose its replicas.
		}
	}
	isOpaque := opaque != nil
	if isOpaque {
		t.opaque[name] = opaque
	} else {
		delete(t.opaque, name)
	}

	mayBeLive := instance.Live() || isOpaque
	if !mayBeLive && isMissing(t.snap.InstanceConfigs().Err(name)) {
		t.forgetInstance(name)
		return before != nil
	}
	switch {
	case mayBeLive:
		delete(t.absences, name)
	case before.Live(), wasLeftOut && !instance.LeftOut:
		t.absences[name] = &absence{since: t.shared.Now}
	case before != nil:
		instance.OfflineSince = before.OfflineSince
	}

	if before == nil || before.Session != instance.Session {
		t.board.report(subject{instance: name}.writing(), nil) // A failed write was to another session.
	}
	t.reportInstance(instance, errors.Join(opaque, problem))
	if before != nil && *before == *instance && wasOpaque == isOpaque {
		return false
	}
	t.shared.Instances[name] = instance
	return true
}

// forgetInstance removes an instance that is neither live nor configured.
func (t *term) forgetInstance(name string) {
	delete(t.absences, name)
	delete(t.shared.Instances, name)
	about := subject{instance: name}
	t.board.report(about, nil)
	t.board.report(about.writing(), nil)
}

// reportInstance posts what is wrong with an instance's records, or takes that down.
func (t *term) reportInstance(instance *planner.Instance, problem error) {
	if instance.Config != nil {
		_, noZone := t.shared.Settings.Topology.Zone(instance.Config)
		problem = errors.Join(problem, noZone)
	}
	if instance.LeftOut {
		problem = errors.Join(problem, errLeftOut)
	}
	if problem != nil {
		problem = fmt.Errorf("instance %s: %w", instance.Name, problem)
	}
	t.board.report(subject{instance: instance.Name}, problem)
}
