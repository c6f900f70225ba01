package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// checkCapacities refuses a change that brings about a capacity or a weight that is unread or missing.
func (v *valueCheck) checkCapacities(kind rules.RecordKind, change Change) error {
	if change.After == nil && kind != rules.ResourceConfig { // Only a resource outlasts its config.
		return nil
	}
	config, err := v.config()
	if err != nil {
		return err
	}
	c := settingsIn(config).Capacities
	_, name := core.Split(string(change.Path))
	switch kind {
	case rules.ClusterConfig:
		return v.checkKeys(cmp.Or(change.Before, helix.NewRecord(name)), change.After)
	case rules.InstanceConfig:
		return v.checkCapacity(c, change)
	case rules.ResourceConfig:
		return v.checkWeights(c, name, change)
	default:
		becomesWAGED := isWAGED(change.After) && (change.Before == nil || !isWAGED(change.Before))
		if !becomesWAGED || len(c.Keys) == 0 {
			return nil
		}
		return v.checkFitForWAGED(c, name, change.After)
	}
}

func isWAGED(ideal *helix.Record) bool {
	return rules.NewResource(headOf(ideal), nil, rules.Cluster{}).IsWAGED()
}

// newMisfits returns those of a record's misfits after a change that it did not have before.
func newMisfits(before, after []*rules.SettingError) []*rules.SettingError {
	type fault struct{ field, entry, reason string }
	had := map[fault]bool{}
	for _, e := range before {
		had[fault{e.Field, e.Entry, e.Reason}] = true
	}
	return slices.DeleteFunc(after, func(e *rules.SettingError) bool { return had[fault{e.Field, e.Entry, e.Reason}] })
}

func firstOf(misfits []*rules.SettingError) error {
	if len(misfits) == 0 {
		return nil
	}
	return misfits[0]
}

func (v *valueCheck) checkCapacity(c rules.Capacities, change Change) error {
	after := instanceconfig.Parse(change.After)
	unread, lacking := c.UnreadCapacities(after), c.MissingCapacities(after)
	if change.Before != nil {
		before := instanceconfig.Parse(change.Before)
		unread = newMisfits(c.UnreadCapacities(before), unread)
		if c.StatedBy(before) || !c.StatedBy(after) { // Its first capacity has to be whole.
			lacking = newMisfits(c.MissingCapacities(before), lacking)
		}
	}
	if len(unread) > 0 || len(lacking) == 0 {
		return firstOf(unread)
	}
	needed, err := v.needsWholeCapacity(c, after)
	if err != nil || !needed {
		return err
	}
	return lacking[0]
}

// needsWholeCapacity lets an instance that states no capacity pass, since it may bring its own when
// it starts. Java's WAGED does not wait for that.
func (v *valueCheck) needsWholeCapacity(c rules.Capacities, config *instanceconfig.Config) (bool, error) {
	if c.StatedBy(config) {
		return true, nil
	}
	heads, err := v.heads()
	return slices.ContainsFunc(heads, isWAGED), err
}

// readHeads returns the ideal states without their partitions.
func (t *txn) readHeads() ([]*helix.Record, error) {
	return readAll(t, layout.IdealStates, func(name string, ideal *helix.Record) *helix.Record {
		return &helix.Record{ID: name, Simple: ideal.Simple}
	})
}

func (v *valueCheck) checkWeights(c rules.Capacities, name string, change Change) error {
	before, after := cmp.Or(change.Before, helix.NewRecord(name)), cmp.Or(change.After, helix.NewRecord(name))
	untouched := maps.Equal(before.Maps[field.PartitionWeights], after.Maps[field.PartitionWeights])
	if untouched && (change.After != nil || len(c.Keys) == 0) {
		return nil
	}
	ideal, err := v.txn.readWholeOrBlank(name)
	if err != nil {
		return err
	}
	lackingIn := func(config *helix.Record) []*rules.SettingError {
		return rules.NewResource(headOf(ideal), config, rules.Cluster{}).MissingWeights(name, c)
	}
	if change.After == nil { // It was not read, so what it lacked is not known.
		return firstOf(lackingIn(after))
	}
	return cmp.Or(
		firstOf(newMisfits(c.UnreadWeights(before, mayHave(ideal)), c.UnreadWeights(after, mayHave(ideal)))),
		firstOf(newMisfits(lackingIn(before), lackingIn(after))),
	)
}

