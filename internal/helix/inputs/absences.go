package inputs

import (
	"time"

	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// offlineSince returns when a lost instance went, from a snapshot that has its
// [spectator.Sessions]. If its history does not say, no controller has noticed yet,
// and the one that does will start the delay then. So that is taken to be now.
func offlineSince(snap *spectator.Snapshot, instance string, now time.Time) time.Time {
	record, err := snap.Record(layout.History(instance))
	if err != nil {
		return now
	}
	if since := history.OfflineSince(record); !since.IsZero() {
		return since
	}
	return now
}

// LeaveOutIfLate has a live instance count as lost for the rest of a maintenance, if it
// returned during that after too long away. The snapshot needs the instance's history.
//
// Only an instance that is idle is left out. It is then sent nothing, and so stays idle.
// One that has been let in, as before the timeout was set, may hold a state with a bound,
// and to overlook it would give that state to a second replica.
func LeaveOutIfLate(snap *spectator.Snapshot, settings rules.Cluster, queues *Queues, instance *planner.Instance) {
	timeout, applies := settings.MaintenanceTimeout()
	if !applies || !instance.Live() {
		return
	}
	signal, err := snap.Record(layout.Maintenance)
	if err != nil {
		return
	}
	record, err := snap.Record(layout.History(instance.Name))
	if err != nil {
		return
	}
	began := snap.LiveInstances().Stat(instance.Name).Created
	away := history.LongestAbsence(record, instance.Session, began, message.Time(signal, field.Timestamp))
	if away > timeout && idle(snap, queues, instance) {
		instance.Session = ""
		instance.LeftOut = true
	}
}

// idle reports whether it is certain that each of an instance's replicas is in its initial
// state, and has not been told to leave it.
func idle(snap *spectator.Snapshot, queues *Queues, instance *planner.Instance) bool {
	_, opaque := Session(snap, instance.Name)
	if opaque != nil || instance.UnreadMessage || queues.Lengths()[instance.Name] > 0 {
		return false
	}
	states := snap.CurrentStates(instance.Name)
	for _, resource := range states.Names() {
		if states.Err(resource) != nil {
			return false
		}
		current, _ := states.Get(resource)
		model, err := snap.StateModels().Get(current.Field(field.Model))
		if err != nil {
			return false
		}
		for _, state := range current.All() {
			if state != model.Initial() {
				return false
			}
		}
	}
	return true
}

// withoutLeftOut removes the current states of the instances that are left out.
func withoutLeftOut(c *planner.Cluster, r *planner.Resource) {
	for name := range r.States {
		if i := c.Instances[name]; i != nil && i.LeftOut {
			delete(r.States, name)
		}
	}
}
