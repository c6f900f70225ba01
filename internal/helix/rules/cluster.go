package rules

import (
	"errors"
	"slices"
	"time"

	"github.com/strand/strand/helix"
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
	// PersistsBest and PersistsNext have the controller store, in ideal states, where replicas
	// should be in the end, and after the transitions that are under way.
	PersistsBest, PersistsNext bool
	// Throttles limit the transitions of FULL_AUTO resources. One for each partition is not among
	// them, but in ExtraReplicas.
	Throttles  []Throttle
	Capacities Capacities

	maintenance
	balancing

	// These are defaults, which take effect through a Resource.
	batch        bool
	delay        time.Duration
	delayEnabled bool
	// onDemand is when an operator last asked to stop waiting for the instances that were out.
	onDemand      time.Time
	batchDisabled map[string]string
	timeouts      map[string]string
}

// ParseCluster reads a cluster config. The error names the settings that were
// passed over; the rest are usable even so.
func ParseCluster(config *helix.Record) (Cluster, error) {
	c := Cluster{
		Topology:      parseTopology(config),
		AutoJoin:      config.Bool(field.AutoJoin, false),
		Cancellation:  config.Bool(field.Cancellation, false),
		TargetViews:   config.Bool(field.TargetViews, false),
		PersistsBest:  config.Bool(field.PersistBestPossible, false),
		PersistsNext:  config.Bool(field.PersistIntermediate, false),
		Capacities:    parseCapacities(config),
		maintenance:   parseMaintenance(config),
		batch:         config.Bool(field.BatchMessageMode, false),
		delay:         duration(config.Simple[field.DelayTime]),
		delayEnabled:  config.Bool(field.DelayEnabled, true) && !config.Bool(field.DelayDisabled, false),
		batchDisabled: config.Maps[field.DisabledInstancesWithInfo],
		onDemand:      instant(config.Simple[field.OnDemandRebalance]),
		timeouts:      config.Maps[field.Timeouts],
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
	c.balancing = parseBalancing(config, c.Throttles)
	c.Throttles = slices.DeleteFunc(c.Throttles, func(t Throttle) bool { return t.Scope == PerPartition })
	return c, errors.Join(errs...)
}
