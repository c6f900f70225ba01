package rules

import (
	"cmp"
	"errors"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

var errNoZone = errors.New("its DOMAIN names no fault zone")

// A Topology divides a cluster into fault zones. The zero Topology has none.
type Topology struct {
	// Aware says that the cluster asks for placement by its topology.
	Aware bool

	path     string // The levels of a DOMAIN, such as "/zone/host".
	zoneType string // The level that is a fault zone.
}

func parseTopology(config *helix.Record) Topology {
	return Topology{
		Aware:    config.Bool(field.TopologyAware, false),
		path:     config.Simple[field.Topology],
		zoneType: strings.TrimSpace(config.Simple[field.FaultZoneType]),
	}
}

// Zone returns an instance's fault zone, which is "" if the cluster has no
// zones. It is an error if the cluster has them and the instance is in none.
func (t Topology) Zone(config *instanceconfig.Config) (string, error) {
	// With levels and none of them named as the zone, each instance is its own.
	levelsOnly := t.path != "" && t.zoneType == ""
	if !t.Aware || levelsOnly {
		return "", nil
	}
	domain, err := config.Domain()
	zone := domain[cmp.Or(t.zoneType, "zone")]
	if t.path == "" {
		zone = cmp.Or(config.Field(field.ZoneID), zone) // Helix's older way to name it.
	}
	if zone == "" {
		return "", cmp.Or(err, errNoZone)
	}
	return zone, nil
}

// HasLocation reports whether an instance says anything of where it is. Java's
// strategies may then leave it idle to keep replicas apart.
func HasLocation(config *instanceconfig.Config) bool {
	return config.Field(field.Domain) != "" || config.Field(field.ZoneID) != ""
}

// LogicalID returns the place that an instance fills: the last level of its DOMAIN, or
// where it has none, its own id. Two instances with the same are twins, as a host and its
// replacement are. Java's controller can place replicas on only one of them.
func (t Topology) LogicalID(config *instanceconfig.Config) string {
	domain, _ := config.Domain() // One that cannot be read names no place.
	return t.forJava().Place(domain, config.ID())
}

func (t Topology) forJava() operation.Topology {
	return operation.Topology{Aware: t.Aware, Levels: t.path, ZoneType: t.zoneType}
}
