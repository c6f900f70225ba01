package roster

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// ChangeTopology checks an edit of the cluster's config, which must not bring instances
// where they could not have gone one by one. It adds no guards, so an instance that
// changes at the same moment escapes it.
func (c *Check) ChangeTopology(ctx context.Context, before, after *helix.Record) error {
	old, next := topologyOf(before), topologyOf(after)
	if old == next {
		return nil
	}
	configs, err := c.readAll(ctx, layout.InstanceConfigs)
	if err != nil {
		return err
	}
	if err := checkNoNewTwins(old, next, configs); err != nil {
		return err
	}
	return c.refuseAmongJava(ctx, whyNoTree(next, configs))
}

func (s stored) assignable() bool { return operation.RoleOf(asTwin(s.record)).Assignable }

func (s stored) placeIn(topology operation.Topology) string {
	return topology.Place(domainOf(s.record), s.name)
}

func checkNoNewTwins(old, next operation.Topology, configs []stored) error {
	holders := map[string]stored{} // The assignable instance of each new place.
	for _, config := range configs {
		if !config.assignable() {
			continue
		}
		place := config.placeIn(next)
		holder, taken := holders[place]
		if taken && holder.placeIn(old) != config.placeIn(old) {
			return fmt.Errorf("%w: %s and %s would both have the place %q in the topology",
				helix.ErrInvalid, holder.name, config.name, place)
		}
		holders[place] = config
	}
	return nil
}

// whyNoTree says why Java's controller could not build a topology's tree from the configs.
func whyNoTree(topology operation.Topology, configs []stored) error {
	if why := topology.CheckLevels(); why != nil {
		return why
	}
	holders := map[[2]string]string{} // The assignable instance of each leaf.
	for _, config := range configs {
		if why := whyUnlocated(topology, config.record); why != nil {
			return fmt.Errorf("instance %s: %w", config.name, why)
		}
		if !config.assignable() {
			continue
		}
		leaf := topology.Leaf(domainOf(config.record), config.name)
		if holder, taken := holders[leaf]; taken {
			return fmt.Errorf("%s and %s need a DOMAIN with a %q of their own",
				holder, config.name, topology.LastLevel())
		}
		holders[leaf] = config.name
	}
	return nil
}
