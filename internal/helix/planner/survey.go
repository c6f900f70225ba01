package planner

import (
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
)

// A survey reads what placement needs of each instance's config once, for all resources.
type survey struct {
	cluster     *Cluster
	sites       map[string]*site
	reluctances map[string]rules.Reluctance // Nil until it is needed.
}

// A site is what one instance's config says.
type site struct {
	zone       string
	inNoZone   bool
	capacity   rules.Amounts
	restricted bool // Whether it has some partitions disabled.
}

// site is for an instance that has a config.
func (s *survey) site(instance string) *site {
	if known := s.sites[instance]; known != nil {
		return known
	}
	config := s.cluster.Instances[instance].Config
	zone, err := s.cluster.Settings.Topology.Zone(config)
	s.sites[instance] = &site{
		zone:       zone,
		inNoZone:   err != nil,
		capacity:   s.cluster.Capacity(instance),
		restricted: len(config.DisabledPartitions()) > 0,
	}
	return s.sites[instance]
}

// reluctant returns the live instances that are not willing to lead.
func (s *survey) reluctant() map[string]rules.Reluctance {
	if s.reluctances != nil {
		return s.reluctances
	}
	s.reluctances = map[string]rules.Reluctance{}
	for name, i := range s.cluster.Instances {
		if i.Live() && i.Reluctance != rules.Willing {
			s.reluctances[name] = i.Reluctance
		}
	}
	return s.reluctances
}

// usable describes the instances that FULL_AUTO placement keeps a resource on. One that is in
// no zone, or is not capable, keeps what it has and gets no more.
func (s *survey) usable(r *Resource, options rules.Options) []placement.Instance {
	c := s.cluster
	usable := make([]placement.Instance, 0, len(c.Names))
	takesShares := measureOf(r) == placement.ByShare
	for _, name := range c.Names {
		i := c.Instances[name]
		if !i.Usable(r) {
			continue
		}
		site := s.site(name)
		instance := placement.Instance{Name: name, Zone: site.zone}
		instance.Open = !site.inNoZone && options.Capable(name, c.Capabilities)
		if takesShares {
			instance.Share = rules.Share(i.Config)
		}
		usable = append(usable, instance)
	}
	return usable
}
