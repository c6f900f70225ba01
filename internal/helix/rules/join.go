package rules

import (
	"cmp"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// CheckAutoJoin says why an instance that nobody has added may not add itself with
// this config. The error is a [helix.ErrNotFound] if the cluster lets none do so,
// and else that of [Topology.Check].
func (c Cluster) CheckAutoJoin(config *instanceconfig.Config) error {
	if !c.AutoJoin {
		return fmt.Errorf("instance %w: add it to the cluster, or set %s in the cluster's config",
			helix.ErrNotFound, field.AutoJoin)
	}
	return c.Topology.Check(config)
}

// Check returns a [helix.ErrInvalid] unless an instance has a place in the topology
// under either kind of controller. Each asks for something that the other does not:
//
//   - Java's needs HELIX_ZONE_ID if the cluster names no levels, and else a DOMAIN. It
//     places nothing at all while one instance lacks that.
//   - [Topology.Zone] needs the fault zone's level in the DOMAIN, where Java would put
//     all that lack it in one default zone.
func (t Topology) Check(config *instanceconfig.Config) error {
	domain, unreadable := config.Domain()
	if why := t.forJava().CheckLocated(domain, config.Field(field.ZoneID)); why != nil {
		return cmp.Or(unreadable, fmt.Errorf("%w: %w", helix.ErrInvalid, why))
	}
	if _, err := t.Zone(config); err != nil {
		return fmt.Errorf("%w: the cluster has topology %s, and the instance's %s is %q",
			helix.ErrInvalid, t.path, field.Domain, config.Field(field.Domain))
	}
	return nil
}
