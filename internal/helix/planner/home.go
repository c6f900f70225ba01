package planner

import (
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/placement"
)

// When a cluster restarts, the first instances to return are given the replicas of those that
// have yet to. Such a stand-in may have come up empty, as nothing served that it could be
// copied from. Once loaded, nothing tells it from a replica that has been there for years, and
// evening out would drop either. So a leader remembers where a partition was before it lost a
// holder. If it then loses them all, every other replica gives way to those that return.

// homeTime is how long that is remembered. A stand-in is then a replica like any other.
const homeTime = 10 * time.Minute

// A home is where a partition was before it lost a holder.
type home struct {
	instances []string
	left      time.Time
	// wentDown says that at some time since then no replica served.
	wentDown bool
}

// standIns returns those of a partition's holders that are to give way to any other, and
// remembers its home for the next layout. Asked is what it needs placed now.
func (p *planning) standIns(part *partition, asked placement.Partition, basis *layoutBasis) []string {
	h, away := p.recallHome(part, asked, basis)
	if !away {
		return nil
	}
	works := func(r *replica) bool { return p.works(part, r) }
	h.wentDown = h.wentDown || !slices.ContainsFunc(part.replicas, works)
	p.result.homes[part.name] = h
	if !h.wentDown {
		return nil
	}
	return h.others(asked.Holders)
}

// recallHome returns a partition's home, and false if it has none to wait for.
func (p *planning) recallHome(part *partition, asked placement.Partition, basis *layoutBasis) (home, bool) {
	h, known := p.previous.homes[part.name]
	if !known {
		return p.homeJustLeft(part, asked, basis)
	}
	// A new leader learns a home from the replicas that instances bring back.
	replicas := p.resource.Settings.Replicas(p.model, len(p.cluster.Names))
	for _, r := range part.replicas {
		broughtBack := r.stored && r.state == p.model.Initial() && !slices.Contains(h.instances, r.Name)
		if broughtBack && len(h.instances) < replicas {
			h.instances = append(slices.Clip(h.instances), r.Name)
		}
	}
	// An instance that is still lost may bring back a stand-in.
	over := !basis.someAreLost && len(h.others(asked.Holders)) == 0 && len(h.instances) >= replicas
	return h, !over && p.cluster.Now.Sub(h.left) < homeTime
}

// homeJustLeft finds out whether a partition has lost a holder since the last layout.
func (p *planning) homeJustLeft(part *partition, asked placement.Partition, basis *layoutBasis) (home, bool) {
	last := p.previous.layout
	if last == nil {
		short := len(asked.Holders) < asked.Replicas
		return home{instances: asked.Holders, left: p.cluster.Now}, short && basis.someAreLost
	}
	place := last.placeOf(part.name)
	h := home{instances: slices.Concat(place.list, place.reserved), left: p.cluster.Now}
	isLost := func(name string) bool { return !p.cluster.Instances[name].Live() }
	return h, slices.ContainsFunc(h.instances, isLost)
}

// others returns those of a partition's holders that are not at its home.
func (h home) others(holders []string) []string {
	atHome := func(name string) bool { return slices.Contains(h.instances, name) }
	return slices.DeleteFunc(slices.Clone(holders), atHome)
}
