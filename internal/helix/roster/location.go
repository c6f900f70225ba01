package roster

import (
	"context"
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// ParseDomain reads a DOMAIN, such as "zone=a,host=h1".
func ParseDomain(text string) (map[string]string, error) {
	domain := map[string]string{}
	text = strings.TrimSpace(text)
	if text == "" {
		return domain, nil
	}
	for pair := range strings.SplitSeq(strings.TrimRight(text, ","), ",") {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" || strings.Contains(value, "=") {
			return nil, fmt.Errorf("%w: %q in domain %q is not key=value", helix.ErrInvalid, pair, text)
		}
		domain[key] = value
	}
	return domain, nil
}

// domainOf takes a DOMAIN that cannot be read for an empty one.
func domainOf(config *helix.Record) map[string]string {
	domain, _ := ParseDomain(config.Simple[field.Domain])
	return domain
}

func topologyOf(clusterConfig *helix.Record) operation.Topology {
	return operation.Topology{
		Aware:    clusterConfig.Bool(field.TopologyAware, false),
		Levels:   clusterConfig.Simple[field.Topology],
		ZoneType: strings.TrimSpace(clusterConfig.Simple[field.FaultZoneType]),
	}
}

// CompleteDomain gives a DOMAIN that lacks the topology's last level the instance's id
// there, which is its place already. Java's controller would else take all such instances
// of a zone for one leaf, and fail. An empty DOMAIN stays empty, for a participant to seed.
func (c *Check) CompleteDomain(ctx context.Context, id string, config *helix.Record) error {
	domain := domainOf(config)
	if len(domain) == 0 {
		return nil
	}
	topology, err := c.readTopology(ctx)
	if err != nil {
		return err
	}
	last := topology.LastLevel()
	if last == "" || domain[last] != "" {
		return nil
	}
	given := config.Simple[field.Domain]
	completed := strings.TrimRight(strings.TrimSpace(given), ",") + "," + last + "=" + id
	if read, _ := ParseDomain(completed); read[last] != id {
		return fmt.Errorf("%w: its %s %q lacks the level %q, and its id cannot stand there: give that level",
			helix.ErrInvalid, field.Domain, given, last)
	}
	config.Simple[field.Domain] = completed
	return nil
}

// relocated reports whether an edit changes what an instance says of where it is.
func relocated(before, after *helix.Record) bool {
	return before.Simple[field.Domain] != after.Simple[field.Domain] ||
		before.Simple[field.ZoneID] != after.Simple[field.ZoneID]
}

// checkLocated refuses an instance that would stop Java's controller, if there is a sign
// of Java. Strand's only gives it no replicas, until its participant brings a DOMAIN.
func (c *Check) checkLocated(ctx context.Context, config *helix.Record) error {
	topology, err := c.readTopology(ctx)
	if err != nil {
		return err
	}
	return c.refuseAmongJava(ctx, whyUnlocated(topology, config))
}

func whyUnlocated(topology operation.Topology, config *helix.Record) error {
	if !operation.InTree(asTwin(config)) {
		return nil
	}
	return topology.CheckLocated(domainOf(config), config.Simple[field.ZoneID])
}
