package planner

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A layout says where a FULL_AUTO resource's replicas should be. It is immutable, and
// stands while its basis does, so that a move is not thought over at every step.
type layout struct {
	basis  layoutBasis
	places map[string]place // By partition.
	// start is the current states that it started from.
	start map[string]*helix.CurrentState
	// revisions counts the layouts before it that were reached, and then found wanting.
	revisions int
	// provisional says that a new leader might not have made it from the same states.
	provisional bool
	shortages   []Shortage
}

// stands reports whether a layout still holds. Java's participants go live first, and only
// then report the replicas of their last session, so a layout made in between has missed those.
//
// Such a report touches its partition, so it is enough to look at those that are being planned.
func (p *planning) stands(l *layout, basis layoutBasis) bool {
	if l == nil || !l.basis.equal(basis) {
		return false
	}
	missed := func(r *replica) bool {
		return r.stored && r.state == p.model.Initial() && l.start[r.Name].Len() == 0 && r.Usable(p.resource)
	}
	return !slices.ContainsFunc(p.partitions, func(part *partition) bool {
		return slices.ContainsFunc(part.replicas, missed)
	})
}

// layout makes a layout of placement's answer. Keys are the cluster's kinds of capacity.
func (a *ask) layout(placed placement.Placement, keys []string) *layout {
	l := &layout{
		basis:       a.basis,
		start:       a.start,
		provisional: a.recalled,
		places:      make(map[string]place, len(a.Partitions)),
	}
	for i, asked := range a.Partitions[:len(a.basis.partitions)] {
		list := placed.Lists[i]
		short := len(list) < asked.Replicas
		l.places[asked.Name] = place{list: list, wanted: asked.Replicas, short: short, reserved: a.reserved[i]}
	}
	for _, s := range placed.Shortages {
		shortage := Shortage{Partition: s.Partition, Instance: s.Instance, Lacks: s.Lacks}
		shortage.Key = field.MaxPartitionsPerInstance
		if s.Key != placement.ReplicaLimit {
			shortage.Key = keys[s.Key]
		}
		place := l.places[s.Partition]
		place.shortage = &shortage
		l.places[s.Partition] = place
		l.shortages = append(l.shortages, shortage)
	}
	maps.Copy(l.places, a.kept)
	return l
}

// changes yields the partitions whose places are not as in another layout of the same basis.
// Either may be nil, and then yields none.
func (l *layout) changes(since *layout) iter.Seq[string] {
	return func(yield func(string) bool) {
		if l == since || l == nil || since == nil {
			return
		}
		for partition, place := range l.places {
			if !place.equal(since.places[partition]) && !yield(partition) {
				return
			}
		}
	}
}
