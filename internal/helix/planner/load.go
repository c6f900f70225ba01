package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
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
	for _, m := range r.Pending {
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
// leaves out those that are kept only until they have been replaced.
func PlannedLoad(r *Resource, result *Result) Load {
	if result.Stopped {
		return HeldLoad(r)
	}
	load := Load{}
	lists := maps.Collect(result.Lists())
	for replica, target := range result.Targets() {
		incoming := !r.reports(replica) && target != r.Model.Initial()
		staying := r.reports(replica) && r.hasPlace(replica, lists)
		if incoming || staying {
			load[replica.Instance]++
		}
	}
	return load
}

// hasPlace reports whether a replica's placement names it. Lists is that of a FULL_AUTO resource.
func (r *Resource) hasPlace(replica Replica, lists map[string][]string) bool {
	switch {
	case r.Ideal == nil:
		return false
	case r.Settings.Mode == helix.Customized:
		return r.Ideal.View().Replicas(replica.Partition).State(replica.Instance) != ""
	case r.Settings.Mode == helix.FullAuto:
		list, placed := lists[replica.Partition]
		return !placed || slices.Contains(list, replica.Instance)
	default:
		list := r.Ideal.Preference(replica.Partition)
		return rules.OnEveryInstance(list) || slices.Contains(list, replica.Instance)
	}
}

// KeepWithin withdraws the wanted transitions that would give an instance more than limit
// replicas, and returns those instances. It adds the replicas that the others make to load.
// The resource must be planned again for a withdrawn transition to be sent.
func KeepWithin(limit int, load Load, r *Resource, result *Result) (full []string) {
	var kept []Send
	for _, s := range result.Wanted {
		makes := s.Kind == Transition && r.makes(s.Replica, s.Hop)
		if makes && load[s.Instance] >= limit {
			full = append(full, s.Instance)
			continue
		}
		if makes {
			load[s.Instance]++
		}
		kept = append(kept, s)
	}
	result.Wanted = kept
	return full
}
