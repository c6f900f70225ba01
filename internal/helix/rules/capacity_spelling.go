package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// SpellKeys gives the keys in what a change has touched the letter case of the cluster's, since Java
// knows no other. For a cluster config, c is what after says. The error is a [*SettingError].
func (c Capacities) SpellKeys(kind RecordKind, before, after *helix.Record) error {
	var names []string
	switch kind {
	case ClusterConfig:
		names = []string{field.DefaultCapacity, field.DefaultWeight}
		for i, key := range after.Lists[field.ScoringKeys] {
			if !slices.Contains(before.Lists[field.ScoringKeys], key) {
				after.Lists[field.ScoringKeys][i] = c.spell(key)
			}
		}
	case InstanceConfig:
		names = []string{field.Capacity}
	case ResourceConfig:
		return c.spellWeights(before, after)
	case IdealState:
	}
	for _, name := range names {
		if err := spellEntries(c, before.Maps[name], after.Maps[name]); err != nil {
			return err.at(kind, after.ID, name)
		}
	}
	return nil
}

// MergeWeight returns a stored weight with the amounts of some keys replaced. It leaves out the
// stored keys that the cluster does not have, and all if it cannot be read.
func (c Capacities) MergeWeight(stored string, amounts map[string]int) string {
	weight, err := ParseWeight(stored)
	maps.DeleteFunc(weight, func(key string, _ int) bool { return err != nil || !slices.Contains(c.Keys, key) })
	spelt := maps.Clone(amounts)
	if twice := spellEntries(c, nil, spelt); twice != nil {
		return FormatWeight(amounts) // SpellKeys refuses it, and names the record.
	}
	maps.Copy(weight, spelt)
	return FormatWeight(weight)
}

// spell returns the cluster's key that differs from a typed one at most in letter case, or else that one.
func (c Capacities) spell(typed string) string {
	i := slices.IndexFunc(c.Keys, func(key string) bool { return strings.EqualFold(key, typed) })
	if i < 0 || slices.Contains(c.Keys, typed) {
		return typed
	}
	return c.Keys[i]
}

// spellEntries renames the entries that differ from before. Such a one replaces an entry that is
// as it was, and is refused beside one that was typed too.
func spellEntries[V comparable](c Capacities, before, after map[string]V) *SettingError {
	isTyped := func(key string) bool {
		old, had := before[key]
		value, has := after[key]
		return has && (!had || old != value)
	}
	for _, typed := range slices.Sorted(maps.Keys(after)) {
		key := c.spell(typed)
		if key == typed || !isTyped(typed) {
			continue
		}
		if isTyped(key) {
			return refuse("the key %.80q is given twice", key)
		}
		after[key] = after[typed]
		delete(after, typed)
	}
	return nil
}

func (c Capacities) spellWeights(before, after *helix.Record) error {
	var reader weightReader
	stated := after.Maps[field.PartitionWeights]
	for _, partition := range slices.Sorted(maps.Keys(stated)) {
		if stated[partition] == before.Maps[field.PartitionWeights][partition] {
			continue
		}
		weight, err := reader.parse(stated[partition])
		if err != nil {
			return refuse("%v", err).inEntry(partition).at(ResourceConfig, after.ID, field.PartitionWeights)
		}
		if err := spellEntries(c, nil, weight); err != nil {
			return err.inEntry(partition).at(ResourceConfig, after.ID, field.PartitionWeights)
		}
		stated[partition] = FormatWeight(weight)
	}
	return nil
}
