package differential

import (
	"fmt"
	"maps"
	"slices"
)

// compareFullAuto holds Strand's layout to Java's rules, and to Java's layout in
// all that does not depend on which instances were chosen.
func compareFullAuto(s Step, r Resource) []Difference {
	java, strand := newLayout(s.Event, s.Java, r), newLayout(s.Event, s.Strand, r)
	found := strand.breaches()
	if java.maintenance != strand.maintenance {
		return found // That is a difference in itself, and explains any other.
	}
	for _, partition := range keysOf(java.after, strand.after) {
		found = append(found, comparePartition(java, strand, partition)...)
	}
	// In mid-flight both kinds of controller have sent some of each run's transitions.
	// With weights, the moves of one resource answer to the use of all.
	if s.Manner == MidFlight || r.WAGED {
		return found
	}
	if theirs, ours := len(java.drops()), len(strand.drops()); ours > theirs {
		found = append(found, Difference{Check: CheckDrops, Resource: r.Name, Detail: contrast(theirs, ours)})
	}
	if theirs, ours := len(java.demotions()), len(strand.demotions()); ours > theirs {
		found = append(found, Difference{Check: CheckDemotions, Resource: r.Name, Detail: contrast(theirs, ours)})
	}
	return found
}

func comparePartition(java, strand layout, partition string) []Difference {
	undisturbed := !java.maintenance && java.after.failures() == 0 && strand.after.failures() == 0
	switch {
	case strand.pinned(partition) && undisturbed:
		return compareViews(strand.Name, java.servingView(partition), strand.servingView(partition))
	case !java.free(partition) || !strand.free(partition):
		return nil
	}
	theirs, ours := java.census(partition), strand.census(partition)
	if !maps.Equal(theirs, ours) {
		detail := fmt.Sprintf("Java has %v, Strand %v", theirs, ours)
		return []Difference{{Check: CheckCounts, Resource: strand.Name, Partition: partition, Detail: detail}}
	}
	return nil
}

// servingView is a view of one partition's serving replicas.
func (l layout) servingView(partition string) View {
	states := map[string]string{}
	for _, name := range l.serving(l.after, partition) {
		states[name] = l.after[partition][name]
	}
	return View{partition: states}
}

// census counts a partition's serving replicas by state. It leaves out strays, which have a check of their own.
func (l layout) census(partition string) map[string]int {
	counts := map[string]int{}
	for _, name := range l.placed(partition) {
		counts[l.after[partition][name]]++
	}
	return counts
}

// drops returns the replicas that the controller, of its own choice, took out of
// service at some moment of the step.
func (l layout) drops() []replica { return l.takenFrom(l.Model.serves) }

// demotions returns the leaders that it demoted in the same way.
func (l layout) demotions() []replica { return l.takenFrom(l.Model.leads) }

// takenFrom returns the replicas that were in one of some states before the event,
// and were sent out of them though they could have stayed. Those that the event
// forces out are left out, since their number depends on what its instance happened
// to hold. So are those that only stood in during the step, which depends on timing.
func (l layout) takenFrom(in func(state string) bool) []replica {
	var taken []replica
	for _, t := range l.log {
		r := replica{t.Partition, t.Instance}
		sentOut := in(t.From) && !in(t.To) && t.To != failed
		established := in(l.before[r.partition][r.instance])
		if sentOut && established && l.mayStay(r.partition, r.instance) && !slices.Contains(taken, r) {
			taken = append(taken, r)
		}
	}
	return taken
}
