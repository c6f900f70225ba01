package admin

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A definition gives a resource's weights a place of their own. They are compared and stored like
// any other setting of its config.

// withoutUnreadWeights returns a resource config as a definition has it, and what that leaves out.
// No new cluster would accept a weight for a key or a partition that does not exist.
func (t *txn) withoutUnreadWeights(ideal, config *helix.Record) (*helix.Record, []*rules.SettingError, error) {
	stated := maps.Clone(config.Maps[field.PartitionWeights])
	if len(stated) == 0 {
		return config, nil, nil
	}
	c, err := t.readCapacities()
	if err != nil {
		return nil, nil, err
	}
	exists := mayHave(ideal)
	unread := c.UnreadWeights(config, exists)
	for _, misfit := range unread {
		partition := misfit.Entry
		if len(c.Keys) > 0 && (partition == field.OtherPartitions || exists(partition)) {
			stated[partition] = c.MergeWeight(stated[partition], nil)
		} else {
			delete(stated, partition)
		}
	}
	return withWeights(config, stated), unread, nil
}

// omitUnread notes all that is left out of one place in one error, since there may be very many.
func (c *contents) omitUnread(at Place, unread []*rules.SettingError) {
	switch len(unread) {
	case 0:
	case 1:
		c.omit(at, withoutField(unread[0]))
	default:
		c.omit(at, fmt.Errorf("%w (and %d more)", withoutField(unread[0]), len(unread)-1))
	}
}

// takeWeights moves the weights out of a config's settings. It returns nil if there are none.
func takeWeights(config Settings) map[string]map[string]int {
	stated := config[field.PartitionWeights].Map
	delete(config, field.PartitionWeights)
	if len(stated) == 0 {
		return nil
	}
	weights := make(map[string]map[string]int, len(stated))
	for partition, text := range stated {
		weights[partition], _ = rules.ParseWeight(text) // Settings holds no bad value.
	}
	return weights
}

// configEdit returns what is to change in the resource's config, its weights included.
func (r resourceApplier) configEdit(stored storedSettings) (settingsEdit, error) {
	edit, extra, err := stored.diff(r.def.Config, r.at.child("config"))
	if err != nil {
		return nil, err
	}
	at := r.at.child("weights")
	leftOut := slices.Contains(extra, field.PartitionWeights)
	extra = slices.DeleteFunc(extra, func(name string) bool { return name == field.PartitionWeights })
	r.pruneSettings(edit, extra, r.at.child("config"))
	if r.def.Weights == nil {
		if leftOut && r.prunes(at) {
			edit[field.PartitionWeights] = fieldEdit{}
		}
		return edit, nil
	}
	for typedName, typed := range r.def.Config {
		if name, _, _ := parseSetting(rules.ResourceConfig, typedName, typed); name == field.PartitionWeights {
			return nil, invalidAt(at, "the config's %s is the same, and is given too", typedName)
		}
	}
	wanted := Setting{Map: make(map[string]string, len(r.def.Weights))}
	for partition, weight := range r.def.Weights {
		wanted.Map[partition] = rules.FormatWeight(weight)
	}
	if wanted.empty() || !wanted.equal(stored.values[field.PartitionWeights]) {
		edit[field.PartitionWeights] = fieldEdit{typedName: field.PartitionWeights, value: wanted}
	}
	return edit, nil
}

// checkNotWeighed refuses to prune a partition to which the definition itself gives a weight.
func (r resourceApplier) checkNotWeighed(pruned []string) error {
	for _, partition := range pruned {
		if _, weighed := r.def.Weights[partition]; weighed {
			return invalidAt(r.at.child("weights", partition),
				"it would be pruned, since it is not among the partitions")
		}
	}
	return nil
}
