package admin

import (
	"errors"
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// WithWeight sets how much of an instance's capacity one replica uses, such as {"DISK": 10}. That
// is for the partitions that are named, or if none is, for each that has no weight of its own.
// Any number of these options make one write, which is stored no later than a new resource.
//
// The keys are among the cluster's INSTANCE_CAPACITY_KEYS, and an amount is from 0 to 2^31-1. A
// key that is left out keeps its amount, which for a partition's first weight is the resource's.
// An empty weight removes the stored one.
//
// Java's WAGED needs an amount for every key, for every partition to come. So it is a
// [helix.ErrInvalid] to leave one with none, unless the cluster's DEFAULT_PARTITION_WEIGHT_MAP has it.
func WithWeight(weight map[string]int, partitions ...string) ResourceOption {
	weight = maps.Clone(weight)
	return func(d *draft) error {
		if len(partitions) == 0 {
			d.weights = append(d.weights, weightEdit{partition: field.OtherPartitions, weight: weight})
		}
		for _, partition := range partitions {
			d.weights = append(d.weights, weightEdit{partition: partition, weight: weight})
		}
		return nil
	}
}

// A weightEdit is a change of one entry of a resource's weights.
type weightEdit struct {
	partition string
	weight    map[string]int
}

func (e weightEdit) applyTo(stated map[string]string, c rules.Capacities) {
	if len(e.weight) == 0 {
		delete(stated, e.partition)
		return
	}
	present, hasOwn := stated[e.partition]
	if !hasOwn {
		present = stated[field.OtherPartitions]
	}
	stated[e.partition] = c.MergeWeight(present, e.weight)
}

// changeWeights stages the weights that options have set, and removes those of deleted partitions,
// which a later partition of the same name would else inherit.
func (t *txn) changeWeights(d *draft) error {
	if len(d.weights) == 0 && len(d.deleted) == 0 {
		return nil
	}
	before, err := t.readOrNew(layout.ResourceConfigs.Child(d.record.ID))
	if errors.Is(err, helix.ErrBadRecord) && len(d.weights) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	c, err := t.readCapacities()
	if err != nil {
		return err
	}
	stated := map[string]string{}
	maps.Copy(stated, before.record.Maps[field.PartitionWeights])
	for _, partition := range d.deleted {
		if partition != field.OtherPartitions && !hasPartition(d.record, partition) {
			delete(stated, partition)
		}
	}
	// The resource's weight comes first, since a partition's starts from it.
	for _, ofResource := range []bool{true, false} {
		for _, edit := range d.weights {
			if (edit.partition == field.OtherPartitions) == ofResource {
				edit.applyTo(stated, c)
			}
		}
	}
	if maps.Equal(stated, before.record.Maps[field.PartitionWeights]) {
		return nil
	}
	return t.writeResourceConfig(before, withWeights(before.record, stated))
}

// withWeights returns a copy of a resource config that has other weights.
func withWeights(config *helix.Record, stated map[string]string) *helix.Record {
	config = config.Clone()
	delete(config.Maps, field.PartitionWeights)
	if len(stated) > 0 {
		config.Maps[field.PartitionWeights] = stated
	}
	return config
}

// writeResourceConfig stages a config that a person has edited.
func (t *txn) writeResourceConfig(before node, after *helix.Record) error {
	if err := t.normalize(rules.ResourceConfig, before.record, after); err != nil {
		return err
	}
	if len(fieldsIn(after)) == 0 { // Even an empty config would lift the resource's timeouts.
		return t.removeTrees(before.path)
	}
	return t.write(before, after)
}

func (t *txn) readCapacities() (rules.Capacities, error) {
	config, err := t.readOrBlank(t.admin.configPath())
	if err != nil {
		return rules.Capacities{}, err
	}
	return settingsIn(config).Capacities, nil
}

// spellCapacityKeys gives the keys that a change has touched the cluster's letter case.
func (t *txn) spellCapacityKeys(kind rules.RecordKind, before, after *helix.Record) error {
	if kind == rules.ClusterConfig {
		return settingsIn(after).Capacities.SpellKeys(kind, before, after)
	}
	if kind == rules.IdealState || len(after.Maps[field.Capacity])+len(after.Maps[field.PartitionWeights]) == 0 {
		return nil
	}
	c, err := t.readCapacities()
	if err != nil {
		return err
	}
	return c.SpellKeys(kind, before, after)
}

// mayHave reports whether a weight may be for a partition of an ideal state. One that lists no
// partition yet, as after Java's addResource, may come to have any.
func mayHave(ideal *helix.Record) func(partition string) bool {
	return func(partition string) bool {
		return hasPartition(ideal, partition) || len(ideal.Lists)+len(ideal.Maps) == 0
	}
}
