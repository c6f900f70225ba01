package differential

import (
	"fmt"
	"slices"
	"time"
)

// A shift is a moment at which a replica enters or leaves a set of states.
type shift struct {
	at     time.Time
	enters bool
	by     Transition
}

// shifts returns, in order of time, when the replicas of a log enter and leave the
// states that pass a test. A replica counts as in them from the start of the
// transition that takes it there to the end of the one that takes it out, since
// its handler may act at any point of either.
func shifts(log []Transition, in func(state string) bool) []shift {
	var all []shift
	for _, t := range log {
		switch {
		case in(t.To) && !in(t.From):
			all = append(all, shift{at: t.Start, enters: true, by: t})
		case in(t.From) && !in(t.To):
			all = append(all, shift{at: t.End, by: t})
		}
	}
	slices.SortStableFunc(all, func(a, b shift) int { return a.at.Compare(b.at) })
	return all
}

// passedBounds returns each transition of the run that gave a partition more
// leaders than its model allows.
func passedBounds(e Event, run Run) []Difference {
	var found []Difference
	for _, r := range e.resources() {
		leaders := map[string][]string{}
		for _, s := range shifts(slices.Concat(run.Earlier, run.Log), r.Model.leads) {
			t := s.by
			if t.Resource != r.Name {
				continue
			}
			leaders[t.Partition] = filter(leaders[t.Partition], func(name string) bool { return name != t.Instance })
			if !s.enters {
				continue
			}
			leaders[t.Partition] = append(leaders[t.Partition], t.Instance)
			if len(leaders[t.Partition]) > r.Model.Leaders && slices.Contains(run.Log, t) {
				detail := fmt.Sprintf("%v are %s at once, by %s", leaders[t.Partition], t.To, t)
				found = append(found, Difference{CheckBounds, r.Name, t.Partition, t.Instance, detail})
			}
		}
	}
	return found
}

// resources returns those that exist after the event, and the one that it drops.
func (e Event) resources() []Resource {
	if r, ok := e.Before.resource(e.Subject); ok && e.Kind == DropResource {
		return append(slices.Clone(e.After.Resources), r)
	}
	return e.After.Resources
}
