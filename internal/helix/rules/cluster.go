package rules

import (
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Cluster is the settings of a cluster config.
type Cluster struct {
	Topology Topology
	// AutoJoin lets a participant join that nobody has added.
	AutoJoin bool
	// Cancellation has the controller cancel transitions that are no longer wanted.
	Cancellation bool
	// TargetViews has the controller publish where replicas are heading.
	TargetViews bool
	// Throttles limit the transitions of FULL_AUTO resources.
	Throttles []Throttle

	// How many instances may be out before the controller enters maintenance, and
	// how few before it leaves it again. Either may be Unset.
	maxOffline, exitOffline int

	// These are defaults, which take effect through a Resource.
	batch        bool
	delay        time.Duration
	delayEnabled bool
	timeouts     map[string]string
}

// ParseCluster reads a cluster config. The error names the settings that were
// passed over; the rest are usable even so.
func ParseCluster(config *helix.Record) (Cluster, error) {
	c := Cluster{
		Topology:     parseTopology(config),
		AutoJoin:     config.Bool(field.AutoJoin, false),
		Cancellation: config.Bool(field.Cancellation, false),
		TargetViews:  config.Bool(field.TargetViews, false),
		maxOffline:   count(config.Simple[field.MaxOfflineInstances]),
		exitOffline:  count(config.Simple[field.ExitOfflineInstances]),
		batch:        config.Bool(field.BatchMessageMode, false),
		delay:        duration(config.Simple[field.DelayTime]),
		delayEnabled: config.Bool(field.DelayEnabled, true) && !config.Bool(field.DelayDisabled, false),
		timeouts:     config.Maps[field.Timeouts],
	}
	var errs []error
	for _, text := range config.Lists[field.Throttles] {
		throttle, err := parseThrottle(text)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		c.Throttles = append(c.Throttles, throttle)
	}
	return c, errors.Join(errs...)
}

// CountsAsOut reports whether an instance counts toward automatic maintenance: it
// belongs to the cluster, and cannot be given replicas.
func CountsAsOut(config *instanceconfig.Config, live bool) bool {
	usable := live && TakesNewReplicas(config)
	return Routable(config) && !usable
}

// EntersMaintenance reports whether so many instances being out is too many.
func (c Cluster) EntersMaintenance(out int) bool {
	return c.maxOffline != Unset && out > c.maxOffline
}

// LeavesMaintenance reports whether a maintenance that began with too many
// instances out ends with so many.
func (c Cluster) LeavesMaintenance(out int) bool {
	return c.exitOffline != Unset && out <= c.exitOffline && !c.EntersMaintenance(out)
}
