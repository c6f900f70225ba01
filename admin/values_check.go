package admin

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// checkValues refuses the staged values that do not fit the other records. It refuses only what
// the change brings about, so that a fault that is stored already blocks nothing, not even its repair.
func (t *txn) checkValues() error {
	v := &valueCheck{
		txn:       t,
		instances: sync.OnceValues(t.readInstances),
		heads:     sync.OnceValues(t.readHeads),
		ids:       sync.OnceValues(func() ([]string, error) { return t.children(layout.InstanceConfigs) }),
		config:    sync.OnceValues(func() (*helix.Record, error) { return t.readOrBlank(t.admin.configPath()) }),
	}
	for _, change := range t.changes {
		kind, holdsSettings := t.kindAt(change.Path)
		if !holdsSettings {
			continue
		}
		if err := v.checkRecord(kind, change); err != nil {
			return err
		}
		if err := v.checkCapacities(kind, change); err != nil {
			return err
		}
	}
	return nil
}

// kindAt returns the kind of the record at a path, if it is one that holds settings.
func (t *txn) kindAt(path helix.Path) (rules.RecordKind, bool) {
	dir, _ := core.Split(string(path))
	switch {
	case path == t.admin.configPath():
		return rules.ClusterConfig, true
	case helix.Path(dir) == layout.IdealStates:
		return rules.IdealState, true
	case helix.Path(dir) == layout.ResourceConfigs:
		return rules.ResourceConfig, true
	case helix.Path(dir) == layout.InstanceConfigs:
		return rules.InstanceConfig, true
	default:
		return "", false
	}
}

func (t *txn) readInstances() ([]*instanceconfig.Config, error) {
	return readAll(t, layout.InstanceConfigs, func(_ string, config *helix.Record) *instanceconfig.Config {
		return instanceconfig.Parse(config)
	})
}

// readAll returns what keep makes of each record of a directory. One that cannot be read is blank.
func readAll[T any](t *txn, dir helix.Path, keep func(name string, r *helix.Record) T) ([]T, error) {
	names, err := t.children(dir)
	if err != nil {
		return nil, err
	}
	kept := make([]T, len(names))
	for i, name := range names {
		record, err := t.readOrBlank(dir.Child(name))
		if err != nil {
			return nil, err
		}
		kept[i] = keep(name, record)
	}
	return kept, nil
}

// A valueCheck reads what the changed records must fit, each thing at most once.
type valueCheck struct {
	txn       *txn
	instances func() ([]*instanceconfig.Config, error)
	heads     func() ([]*helix.Record, error)
	ids       func() ([]string, error)
	config    func() (*helix.Record, error) // The cluster's.
}

func (v *valueCheck) checkRecord(kind rules.RecordKind, change Change) error {
	if change.After == nil {
		return nil
	}
	if err := firstOf(rules.BadValues(kind, change.Before, change.After)); err != nil {
		return err
	}
	return v.checkFit(kind, change)
}

func (v *valueCheck) checkFit(kind rules.RecordKind, change Change) error {
	if change.Before == nil {
		change.Before = missing(change.Path).record
	}
	config, err := v.config()
	if err != nil {
		return err
	}
	cluster := settingsIn(config)
	switch kind {
	case rules.ClusterConfig:
		return v.checkTopology(change)
	case rules.InstanceConfig:
		before, after := instanceconfig.Parse(change.Before), instanceconfig.Parse(change.After)
		return newMisfit(cluster.Topology.DomainMisfit(before), cluster.Topology.DomainMisfit(after))
	case rules.IdealState:
		return v.checkIdealState(cluster, change)
	case rules.ResourceConfig:
		return v.checkResourceConfig(cluster, change)
	default:
		return fmt.Errorf("no check of values for a %s", kind)
	}
}

// newMisfit returns a record's misfit after a change, unless it had the same one before.
func newMisfit(before, after *rules.SettingError) error {
	if after == nil || (before != nil && before.Reason == after.Reason) {
		return nil
	}
	return after
}

