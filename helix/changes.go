package helix

import (
	"iter"
	"maps"
	"slices"
)

// Changes yields, in order, the partitions that were added or removed since another
// view, or whose replicas differ. Either view may be nil. The result is exact for any
// two views. If one was decoded as a later version of the other, it costs what changed.
func (v *View) Changes(since *View) iter.Seq[string] {
	return changedKeys(maps.Collect(v.All()), maps.Collect(since.All()), Replicas.Equal)
}

// SameFields reports whether two views have the same id and simple fields.
func (v *View) SameFields(other *View) bool {
	return v.Resource() == other.Resource() && maps.Equal(v.Fields(), other.Fields())
}

// Changes is [View.Changes] for the map and the preference lists together. Either ideal
// state may be nil.
func (s *IdealState) Changes(since *IdealState) iter.Seq[string] {
	a, b := s.orEmpty(), since.orEmpty()
	names := slices.Collect(a.view.Changes(b.view))
	names = slices.AppendSeq(names, changedKeys(a.lists, b.lists, slices.Equal))
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}

// SameFields reports whether two ideal states have the same id and simple fields. Either
// may be nil.
func (s *IdealState) SameFields(other *IdealState) bool {
	return s.orEmpty().view.SameFields(other.orEmpty().view)
}

func (s *IdealState) orEmpty() *IdealState {
	if s == nil {
		return &IdealState{}
	}
	return s
}

// Changes is [View.Changes] for the partitions whose State or Since differs.
func (s *CurrentState) Changes(since *CurrentState) iter.Seq[string] {
	return changedKeys(s.byName(), since.byName(), func(a, b report) bool {
		return a.state == b.state && max(a.endMillis, 0) == max(b.endMillis, 0)
	})
}

// SameFields reports whether two current states have the same simple fields.
func (s *CurrentState) SameFields(other *CurrentState) bool {
	return maps.Equal(s.simple(), other.simple())
}

func (s *CurrentState) simple() map[string]string {
	if s == nil {
		return nil
	}
	return s.fields
}

func (s *CurrentState) byName() map[string]report {
	reports := map[string]report{}
	for _, r := range s.list() {
		reports[r.partition] = r
	}
	return reports
}

func changedKeys[V any](a, b map[string]V, equal func(a, b V) bool) iter.Seq[string] {
	var names []string
	for name, value := range a {
		if other, ok := b[name]; !ok || !equal(value, other) {
			names = append(names, name)
		}
	}
	for name := range b {
		if _, ok := a[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Values(names)
}
