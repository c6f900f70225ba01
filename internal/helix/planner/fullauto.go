package planner

import (
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// fullAutoAssigner places the resource, unless the last layout still stands, and
// returns the function that leads each partition there.
func (p *planning) fullAutoAssigner() (func(*partition), error) {
	if !p.amends() {
		basis, err := p.layoutBasis()
		if err != nil {
			return nil, err
		}
		p.result.basis = &basis
	}
	basis := *p.result.basis
	for _, name := range basis.awaited {
		p.result.wakeAt(awaitedUntil(p.resource, p.cluster.Instances[name]))
	}
	assign := p.assignInPlace
	if err := p.resource.Settings.NeedsJava(); err != nil {
		p.result.Err = fmt.Errorf("%w, so its replicas stay where they are", err)
	} else if !p.cluster.Maintenance && p.resource.Settings.Enabled {
		// Nothing is remembered through a maintenance, so the plan that follows one can be foretold.
		assign, err = p.layoutAssigner(basis)
		if err != nil {
			return nil, err
		}
	}
	return func(part *partition) {
		part.count = basis.replicas
		part.minimum = basis.minimum
		assign(part)
	}, nil
}

func (p *planning) layoutAssigner(basis layoutBasis) (func(*partition), error) {
	layout := p.previous.layout
	stands := p.stands(layout, basis)
	pace := p.pace()
	if p.amends() && (!stands || pace.halted != p.base.halted) {
		return nil, errBroadChange
	}
	p.result.homes = p.previous.homes
	if !stands {
		layout = p.place(basis)
	}
	p.result.layout = layout
	p.result.basis = &layout.basis
	p.result.halted = pace.halted
	return func(part *partition) { p.followLayout(part, layout, pace) }, nil
}

func (p *planning) followLayout(part *partition, layout *layout, pace pace) {
	place := layout.places[part.name]
	if pinned := layout.basis.pinned[part.name]; pinned != nil {
		place = p.placeOfList(part, pinned)
	} else if place.short {
		part.noteProblem(fmt.Errorf(
			"partition %s has a place for %d of %d replicas: too few instances are live, enabled, tagged and capable",
			part.name, len(place.list), place.wanted))
	}
	p.assignPlaced(part, p.slowDown(part, place, pace))
	if pace.halted {
		p.keepFailed(part)
	}
}

// replicaCounts returns how many replicas each partition should have, and how few
// it may have while an instance is awaited.
func (p *planning) replicaCounts(usable int) (replicas, minimum int, err error) {
	replicas = p.resource.Settings.Replicas(p.model, usable)
	// A count of 0 is how Java leaves a resource that is not set up yet. Taking it
	// at its word would drop every replica.
	if replicas <= 0 && p.result.listed > 0 {
		return 0, 0, fmt.Errorf("%w: %s is %q, and FULL_AUTO needs 1 or more",
			helix.ErrBadRecord, field.Replicas, p.resource.Ideal.Field(field.Replicas))
	}
	replicas = min(replicas, p.model.Places())
	minimum = min(p.resource.Settings.MinActive(replicas), replicas)
	return replicas, minimum, nil
}
