package admin

import (
	"errors"
	"strconv"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// normalize rewrites the settings that differ in after as Java reads them.
func (t *txn) normalize(kind rules.RecordKind, before, after *helix.Record) error {
	if err := rules.Normalize(kind, before, after); err != nil {
		return err
	}
	if err := t.spellCapacityKeys(kind, before, after); err != nil {
		return err
	}
	states := sync.OnceValues(func() ([]string, error) { return t.stateNames(after.Simple[field.ModelRef]) })
	if err := rules.SpellTimeouts(kind, before, after, states); err != nil {
		return err
	}
	if kind != rules.IdealState || !touchesDelay(before, after) {
		return nil
	}
	config, err := t.readOrBlank(t.admin.configPath())
	if err != nil {
		return err
	}
	return t.makeDelayAct(after, settingsIn(config))
}

// stateNames returns the states of a stored model, or with no name, those of every model.
func (t *txn) stateNames(model string) ([]string, error) {
	models := []string{model}
	if model == "" {
		var err error
		if models, err = t.children(layout.StateModels); err != nil {
			return nil, err
		}
	}
	var states []string
	for _, name := range models {
		definition, err := t.readOrBlank(layout.StateModels.Child(name))
		if err != nil {
			return nil, err
		}
		states = append(states, definition.Lists[field.StatePriority]...)
	}
	return states, nil
}

// touchesDelay reports whether a change, of an ideal state or a cluster config, bears on whether
// a rebalance delay acts.
func touchesDelay(before, after *helix.Record) bool {
	for _, name := range []string{
		field.RebalanceDelay, field.DelayTime, field.DelayEnabled, field.DelayDisabled,
		field.MinActiveReplicas, field.Replicas, field.RebalanceMode, field.IdealStateMode, field.RebalancerClass,
	} {
		if before.Simple[name] != after.Simple[name] {
			return true
		}
	}
	return false
}

// makeDelayAct gives an ideal state the minimum of active replicas that its delay needs, if it has none.
func (t *txn) makeDelayAct(ideal *helix.Record, cluster rules.Cluster) error {
	config, err := t.readOrBlank(layout.ResourceConfigs.Child(ideal.ID))
	if err != nil {
		return err
	}
	if minimum, needed := rules.NewResource(headOf(ideal), config, cluster).MinimumForDelay(); needed {
		ideal.Simple[field.MinActiveReplicas] = strconv.Itoa(minimum)
	}
	return nil
}

// makeClusterDelayAct does so for every resource, once a change of the cluster's config bears on delays.
func (t *txn) makeClusterDelayAct(before, after *helix.Record) error {
	if !touchesDelay(before, after) {
		return nil
	}
	resources, err := t.children(layout.IdealStates)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		stored, err := t.readIdealState(resource)
		if errors.Is(err, helix.ErrNotFound) || errors.Is(err, helix.ErrBadRecord) {
			continue
		}
		if err != nil {
			return err
		}
		if err := t.makeDelayAct(stored.merged, settingsIn(after)); err != nil {
			return err
		}
		if err := t.writeWhole(stored); err != nil {
			return err
		}
	}
	return nil
}

// readOrBlank gives an empty record for one that is missing or cannot be read. A check goes on
// without such a one, which must not stand in the way of a change to another.
func (t *txn) readOrBlank(path helix.Path) (*helix.Record, error) {
	n, err := t.readOrNew(path)
	if errors.Is(err, helix.ErrBadRecord) {
		return missing(path).record, nil
	}
	return n.record, err
}

// readWholeOrBlank is readOrBlank for an ideal state, with its buckets merged.
func (t *txn) readWholeOrBlank(resource string) (*helix.Record, error) {
	stored, err := t.readIdealState(resource)
	if errors.Is(err, helix.ErrNotFound) || errors.Is(err, helix.ErrBadRecord) {
		return helix.NewRecord(resource), nil
	}
	return stored.merged, err
}

// settingsIn returns the settings of a cluster config that can be read.
func settingsIn(config *helix.Record) rules.Cluster {
	cluster, _ := rules.ParseCluster(config)
	return cluster
}

// headOf returns an ideal state without its partitions, which may be many.
func headOf(ideal *helix.Record) *helix.IdealState {
	return helix.NewIdealState(&helix.Record{ID: ideal.ID, Simple: ideal.Simple})
}
