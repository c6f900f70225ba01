package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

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
func (r Resource) Weights(c Capacities) *Weights {
	var stated map[string]string
	if r.config != nil {
		stated = r.config.Maps[field.PartitionWeights]
	}
	takesDefault := (r.Mode == helix.FullAuto || r.Mode == "") && !r.IsTask() && !r.noData
	if len(c.Keys) == 0 || (len(stated) == 0 && (!takesDefault || len(c.defaultWeight) == 0)) {
		return nil
	}

	fallback := make(Amounts, len(c.Keys))
	for k, key := range c.Keys {
		fallback[k] = int64(max(count(c.defaultWeight[key]), 0))
	}
	w := &Weights{own: make(map[string]Amounts, len(stated)), others: fallback}
	for _, partition := range slices.Sorted(maps.Keys(stated)) {
		weight, err := c.parseWeight(stated[partition], fallback)
		switch {
		case err != nil && w.Err == nil:
			w.Err = fmt.Errorf("%w: %s of %q: %w", helix.ErrBadRecord, field.PartitionWeights, partition, err)
		case err != nil:
		case partition == field.OtherPartitions:
			w.others = weight
		default:
			w.own[partition] = weight
		}
	}
	return w
}

// parseWeight reads one entry. As in Java, a key that it lacks has the cluster's default, and
// not that of the resource's other partitions.
func (c Capacities) parseWeight(text string, fallback Amounts) (Amounts, error) {
	var stated map[string]uint32
	if err := json.Unmarshal([]byte(text), &stated); err != nil {
		return nil, err
	}
	weight := slices.Clone(fallback)
	for k, key := range c.Keys {
		if amount, has := stated[key]; has {
			weight[k] = int64(amount)
		}
	}
	return weight, nil
}

// IsWAGED reports a FULL_AUTO resource that Java would place with its weight-aware rebalancer.
func (r Resource) IsWAGED() bool {
	return r.Mode == helix.FullAuto && r.fields(field.RebalancerClass) == wagedRebalancer
}

// TakesShares reports whether the resource is spread in proportion to its instances' [Share],
// as Java's CRUSH strategies spread it.
func (r Resource) TakesShares() bool { return slices.Contains(crushStrategies, r.strategy()) }

// DefaultShare is the [Share] of an instance that states none.
const DefaultShare = 1000

// Share returns an instance's INSTANCE_WEIGHT.
func Share(config *instanceconfig.Config) int {
	if share := count(config.Field(field.InstanceWeight)); share != Unset {
		return share
	}
	return DefaultShare
}
