package rules

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// Capacities and weights misfit in two ways. One that is unread names a key or a partition that
// does not exist, and has no effect. One that is missing stops Java's WAGED for the whole cluster.

// KeyMisfits finds the keys in a cluster config that cannot be told apart, and the defaults and
// scoring keys that are unread.
func KeyMisfits(config *helix.Record) []*SettingError {
	c := parseCapacities(config)
	var misfits []*SettingError
	add := func(name string, errs ...*SettingError) {
		for _, err := range errs {
			misfits = append(misfits, err.at(ClusterConfig, config.ID, name))
		}
	}
	for i, key := range c.Keys {
		switch {
		case strings.TrimSpace(key) == "" || strings.ContainsAny(key, "=,"):
			add(field.CapacityKeys, refuse("%.80q is not the name of a key, such as DISK", key))
		case slices.ContainsFunc(c.Keys[:i], func(other string) bool { return strings.EqualFold(key, other) }):
			add(field.CapacityKeys, refuse("%.80q differs from another key only in letter case", key))
		}
	}
	add(field.DefaultCapacity, c.unknownKeys(maps.Keys(c.defaultCapacity))...)
	add(field.DefaultWeight, c.unknownKeys(maps.Keys(c.defaultWeight))...)
	add(field.ScoringKeys, c.unknownKeys(slices.Values(config.Lists[field.ScoringKeys]))...)
	return misfits
}

// unknownKeys refuses each of a record's keys that the cluster does not have. It suggests only a
// key that the record lacks, since GPU beside CPU is no misspelling.
func (c Capacities) unknownKeys(keys iter.Seq[string]) []*SettingError {
	stated := slices.Sorted(keys)
	var unknown []*SettingError
	for _, key := range stated {
		if slices.Contains(c.Keys, key) {
			continue
		}
		lacked := slices.DeleteFunc(slices.Clone(c.Keys), func(k string) bool { return slices.Contains(stated, k) })
		nearest, _ := spelling.Nearest(key, lacked)
		err := refuse("%.80q is not among the cluster's %s", key, field.CapacityKeys)
		unknown = append(unknown, err.suggest(nearest))
	}
	return unknown
}

// UnreadCapacities finds the keys of an instance's capacity that the cluster does not have.
func (c Capacities) UnreadCapacities(config *instanceconfig.Config) []*SettingError {
	unread := c.unknownKeys(maps.Keys(config.Map(field.Capacity)))
	for i, err := range unread {
		unread[i] = err.at(InstanceConfig, config.ID(), field.Capacity)
	}
	return unread
}

// MissingCapacities finds the keys of which an [Assignable] instance has no capacity.
func (c Capacities) MissingCapacities(config *instanceconfig.Config) []*SettingError {
	if !Assignable(config) {
		return nil
	}
	var missing []*SettingError
	for _, key := range lacking(c, config.Map(field.Capacity), c.defaultCapacity) {
		err := refuse("it has no %.80q, and nor has the cluster's %s", key, field.DefaultCapacity)
		missing = append(missing, err.at(InstanceConfig, config.ID(), field.Capacity))
	}
	return missing
}

// StatedBy reports whether an instance has a capacity of its own for some key. One that has
// none may bring them all when it starts.
func (c Capacities) StatedBy(config *instanceconfig.Config) bool {
	return len(lacking(c, config.Map(field.Capacity), nil)) < len(c.Keys)
}

// lacking returns the cluster's keys that neither a record nor the cluster's defaults have.
func lacking[V any](c Capacities, stated map[string]V, defaults map[string]string) []string {
	var keys []string
	for _, key := range c.Keys {
		_, isStated := stated[key]
		_, hasDefault := defaults[key]
		if !isStated && !hasDefault {
			keys = append(keys, key)
		}
	}
	return keys
}

// statedWeights yields, in order, the weights of a resource config that can be read. It may be nil.
func statedWeights(config *helix.Record) iter.Seq2[string, map[string]int] {
	return func(yield func(string, map[string]int) bool) {
		if config == nil {
			return
		}
		var reader weightReader
		stated := config.Maps[field.PartitionWeights]
		for _, partition := range slices.Sorted(maps.Keys(stated)) {
			weight, err := reader.parse(stated[partition])
			if err == nil && !yield(partition, weight) {
				return
			}
		}
	}
}

// UnreadWeights finds the weights in a resource config, which may be nil, that are for a key or a
// partition that does not exist.
func (c Capacities) UnreadWeights(config *helix.Record, exists func(partition string) bool) []*SettingError {
	var unread []*SettingError
	for partition, weight := range statedWeights(config) {
		errs := c.unknownKeys(maps.Keys(weight))
		if partition != field.OtherPartitions && !exists(partition) {
			nearest, _ := spelling.Nearest(partition, []string{field.OtherPartitions})
			errs = []*SettingError{refuse("the resource has no such partition").suggest(nearest)}
		}
		for _, err := range errs {
			unread = append(unread, err.inEntry(partition).at(ResourceConfig, config.ID, field.PartitionWeights))
		}
	}
	return unread
}

// MissingWeights finds the keys for which a partition of the resource has no weight, or a new one
// would have none. Only a WAGED resource must have weights at all.
func (r Resource) MissingWeights(resource string, c Capacities) []*SettingError {
	var missing []*SettingError
	add := func(partition string, weight map[string]int) {
		for _, key := range lacking(c, weight, c.defaultWeight) {
			err := refuse("it has no weight of %.80q, and nor has the cluster's %s", key, field.DefaultWeight)
			missing = append(missing, err.inEntry(partition).at(ResourceConfig, resource, field.PartitionWeights))
		}
	}
	_, hasDefault := r.statedWeights()[field.OtherPartitions]
	if !hasDefault && (r.IsWAGED() || len(r.statedWeights()) > 0) {
		add(field.OtherPartitions, nil)
	}
	for partition, weight := range statedWeights(r.config) {
		add(partition, weight)
	}
	return missing
}
