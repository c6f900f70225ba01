package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
)

// A Load counts replicas by instance. As in Helix, a replica in any state counts.
type Load map[string]int

// Add adds another load.
func (l Load) Add(other Load) {
	for instance, n := range other {
		l[instance] += n
	}
}

// Subtract undoes [Load.Add].
func (l Load) Subtract(other Load) {
	for instance, n := range other {
		l[instance] -= n
		if l[instance] == 0 {
			delete(l, instance)
		}
	}
}

// Over returns the first instance that has more than limit, or "".
func (l Load) Over(limit int) string {
	first := ""
	for instance, n := range l {
		if n > limit && (first == "" || instance < first) {
			first = instance
		}
	}
	return first
}

// HeldLoad counts the replicas of a resource that exist, or that a queued transition will make.
func HeldLoad(r *Resource) Load {
	load := Load{}
	for instance, states := range r.States {
		if states.Len() > 0 {
			load[instance] = states.Len()
		}
	}
	for m := range r.Pending.All() {
		if m.Kind == Transition && r.makes(m.Replica, m.Hop) {
			load[m.Instance]++
		}
	}
	return load
}

func (r *Resource) reports(replica Replica) bool {
	return r.States[replica.Instance].State(replica.Partition) != ""
}

// makes reports whether a transition brings a replica into being.
func (r *Resource) makes(replica Replica, hop helix.Hop) bool {
	return !r.reports(replica) && hop.To != helix.Dropped
}

// PlannedLoad counts the replicas that a resource will have once its moves are over. That
// leaves out those that are kept only until they have been replaced. A plan counts them only
// where the cluster limits each instance's replicas.
func PlannedLoad(r *Resource, result *Result) Load {
	if result.Stopped {
		return HeldLoad(r)
	}
	return maps.Clone(result.load)
}

// noteStaying finds a partition's share of [PlannedLoad].
func (p *planning) noteStaying(part *partition) {
	for _, r := range part.replicas {
		incoming := !r.stored && r.target != p.model.Initial()
		remaining := r.stored && p.hasPlace(part, r)
		r.stays = r.target != helix.Dropped && (incoming || remaining)
	}
}

// hasPlace reports whether a replica's placement names it.
func (p *planning) hasPlace(part *partition, r *replica) bool {
	switch {
	case p.resource.Ideal == nil:
		return false
	case p.resource.Settings.Mode == helix.Customized:
		return p.placement(part).State(r.Name) != ""
	case p.resource.Settings.Mode == helix.FullAuto:
		if p.result.layout == nil || !part.listed {
			return true
		}
		place := p.result.layout.placeOf(part.name)
		return slices.Contains(place.list, r.Name) || slices.Contains(place.reserved, r.Name)
	default:
		list := p.resource.Ideal.Preference(part.name)
		return rules.OnEveryInstance(list) || slices.Contains(list, r.Name)
	}
}

// KeepWithin withdraws the wanted transitions that would give an instance more than limit
// replicas, and returns those instances. It adds the replicas that the others make to load.
// The resource must be planned again for a withdrawn transition to be sent.
func KeepWithin(limit int, load Load, result *Result) (full []string) {
	making := Load{}
	for l, sends := range result.offered {
		if l.makes {
			making[l.instance] += sends.Len()
		}
	}
	// Only where an instance lacks room for all does it matter which come first.
	for instance, n := range making {
		if load[instance]+n <= limit {
			load[instance] += n
			delete(making, instance)
		}
	}
	withdrawals := map[lane][]pmap.Edit[*Send]{}
	fits := func(l lane) bool { return !l.makes || making[l.instance] == 0 }
	result.offered.without(fits).merge(func(l lane, s *Send) bool {
		if load[s.Instance] < limit {
			load[s.Instance]++
			return true
		}
		full = append(full, s.Instance)
		withdrawals[l] = append(withdrawals[l], pmap.Edit[*Send]{Key: s.Partition, Delete: true})
		return true
	})
	result.offered = result.offered.edited(withdrawals)
	return full
}
