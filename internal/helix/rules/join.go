package rules

import (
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
	if !t.Aware {
		return nil
	}
	if t.path == "" {
		if config.Field(field.ZoneID) == "" {
			return fmt.Errorf("%w: the cluster is topology aware, and the instance has no %s",
				helix.ErrInvalid, field.ZoneID)
		}
		return nil
	}
	domain, err := config.Domain()
	if err != nil {
		return err
	}
	if _, err := t.Zone(config); err != nil || len(domain) == 0 {
		return fmt.Errorf("%w: the cluster has topology %s, and the instance's %s is %q",
			helix.ErrInvalid, t.path, field.Domain, config.Field(field.Domain))
	}
	return nil
}
