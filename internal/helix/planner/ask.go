package planner

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
)

// An ask is what a resource needs placed, and what else it takes to make a layout of the
// answer. It is immutable.
type ask struct {
	// Its partitions are those of the basis, in order, and then the leftovers.
	placement.Resource
	basis    *layoutBasis
	start    outset
	reserved [][]string // For each listed partition.
	// kept holds the places that are not placement's to choose.
	kept map[string]place
	// recalled says that it rests on remembered homes, which a new leader lacks.
	recalled bool
	// volatile holds the partitions that may ask otherwise next time, with the same inputs.
	volatile []string
}

// ask starts from the replicas that exist, never from an earlier layout, so a new leader comes
// to keep what it finds. It takes over what the base's ask says of the partitions that have not
// changed since.
//
// The resource's layout may still stand, and only be revised. Then no home is recalled.
func (p *planning) ask() *ask {
	basis := p.result.basis
	listed := len(basis.partitions)
	a := &ask{
		Resource: placement.Resource{
			Name:           p.resource.Name,
			Measure:        basis.measure,
			Instances:      basis.usable,
			Partitions:     make([]placement.Partition, listed),
			MaxPerInstance: basis.maxPerInstance,
		},
		basis:    basis,
		start:    p.outset(),
		reserved: make([][]string, listed),
		kept:     map[string]place{},
	}
	if last := p.base.ask; last != nil {
		copy(a.Partitions, last.Partitions)
		copy(a.reserved, last.reserved)
		p.include(p.base.toAskAgain())
	} else {
		p.include(slices.AppendSeq(slices.Clone(basis.partitions), keysOf(p.base.unlisted)))
	}
	if p.layout == nil {
		p.result.homes = map[string]home{}
	}
	halted := p.pace().halted
	for _, part := range p.partitions {
		switch {
		case part.listed:
			p.askFor(part, a, halted)
		case basis.measure == placement.ByWeight && !part.gone:
			a.Partitions = append(a.Partitions, leftover(part))
			a.volatile = append(a.volatile, part.name)
		}
	}
	p.asked = a
	return a
}

// askIsCurrent reports whether a resource that is only revised would ask just what it last did.
func (r *Result) askIsCurrent() bool {
	return r.ask != nil && !r.unrevised && r.unasked.Len() == 0 && len(r.ask.volatile) == 0
}

// toAskAgain returns the partitions of which the last ask may be out of date.
func (r *Result) toAskAgain() []string {
	names := slices.AppendSeq(slices.Clone(r.ask.volatile), maps.Keys(r.homes))
	return slices.AppendSeq(names, keysOf(r.unasked))
}

func keysOf(set pmap.Sorted[*partition]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range set.All() {
			if !yield(name) {
				return
			}
		}
	}
}

// askFor puts a listed partition into an ask.
func (p *planning) askFor(part *partition, a *ask, halted bool) {
	position := a.basis.position[part.name]
	var asked placement.Partition
	var reserved []string
	if pinned := a.basis.pinned[part.name]; pinned != nil {
		a.kept[part.name] = place{list: pinned}
		asked = fixedPlacement(part.name, pinned, p.model.Leaders())
	} else {
		asked, reserved = p.placementOf(part, a.basis)
		asked.Followers = p.followers(part, halted)
		if p.layout == nil {
			asked.StandIns = p.standIns(part, asked, a.basis)
		}
	}
	if a.Measure == placement.ByWeight {
		addWeight(&asked, part)
		asked.Sourceless = !p.canBeCopied(part)
		asked.Pinned = asked.Pinned || asked.Fixed || asked.Sourceless || halted || p.hasDisabledReplica(part)
	}
	if asked.Fixed || len(asked.StandIns) > 0 {
		a.volatile = append(a.volatile, part.name)
	}
	a.recalled = a.recalled || len(asked.StandIns) > 0
	a.Partitions[position] = asked
	a.reserved[position] = reserved
}

// followers returns the instances whose replicas would not be promoted. If placement counted on
// that, it would move other top states to make up for it, and back when it saw the outcome.
func (p *planning) followers(part *partition, halted bool) []string {
	keepsLeaders := halted && slices.ContainsFunc(part.replicas, p.leads)
	var names []string
	for _, r := range part.replicas {
		isReluctant := p.reluctance(part, r) != rules.Willing
		if isReluctant || (keepsLeaders && !p.leads(r)) {
			names = append(names, r.Name)
		}
	}
	return names
}

// fixedPlacement has the others placed around a partition whose list is given.
func fixedPlacement(partition string, list []string, leaders int) placement.Partition {
	return placement.Partition{
		Name:     partition,
		Replicas: len(list),
		Tops:     leaders,
		Holders:  list,
		AtTop:    leaders,
		Fixed:    true,
	}
}

// addWeight says what room a partition needs, and where it takes some up already.
func addWeight(asked *placement.Partition, part *partition) {
	asked.Weight = part.weight
	asked.Present = part.present()
	for _, r := range part.replicas {
		isBeingMade := r.takesRoom() && !r.beingDropped() && r.state != helix.Error
		if isBeingMade && !slices.Contains(asked.Holders, r.Name) {
			asked.Begun = append(asked.Begun, r.Name)
		}
	}
}

// canBeCopied reports whether a move of a partition could be made now. Other moves may count on
// the room that it frees, and would wait for it.
func (p *planning) canBeCopied(part *partition) bool {
	return !part.tracked() || part.unclaimed() || (part.hasSource && p.canCopy())
}

// hasDisabledReplica reports whether a place of a partition cannot be filled by one that works.
// A move would then make its new replica, and keep the old one too.
func (p *planning) hasDisabledReplica(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return r.stored && r.Usable(p.resource) && p.disabled(part, r)
	})
}

// leftover describes a partition that the ideal state does not list. It takes up room until
// it is dropped, and for good unless it was deleted.
func leftover(part *partition) placement.Partition {
	present := part.present()
	asked := fixedPlacement(part.name, present, 0)
	if part.deleted {
		asked = fixedPlacement(part.name, nil, 0)
	}
	asked.Weight = part.weight
	asked.Present = present
	return asked
}
