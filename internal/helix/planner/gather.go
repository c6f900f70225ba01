package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
)

// gather makes the partitions that are to be planned, with their current states and queued
// messages. They and their replicas end up in an order that no map's order affects.
func (p *planning) gather() error {
	if !p.amends() {
		p.gatherAll()
	} else if err := p.gatherTouched(); err != nil {
		return err
	}
	slices.SortFunc(p.partitions, func(a, b *partition) int { return strings.Compare(a.name, b.name) })
	for _, part := range p.partitions {
		p.addQueued(part)
		slices.SortFunc(part.replicas, func(a, b *replica) int { return strings.Compare(a.Name, b.Name) })
	}
	return nil
}

func (p *planning) gatherAll() {
	var listed []string
	if p.resource.Ideal != nil {
		listed = p.resource.Ideal.Partitions()
	}
	p.result.listed = len(listed)

	byName := make(map[string]*partition, len(listed))
	named := func(name string) *partition {
		part := byName[name]
		if part == nil {
			part = &partition{name: name}
			byName[name] = part
			p.partitions = append(p.partitions, part)
		}
		return part
	}
	for _, name := range listed {
		named(name).listed = true
	}
	for name := range p.resource.Holders.All() {
		named(name)
	}
	for m := range p.resource.Pending.All() {
		named(m.Partition)
	}
	for instance, states := range p.result.premises.states {
		for name, state := range states.All() {
			p.addStored(named(name), instance, state)
		}
	}
}

// gatherTouched looks for a partition's replicas only where they were, and where a report
// of it has changed.
func (p *planning) gatherTouched() error {
	p.result.listed = p.base.listed
	p.result.everyone = p.base.everyone
	p.result.withUnread = p.base.withUnread
	p.result.basis = p.base.basis
	if !p.conditionsHold() || !p.basisHolds() {
		return errBroadChange
	}
	touched := p.touched()
	for _, name := range slices.Sorted(maps.Keys(touched)) {
		// A name shares memory with its record, which a plan may long outlive.
		part := &partition{name: strings.Clone(name)}
		part.replaces, _ = p.base.partitions.Get(name)
		if err := p.noteListing(part); err != nil {
			return err
		}
		for _, instance := range slices.Concat(touched[name], part.replaces.reporters()) {
			if states := p.result.premises.states[instance]; states.Has(name) {
				p.addStored(part, instance, states.State(name))
			}
		}
		_, recorded := p.resource.Holders.Get(name)
		queued := p.resource.Pending.Of(name)
		part.gone = !part.listed && !recorded && len(queued) == 0 && len(part.replicas) == 0
		p.partitions = append(p.partitions, part)
	}
	return nil
}

// noteListing finds out whether the ideal state has a partition, and keeps the count of those.
func (p *planning) noteListing(part *partition) error {
	part.listed = p.resource.Ideal != nil && p.resource.Ideal.Has(part.name)
	wasListed := part.replaces != nil && part.replaces.listed
	switch {
	case part.listed == wasListed:
	case p.resource.Settings.Mode == helix.FullAuto:
		return errBroadChange // It is placed together with the others.
	case part.listed:
		p.result.listed++
	default:
		p.result.listed--
	}
	return nil
}

// reporters returns the instances that report a partition, which may be nil.
func (part *partition) reporters() []string {
	if part == nil {
		return nil
	}
	names := make([]string, 0, len(part.replicas))
	for _, r := range part.replicas {
		if r.stored {
			names = append(names, r.Name)
		}
	}
	return names
}

// addStored adds what a live instance reports.
func (p *planning) addStored(part *partition, instance, state string) {
	r := p.replica(part, instance)
	r.state = state
	r.stored = true
}

func (p *planning) addQueued(part *partition) {
	queued := p.resource.Pending.Of(part.name)
	for i := range queued {
		m := &queued[i]
		r := p.replica(part, m.Instance)
		if r == nil {
			continue
		}
		r.queued = append(r.queued, m)
		if m.MovesFrom(r.state) {
			r.pending = m
		}
	}
}
