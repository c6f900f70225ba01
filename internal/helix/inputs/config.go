package inputs

import (
	"reflect"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// A keptConfig is a resource config and its weights. Those grow with the partitions, and so
// are read once and not at each pass. The zero value has read nothing.
type keptConfig struct {
	record  *helix.Record
	weights *rules.Weights
	// weighed is what else the weights were read by, or nil if they have yet to be.
	weighed *weighing
}

type weighing struct {
	mode       helix.Mode
	model      string
	capacities rules.Capacities
}

// config returns a resource config, which must not be changed.
func (rd *Reader) config(snap *spectator.Snapshot, resource string) (*helix.Record, error) {
	if rd.last != nil && rd.last != snap {
		for name := range snap.ResourceConfigs().Changes(rd.last.ResourceConfigs()) {
			if changed := rd.byResource[name]; changed != nil {
				changed.config = keptConfig{}
			}
		}
	}
	rd.last = snap

	kept := &rd.of(resource).config
	if kept.record != nil && snap.ResourceConfigs().Err(resource) == nil {
		return kept.record, nil
	}
	record, err := snap.ResourceConfigs().Get(resource)
	if record != kept.record {
		*kept = keptConfig{record: record}
	}
	return record, err
}

// weightsOf returns the weights of a resource whose settings are from the kept config.
func (k *keptConfig) weightsOf(settings rules.Resource, capacities rules.Capacities) *rules.Weights {
	now := &weighing{mode: settings.Mode, model: settings.Model, capacities: capacities}
	if !reflect.DeepEqual(now, k.weighed) {
		k.weights = settings.Weights(capacities)
		k.weighed = now
	}
	return k.weights
}