// checkFitForWAGED refuses a resource that would stop Java's WAGED, whatever is stored already.
func (v *valueCheck) checkFitForWAGED(c rules.Capacities, name string, ideal *helix.Record) error {
	config, err := v.txn.readOrBlank(layout.ResourceConfigs.Child(name))
	if err != nil {
		return err
	}
	if err := firstOf(rules.NewResource(headOf(ideal), config, rules.Cluster{}).MissingWeights(name, c)); err != nil {
		return err
	}
	instances, err := v.instances()
	if err != nil {
		return err
	}
	for _, instance := range instances {
		if lacking := c.MissingCapacities(instance); len(lacking) > 0 {
			return blame(rules.IdealState, name, field.RebalancerClass, lacking[0])
		}
	}
	return nil
}

// blame puts the misfit of another record down to a field that the change has touched.
func blame(kind rules.RecordKind, record, name string, misfit *rules.SettingError) error {
	reason := fmt.Sprintf("it does not fit the %s of %s: %s", misfit.Kind, misfit.Record, misfit.Detail())
	return &rules.SettingError{Kind: kind, Record: record, Field: name, Reason: reason}
}

// checkKeys holds a change of the cluster's keys or defaults against its instances and resources. A
// key may go while they still state it.
func (v *valueCheck) checkKeys(before, after *helix.Record) error {
	if err := firstOf(newMisfits(rules.KeyMisfits(before), rules.KeyMisfits(after))); err != nil {
		return err
	}
	k := keyChange{valueCheck: v, old: settingsIn(before).Capacities, now: settingsIn(after).Capacities}
	blamed := field.CapacityKeys
	switch {
	case !slices.Equal(k.old.Keys, k.now.Keys):
	case !maps.Equal(before.Maps[field.DefaultCapacity], after.Maps[field.DefaultCapacity]):
		blamed = field.DefaultCapacity
	case !maps.Equal(before.Maps[field.DefaultWeight], after.Maps[field.DefaultWeight]):
		blamed = field.DefaultWeight
	default:
		return nil
	}
	for _, find := range []func() ([]*rules.SettingError, error){k.instanceMisfits, k.resourceMisfits} {
		misfits, err := find()
		if err != nil {
			return err
		}
		if len(misfits) > 0 {
			return blame(rules.ClusterConfig, after.ID, blamed, misfits[0])
		}
	}
	return nil
}

// A keyChange finds what a change of the cluster's config does to the other records. It passes over
// those that are created with it, which are checked whole by themselves.
type keyChange struct {
	*valueCheck
	old, now rules.Capacities
}

func (k keyChange) creates(path helix.Path) bool {
	change, changed := k.txn.differences[path]
	return changed && change.Before == nil
}

// misspelt keeps those of some unread keys that seem to be meant for a key which the change adds.
func (k keyChange) misspelt(unread []*rules.SettingError) []*rules.SettingError {
	return slices.DeleteFunc(unread, func(e *rules.SettingError) bool {
		return e.Nearest == "" || slices.Contains(k.old.Keys, e.Nearest)
	})
}

func (k keyChange) instanceMisfits() (misfits []*rules.SettingError, _ error) {
	instances, err := k.instances()
	if err != nil {
		return nil, err
	}
	for _, config := range instances {
		if k.creates(layout.InstanceConfigs.Child(config.ID())) {
			continue
		}
		misfits = append(misfits, k.misspelt(k.now.UnreadCapacities(config))...)
		lacking := newMisfits(k.old.MissingCapacities(config), k.now.MissingCapacities(config))
		if len(lacking) == 0 {
			continue
		}
		needed, err := k.needsWholeCapacity(k.now, config)
		if err != nil {
			return nil, err
		}
		if needed {
			misfits = append(misfits, lacking...)
		}
	}
	return misfits, nil
}

func (k keyChange) resourceMisfits() ([]*rules.SettingError, error) {
	heads, err := k.heads()
	if err != nil {
		return nil, err
	}
	for _, head := range heads {
		if k.creates(layout.IdealStates.Child(head.ID)) {
			continue
		}
		config, err := k.txn.readOrBlank(layout.ResourceConfigs.Child(head.ID))
		if err != nil {
			return nil, err
		}
		r := rules.NewResource(headOf(head), config, rules.Cluster{})
		misfits := slices.Concat(
			k.misspelt(k.now.UnreadWeights(config, mayHave(head))),
			newMisfits(r.MissingWeights(head.ID, k.old), r.MissingWeights(head.ID, k.now)),
		)
		if len(misfits) > 0 {
			return misfits, nil
		}
	}
	return nil, nil
}
