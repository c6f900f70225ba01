package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
)

// gather makes the partitions that are to be planned.
func (p *planning) gather() error {
	if !p.amends() {
		p.gatherAll()
	} else if err := p.gatherTouched(); err != nil {
		return err
	}
	p.complete(p.partitions)
	return nil
}

// complete gives newly gathered partitions all that their plans start from. They and their
// replicas end up in an order that no map's order affects.
func (p *planning) complete(gathered []*partition) {
	for _, part := range gathered {
		p.addQueued(part)
		slices.SortFunc(part.replicas, func(a, b *replica) int { return strings.Compare(a.Name, b.Name) })
		p.classify(part)
		p.weigh(part)
		p.recall(part)
	}
	slices.SortFunc(p.partitions, func(a, b *partition) int { return strings.Compare(a.name, b.name) })
}

// include has some more of the base's partitions planned again, although their inputs are as they were.
func (p *planning) include(names []string) {
	if !p.amends() {
		return // All are being planned.
	}
	planned := p.partitions
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		byName := func(part *partition, name string) int { return strings.Compare(part.name, name) }
		if _, found := slices.BinarySearchFunc(planned, name, byName); !found {
			p.partitions = append(p.partitions, p.gatherAgain(name, nil))
		}
	}
	p.complete(p.partitions[len(planned):])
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

func (p *planning) gatherTouched() error {
	p.result.listed = p.base.listed
	p.result.everyone = p.base.everyone
	p.result.withUnread = p.base.withUnread
	if !p.conditionsHold() {
		return errBroadChange
	}
	touched := p.touched()
	for _, name := range slices.Sorted(maps.Keys(touched)) {
		part := p.gatherAgain(name, touched[name])
		if err := p.countListed(part); err != nil {
			return err
		}
		p.partitions = append(p.partitions, part)
	}
	return nil
}

// gatherAgain looks for a partition's replicas only where they were, and on the instances
// whose reports of it have changed.
func (p *planning) gatherAgain(name string, reporters []string) *partition {
	// A name shares memory with its record, which a plan may long outlive.
	part := &partition{name: strings.Clone(name)}
	part.replaces, _ = p.base.partitions.Get(name)
	part.listed = p.resource.Ideal != nil && p.resource.Ideal.Has(name)
	for _, instance := range slices.Concat(reporters, part.replaces.reporters()) {
		if states := p.result.premises.states[instance]; states.Has(name) {
			p.addStored(part, instance, states.State(name))
		}
	}
	_, recorded := p.resource.Holders.Get(name)
	queued := p.resource.Pending.Of(name)
	part.gone = !part.listed && !recorded && len(queued) == 0 && len(part.replicas) == 0
	return part
}

// countListed keeps the count of the partitions that the ideal state has.
func (p *planning) countListed(part *partition) error {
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
