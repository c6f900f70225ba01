package rules

import (
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// maintenance is the settings by which a controller deals with instances that are out,
// or have too much. Each may be Unset.
type maintenance struct {
	// How many instances may be out before the controller enters maintenance, and
	// how few before it leaves it again.
	maxOffline, exitOffline int
	// replicaLimit is how many replicas an instance may have, of all resources together.
	replicaLimit int
	// How long an instance may be away before it is left out of the rest of a maintenance,
	// and before it is dropped from the cluster.
	maintenanceTimeout, deregistrationTimeout time.Duration
}

func parseMaintenance(config *helix.Record) maintenance {
	return maintenance{
		maxOffline:            count(config.Simple[field.MaxOfflineInstances]),
		exitOffline:           count(config.Simple[field.ExitOfflineInstances]),
		replicaLimit:          count(config.Simple[field.MaxPartitionsPerInstance]),
		maintenanceTimeout:    duration(config.Simple[field.MaintenanceTimeout]),
		deregistrationTimeout: duration(config.Simple[field.DeregistrationTimeout]),
	}
}

// A Trigger is why a controller entered maintenance by itself.
type Trigger string

// The triggers, as they are stored. Helix 1.4 gave the first a new name, which 1.3 cannot
// read: it would never leave such a maintenance. Every version reads these.
const (
	TooManyOut      Trigger = "MAX_OFFLINE_INSTANCES_EXCEEDED"
	TooManyReplicas Trigger = "MAX_PARTITION_PER_INSTANCE_EXCEEDED"
)

// TriggerOf returns why a controller of either kind wrote a maintenance signal. It is ""
// for a user's signal, and for a reason that no known Helix gives: only a user ends those.
func TriggerOf(signal *helix.Record) Trigger {
	if signal.Simple[field.TriggeredBy] != field.ByController {
		return ""
	}
	switch stored := Trigger(signal.Simple[field.AutoTriggerReason]); stored {
	case TooManyOut, TooManyReplicas:
		return stored
	case "MAX_INSTANCES_UNABLE_TO_ACCEPT_ONLINE_REPLICAS":
		return TooManyOut
	default:
		return ""
	}
}

// CountsAsOut reports whether an instance counts toward automatic maintenance: it
// belongs to the cluster, and cannot be given replicas.
func CountsAsOut(config *instanceconfig.Config, live bool) bool {
	usable := live && TakesNewReplicas(config)
	return Routable(config) && !usable
}

// An Outage counts the instances that are out.
type Outage struct {
	// Out is all of them. Expected is those that are to come back, which leaves out
	// any that is being evacuated.
	Out, Expected int
}

// Count adds an instance, if it is out.
func (o *Outage) Count(config *instanceconfig.Config, live bool) {
	if !CountsAsOut(config, live) {
		return
	}
	o.Out++
	if Assignable(config) {
		o.Expected++
	}
}

// EntersMaintenance reports whether too many instances are out.
func (m maintenance) EntersMaintenance(o Outage) bool {
	return m.maxOffline != Unset && o.Out > m.maxOffline
}

// LeavesMaintenance reports whether a maintenance that began with [TooManyOut] ends.
// It never does only to begin again.
func (m maintenance) LeavesMaintenance(o Outage) bool {
	return m.exitOffline != Unset && o.Expected <= m.exitOffline && !m.EntersMaintenance(o)
}

// ReplicaLimit returns how many replicas an instance may have, of all resources together.
// It reports false if there is no limit.
func (m maintenance) ReplicaLimit() (int, bool) { return m.replicaLimit, m.replicaLimit > 0 }

// MaintenanceTimeout returns how long an instance may be away, and still take part in a
// maintenance during which it returns. It reports false if any time will do.
func (m maintenance) MaintenanceTimeout() (time.Duration, bool) {
	return m.maintenanceTimeout, m.maintenanceTimeout >= 0
}

// DeregistrationTimeout returns how long an instance may be away before the controller
// drops it. It reports false if the controller drops none.
func (m maintenance) DeregistrationTimeout() (time.Duration, bool) {
	return m.deregistrationTimeout, m.deregistrationTimeout >= 0
}
