package resourcespec

import (
	"cmp"
	"errors"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// Strand's controller names its placement rules in a simple field of the leader's
// node, so that others can tell whether a FULL_AUTO resource is as it will leave it.
const (
	PlacementField = "STRAND_PLACEMENT"
	Placement      = "1"
)

var errNoZone = errors.New("its DOMAIN names no fault zone")

// A Topology divides a cluster into fault zones. The zero Topology has none.
type Topology struct {
	aware          bool
	path, zoneType string
}

// ParseTopology reads a cluster config.
func ParseTopology(r *helix.Record) Topology {
	return Topology{r.Bool("TOPOLOGY_AWARE_ENABLED", false), r.Simple["TOPOLOGY"], strings.TrimSpace(r.Simple["FAULT_ZONE_TYPE"])}
}

// Zone returns an instance's fault zone, which is "" if the cluster has no
// zones. It is an error if the cluster has them and the instance is in none.
func (t Topology) Zone(config *instanceconfig.Config) (string, error) {
	if !t.aware || t.path != "" && t.zoneType == "" {
		return "", nil
	}
	domain, err := config.Domain()
	zone := domain[cmp.Or(t.zoneType, "zone")]
	if t.path == "" {
		zone = cmp.Or(config.Field("HELIX_ZONE_ID"), zone)
	}
	if zone == "" {
		return "", cmp.Or(err, errNoZone)
	}
	return zone, nil
}
