package planner

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// FindSwaps works out [Cluster.Swaps] from the instances.
func (c *Cluster) FindSwaps() []rules.Swap {
	return c.Settings.Topology.Swaps(c.configs())
}

// assignMirrors gives the new instance of each host swap what the old one is to have.
func (p *planning) assignMirrors(part *partition) {
	for _, swap := range p.cluster.Swaps {
		old, mirror := p.replica(part, swap.Old), p.replica(part, swap.Mirror)
		if mirror == nil || p.serving.Serves(part.name, mirror.target) {
			continue // It is lost, or has a place in its own right.
		}
		state := p.mirroredState(part, old, mirror)
		if state == helix.Dropped {
			continue
		}
		p.keepIdle(mirror)
		free := rules.Candidate(mirror.Config, p.resource.Name, part.name, mirror.state)
		if free && p.resource.Settings.Enabled && p.mayServe(part, mirror) {
			mirror.target = state
		}
	}
}

// mirroredState returns the state that a mirror is to have, or DROPPED. Old is nil if that
// instance is lost. The mirror then keeps what it has, since to complete the swap is the
// quickest way to mend the cluster.
func (p *planning) mirroredState(part *partition, old, mirror *replica) string {
	exists := mirror.stored || mirror.pending != nil
	switch {
	case !exists && (old == nil || p.cluster.Maintenance):
		return helix.Dropped
	case old != nil:
		return p.model.MirrorOf(old.target)
	case p.works(part, mirror):
		return p.model.MirrorOf(mirror.state)
	default:
		return p.model.MirrorOf(p.model.Top().Name)
	}
}
