package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A layout says where a FULL_AUTO resource's replicas should be. It is immutable, and
// stands while its basis does, so that a move is not thought over at every step.
type layout struct {
	basis  *layoutBasis
	places []place // For each partition of the basis.
	start  outset
	// revisions counts the layouts before it that were reached, and then found wanting.
	revisions int
	// provisional says that a new leader might not have made it from the same states.
	provisional bool
}

// An outset is what a layout starts from, and outlasts.
type outset struct {
	states    map[string]*helix.CurrentState
	reluctant map[string]rules.Reluctance // The instances that are not willing to lead.
}

func (p *planning) outset() outset {
	return outset{states: p.resource.States, reluctant: p.survey.reluctant()}
}

func (o outset) equal(other outset) bool {
	return maps.Equal(o.states, other.states) && maps.Equal(o.reluctant, other.reluctant)
}

// stands reports whether a layout still holds. Java's participants go live first, and only
// then report the replicas of their last session, so a layout made in between has missed those.
//
// Such a report touches its partition, so it is enough to look at those that are being planned.
func (p *planning) stands(l *layout, basis *layoutBasis) bool {
	if l == nil || !l.basis.equal(basis) || p.anotherYields(l.start) {
		return false
	}
	missed := func(r *replica) bool {
		return r.stored && r.state == p.model.Initial() && l.start.states[r.Name].Len() == 0 && r.Usable(p.resource)
	}
	return !slices.ContainsFunc(p.partitions, func(part *partition) bool {
		return slices.ContainsFunc(part.replicas, missed)
	})
}

// anotherYields reports whether an instance has begun to hand its top states on. Their successors
// are then chosen evenly at once. Mere stand-ins would have to pass some on again.
func (p *planning) anotherYields(since outset) bool {
	for instance, reluctance := range p.survey.reluctant() {
		if reluctance == rules.Yielding && since.reluctant[instance] != rules.Yielding {
			return true
		}
	}
	return false
}

// layout makes a layout of placement's answer. Keys are the cluster's kinds of capacity.
func (a *ask) layout(placed placement.Placement, keys []string) *layout {
	l := &layout{
		basis:       a.basis,
		start:       a.start,
		provisional: a.recalled,
		places:      make([]place, len(a.basis.partitions)),
	}
	for i := range l.places {
		list, wanted := placed.Lists[i], a.Partitions[i].Replicas
		l.places[i] = place{list: list, wanted: wanted, short: len(list) < wanted, reserved: a.reserved[i]}
	}
	for _, s := range placed.Shortages {
		shortage := Shortage{Partition: s.Partition, Instance: s.Instance, Lacks: s.Lacks}
		shortage.Key = field.MaxPartitionsPerInstance
		if s.Key != placement.ReplicaLimit {
			shortage.Key = keys[s.Key]
		}
		l.places[a.basis.position[s.Partition]].shortage = &shortage
	}
	for partition, kept := range a.kept {
		l.places[a.basis.position[partition]] = kept
	}
	return l
}

// placeOf returns the zero place for a partition that the layout, which may be nil, lacks.
func (l *layout) placeOf(partition string) place {
	if l == nil {
		return place{}
	}
	if position, listed := l.basis.position[partition]; listed {
		return l.places[position]
	}
	return place{}
}

// changes returns the partitions whose places are not as in another layout, which may be nil.
func (l *layout) changes(since *layout) []string {
	if since == nil || !l.basis.listing.equal(since.basis.listing) {
		return slices.Clone(l.basis.partitions)
	}
	var changed []string
	for position, partition := range l.basis.partitions {
		if !l.places[position].equal(since.places[position]) {
			changed = append(changed, partition)
		}
	}
	return changed
}