func (v *valueCheck) checkTopology(change Change) error {
	differs := func(name string) bool { return change.Before.Simple[name] != change.After.Simple[name] }
	renamed := differs(field.FaultZoneType) || differs(field.Topology)
	if !renamed && !differs(field.TopologyAware) {
		return nil
	}
	instances, err := v.instances()
	if err != nil {
		return err
	}
	if misfit := rules.ZoneMisfit(change.After, instances); misfit != nil && renamed {
		return misfit
	}
	for _, config := range instances {
		own, changed := v.txn.differences[layout.InstanceConfigs.Child(config.ID())]
		if changed && (own.Before == nil || own.Before.Simple[field.Domain] != config.Field(field.Domain)) {
			continue // Its new domain is to blame, and is checked with its record.
		}
		if misfit := rules.CheckZoneKept(change.Before, change.After, config); misfit != nil {
			return misfit
		}
	}
	return nil
}

func (v *valueCheck) checkIdealState(cluster rules.Cluster, change Change) error {
	_, name := core.Split(string(change.Path))
	config, err := v.txn.readOrBlank(layout.ResourceConfigs.Child(name))
	if err != nil {
		return err
	}
	before := rules.NewResource(headOf(change.Before), config, cluster)
	after := rules.NewResource(headOf(change.After), config, cluster)
	err = cmp.Or(
		newMisfit(before.MinimumMisfit(change.Before), after.MinimumMisfit(change.After)),
		newMisfit(before.DelayMisfit(name), after.DelayMisfit(name)),
	)
	if err != nil {
		return err
	}
	if change.Before.Simple[field.RebalanceDelay] != change.After.Simple[field.RebalanceDelay] {
		if err := newMisfit(nil, after.UnreadDelay(name)); err != nil {
			return err
		}
	}
	isNew := len(change.Before.Simple) == 0 // Then it may be a copy of one that is stored so.
	if misfit := after.Overruled(change.Before); misfit != nil && !isNew {
		return misfit
	}
	if after.Tag != "" && after.Tag != before.Tag && after.Mode != helix.Customized {
		instances, err := v.instances()
		if err != nil {
			return err
		}
		if err := cluster.CheckGroupTag(name, after.Tag, instances); err != nil {
			return err
		}
	}
	if after.Mode == helix.FullAuto { // Its lists are the controller's.
		return nil
	}
	return v.checkPlaced(cluster, rules.IdealState, after.Mode, change)
}

func (v *valueCheck) checkResourceConfig(cluster rules.Cluster, change Change) error {
	_, name := core.Split(string(change.Path))
	ideal, err := v.txn.readOrBlank(layout.IdealStates.Child(name))
	if err != nil {
		return err
	}
	before := rules.NewResource(headOf(ideal), change.Before, cluster)
	after := rules.NewResource(headOf(ideal), change.After, cluster)
	err = cmp.Or(
		newMisfit(before.MinimumMisfit(ideal), after.MinimumMisfit(ideal)),
		newMisfit(rules.MisplacedDelay(ideal, change.Before), rules.MisplacedDelay(ideal, change.After)),
		newMisfit(before.DelayMisfit(name), after.DelayMisfit(name)),
	)
	if err != nil || after.Mode != helix.FullAuto { // Only there is a list a placement.
		return err
	}
	return v.checkPlaced(cluster, rules.ResourceConfig, after.Mode, change)
}

func (v *valueCheck) checkPlaced(cluster rules.Cluster, kind rules.RecordKind, mode helix.Mode, change Change) error {
	placed := rules.NewlyPlaced(mode, change.Before, change.After)
	if len(placed) == 0 {
		return nil
	}
	known, err := v.ids()
	if err != nil {
		return err
	}
	return cluster.CheckPlaced(kind, change.After.ID, placed, known)
}
