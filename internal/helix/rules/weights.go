package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Weights says how much capacity one replica of each of a resource's partitions uses. It is immutable.
type Weights struct {
	// Err says what could not be read. Those partitions have the weight of any other.
	Err error

	own    map[string]Amounts // By partition.
	others Amounts
}

// Of returns a partition's weight, which must not be changed.
func (w *Weights) Of(partition string) Amounts {
	if weight, has := w.own[partition]; has {
		return weight
	}
	return w.others
}

// Weights reads a resource's weights, at a cost by the partitions that have one of their own. It
// returns nil if the resource uses no capacity. The cluster's default weight is for FULL_AUTO,
// and for what is left of a dropped resource. In another mode only a resource config counts.
//
// As in Java, a key that an entry lacks has the cluster's default, and not that of the resource's
// other partitions. With no default it weighs nothing.
func (r Resource) Weights(c Capacities) *Weights {
	stated := r.statedWeights()
	takesDefault := (r.Mode == helix.FullAuto || r.Mode == "") && !r.IsTask() && !r.noData
	if len(c.Keys) == 0 || (len(stated) == 0 && (!takesDefault || len(c.defaultWeight) == 0)) {
		return nil
	}

	fallback := c.fallbackWeight()
	w := &Weights{own: make(map[string]Amounts, len(stated)), others: fallback}
	all := slices.Repeat(fallback, len(stated)) // One allocation holds every entry's weight.
	var (
		reader   weightReader
		firstBad string // The least, so that the error is the same each time.
	)
	for partition, text := range stated {
		weight := all[:len(c.Keys):len(c.Keys)]
		all = all[len(c.Keys):]
		err := c.readWeight(&reader, text, weight)
		switch {
		case err != nil && (w.Err == nil || partition < firstBad):
			firstBad = partition
			w.Err = fmt.Errorf("%w: the config of resource %q: %s: %.80q: %w",
				helix.ErrBadRecord, r.config.ID, field.PartitionWeights, partition, err)
		case err != nil:
		case partition == field.OtherPartitions:
			w.others = weight
		default:
			w.own[partition] = weight
		}
	}
	if slices.Contains(fallback, Unset) {
		w.Err = cmp.Or(w.Err, w.clearUnread(c))
	}
	return w
}

func (r Resource) statedWeights() map[string]string {
	if r.config == nil {
		return nil
	}
	return r.config.Maps[field.PartitionWeights]
}

// readWeight overwrites the amounts of the keys that one entry states.
func (c Capacities) readWeight(reader *weightReader, text string, weight Amounts) error {
	return reader.read(text, func(key []byte, value jsontext.Value) (err error) {
		if k := slices.Index(c.Keys, string(key)); k >= 0 {
			weight[k], err = jsonAmount(key, value)
		}
		return err
	})
}

// fallbackWeight returns the cluster's default weight, with Unset for a key that cannot be read.
func (c Capacities) fallbackWeight() Amounts {
	weight := make(Amounts, len(c.Keys))
	for k, key := range c.Keys {
		if text, stated := c.defaultWeight[key]; stated {
			weight[k] = amount(text)
		}
	}
	return weight
}

// clearUnread takes for 0 each amount that is left of a default which cannot be read, and
// returns the error of one such default.
func (w *Weights) clearUnread(c Capacities) error {
	bad := len(c.Keys)
	clearIn := func(weight Amounts) {
		for k := range weight {
			if weight[k] == Unset {
				weight[k] = 0
				bad = min(bad, k)
			}
		}
	}
	clearIn(w.others)
	for _, weight := range w.own {
		clearIn(weight)
	}
	if bad == len(c.Keys) {
		return nil
	}
	return badAmount("the cluster config", field.DefaultWeight, c.Keys[bad], c.defaultWeight[c.Keys[bad]])
}

// IsWAGED reports a FULL_AUTO resource that Java would place with its weight-aware rebalancer.
func (r Resource) IsWAGED() bool {
	return r.Mode == helix.FullAuto && r.fields(field.RebalancerClass) == wagedRebalancer
}

// followWAGED takes the settings from where Java's WAGED does. A field of the resource config
// overrules the ideal state's even if it is blank, and the only delay is the cluster's.
func (r *Resource) followWAGED(cluster Cluster) {
	r.Delay, r.restartDelay = delays(FieldsOf(nil), cluster)
	if r.config == nil {
		return
	}
	if tag, stated := r.config.Simple[field.GroupTag]; stated {
		r.Tag = tag
	}
	if limit, stated := r.config.Simple[field.MaxPartitionsPerInstance]; stated {
		r.MaxPerInstance = count(limit)
	}
}

// onlyWeighs reports a resource config that holds nothing but weights which Java does not read.
func (r Resource) onlyWeighs() bool {
	fields := len(r.config.Simple) + len(r.config.Lists) + len(r.config.Maps)
	return fields == 1 && len(r.statedWeights()) > 0 && !r.IsWAGED()
}

// TakesShares reports whether the resource is spread in proportion to its instances' [Share],
// as Java's CRUSH strategies spread it.
func (r Resource) TakesShares() bool { return slices.Contains(crushStrategies, r.strategy()) }

// DefaultShare is the [Share] of an instance that states none.
const DefaultShare = 1000

// Share returns an instance's INSTANCE_WEIGHT.
func Share(config *instanceconfig.Config) int {
	if share := amount(config.Field(field.InstanceWeight)); share != Unset {
		return int(share)
	}
	return DefaultShare
}
