package planner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// whyInPlace returns why a FULL_AUTO resource cannot be placed, or nil.
func (p *planning) whyInPlace() error {
	if err := p.resource.Settings.NeedsJava(); err != nil || p.resource.Weights == nil {
		return err
	}
	return p.resource.Weights.Err
}

// isPlaced reports whether the resource follows a layout. Nothing is remembered through a
// maintenance, so the plan that follows one can be foretold.
func (p *planning) isPlaced() bool {
	settings := p.resource.Settings
	return settings.Mode == helix.FullAuto && settings.Enabled && !p.cluster.Maintenance && p.whyInPlace() == nil
}

func (p *planning) lacksLayout() bool { return p.layout == nil && p.isPlaced() }

// checkLayout finds a FULL_AUTO resource's basis, and gives up a layout that no longer stands.
func (p *planning) checkLayout() error {
	if p.resource.Settings.Mode != helix.FullAuto {
		p.layout = nil
		return nil
	}
	basis, err := p.layoutBasis()
	if err != nil {
		return err
	}
	if p.amends() && !basis.treatsPartitionsAs(p.base.basis) {
		return errBroadChange
	}
	p.result.basis = basis
	if !p.isPlaced() {
		p.layout = nil
		return nil
	}
	if !p.stands(p.layout, basis) {
		p.layout = nil
	}
	// A home that has run out is found again for as long as one of its instances is awaited.
	mayGainHomes := p.layout == nil && len(basis.awaited) > 0
	if p.amends() && (mayGainHomes || p.pace().halted != p.base.halted) {
		return errBroadChange
	}
	p.result.homes = p.previous.homes
	return nil
}

// fullAutoAssigner returns the function that leads each partition to its place in the
// layout, or with no layout keeps it where it is.
func (p *planning) fullAutoAssigner() func(*partition) {
	basis := p.result.basis
	for _, name := range basis.awaited {
		p.result.wakeAt(awaitedUntil(p.resource, p.cluster.Instances[name]))
	}
	if err := p.whyInPlace(); err != nil {
		p.result.Err = fmt.Errorf("%w, so its replicas stay where they are", err)
	}
	assign := p.assignInPlace
	if layout := p.layout; layout != nil {
		pace := p.pace()
		p.result.layout = layout
		p.result.basis = layout.basis
		p.result.halted = pace.halted
		assign = func(part *partition) { p.followLayout(part, layout, pace) }
	}
	return func(part *partition) {
		part.count = basis.replicas
		part.minimum = basis.minimum
		assign(part)
	}
}

func (p *planning) followLayout(part *partition, layout *layout, pace pace) {
	place := layout.placeOf(part.name)
	if pinned := layout.basis.pinned[part.name]; pinned != nil {
		place = p.placeOfList(part, pinned)
	} else if place.shortage != nil {
		part.noteProblem(errors.New(place.shortage.String()))
	} else if place.short {
		part.noteProblem(fmt.Errorf(
			"partition %s has a place for %d of %d replicas: too few instances are live, enabled, tagged and capable",
			part.name, len(place.list), place.wanted))
	}
	place = p.slowDown(part, place, pace)
	place.leadersStay = layout.basis.pinned[part.name] == nil && p.successorHasFailed(part, place.list)
	p.assignPlaced(part, place)
	if pace.halted {
		p.keepFailed(part)
	}
}

// successorHasFailed reports whether a replica that a list has lead is in ERROR, while the present
// leaders may stay where they are. The next in the list was not chosen to lead, and the
// revision of the layout would only have it hand the top state back.
func (p *planning) successorHasFailed(part *partition, list []string) bool {
	hasFailed := func(instance string) bool {
		r := part.replicaOn(instance)
		return r != nil && r.state == helix.Error
	}
	mustGo := func(r *replica) bool { return p.leads(r) && !r.Usable(p.resource) }
	chosen := list[:min(p.model.Leaders(), len(list))]
	return slices.ContainsFunc(chosen, hasFailed) && !slices.ContainsFunc(part.replicas, mustGo)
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
