package planner

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// fullAutoAssigner places the resource, unless the last layout still stands, and
// returns the function that leads each partition there.
func (p *planning) fullAutoAssigner() (func(*partition), error) {
	p.dependOnEveryInstance()
	p.throttled = true
	basis, err := p.layoutBasis()
	if err != nil {
		return nil, err
	}
	assign := p.assignInPlace
	if !p.cluster.Maintenance && p.resource.Settings.Enabled {
		layout := p.remembered.layout
		if layout == nil || !layout.basis.equal(basis) {
			layout = p.place(basis)
		}
		p.memory.layout = layout
		assign = func(part *partition) { p.assignPlaced(part, layout) }
	}
	return func(part *partition) {
		if part.listed {
			part.minimum = basis.minimum
			assign(part)
		}
	}, nil
}

// replicaCounts returns how many replicas each partition should have, and how few
// it may have while an instance is awaited.
func (p *planning) replicaCounts(usable int) (replicas, minimum int, err error) {
	replicas = p.resource.Settings.Replicas(usable)
	// A count of 0 is how Java leaves a resource that is not set up yet. Taking it
	// at its word would drop every replica.
	hasPartitions := slices.ContainsFunc(p.partitions, func(part *partition) bool { return part.listed })
	if replicas <= 0 && hasPartitions {
		return 0, 0, fmt.Errorf("%w: %s is %q, and FULL_AUTO needs 1 or more",
			helix.ErrBadRecord, field.Replicas, p.resource.Ideal.Field(field.Replicas))
	}
	replicas = min(replicas, p.model.Places())
	minimum = min(p.resource.Settings.MinActive(replicas), replicas)
	return replicas, minimum, nil
}

// holders returns the replicas that exist or are being made, the most advanced first.
func (p *planning) holders(part *partition) []*replica {
	holders := slices.DeleteFunc(slices.Clone(part.replicas), func(r *replica) bool {
		if r.pending != nil {
			return r.pending.To == helix.Dropped
		}
		return !r.stored
	})
	slices.SortStableFunc(holders, p.byProgress)
	return holders
}

// works reports whether a replica serves, and is not about to stop.
func (p *planning) works(part *partition, r *replica) bool {
	stopping := r.pending != nil && !p.serving.Serves(part.name, r.pending.To)
	return p.serving.Serves(part.name, r.state) && !stopping && !p.disabled(part, r)
}

// assignInPlace moves no replica, but still fails over.
func (p *planning) assignInPlace(part *partition) {
	var list []string
	for _, r := range p.holders(part) {
		list = append(list, r.Name)
	}
	p.assignList(part, list)
}

// assignPlaced follows the layout, but makes before it breaks: a replica that the
// layout has no place for is dropped only once another works in its stead.
func (p *planning) assignPlaced(part *partition, layout *layout) {
	place := layout.places[part.name]
	tooFewInstances := len(place.list) < place.wanted
	if tooFewInstances && p.Err == nil {
		p.Err = fmt.Errorf(
			"partition %s has a place for %d of %d replicas: too few instances are live, enabled, tagged and capable",
			part.name, len(place.list), place.wanted)
	}

	// Unfilled counts the layout's places that no working replica fills, and working
	// the replicas that work and are certain to be kept.
	unfilled, working := place.wanted, 0
	var outgoing []*replica
	for _, r := range p.holders(part) {
		switch {
		case slices.Contains(place.reserved, r.Name):
			p.keepIdle(r)
			if p.works(part, r) {
				working++
			}
		case !slices.Contains(place.list, r.Name):
			outgoing = append(outgoing, r)
		case p.works(part, r):
			unfilled--
			working++
		}
	}

	// Each unfilled place keeps one outgoing replica, the most useful first.
	slices.SortStableFunc(outgoing, func(a, b *replica) int { return p.usefulness(part, b) - p.usefulness(part, a) })
	list := slices.Clip(place.list)
	for _, r := range outgoing {
		if unfilled <= 0 && !p.stillNeeded(part, r, working, layout.basis.replicas) {
			continue
		}
		unfilled--
		if p.works(part, r) {
			working++
		}
		p.keepIdle(r)
		// One that does not serve is brought up only if no replacement can come.
		if p.serving.Serves(part.name, r.state) || tooFewInstances {
			list = append(list, r.Name)
		}
	}
	p.assignList(part, list)
}

// usefulness is greatest for a replica that clients can use, and next for one that
// at least works, and so can be copied from.
func (p *planning) usefulness(part *partition, r *replica) int {
	switch {
	case !p.works(part, r):
		return 0
	case !rules.Routable(r.Config):
		return 1
	default:
		return 2
	}
}

// stillNeeded reports whether an outgoing replica must stay although every place in
// the layout is filled. That happens where places are reserved for awaited
// instances: those do no work, so they justify no drop.
func (p *planning) stillNeeded(part *partition, r *replica, working, replicas int) bool {
	if !p.works(part, r) {
		return false
	}
	belowMinimum := working < max(part.minimum, 1)
	// An evacuation does not wait for the awaited, and goes on down to the minimum.
	// A move that nobody asked for keeps the full count.
	belowCount := working < replicas && rules.TakesNewReplicas(r.Config)
	return belowMinimum || belowCount
}
