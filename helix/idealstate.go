package helix

import (
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/rules/field"
)

// A Mode says who decides where a resource's replicas go, and in which states.
type Mode string

// Helix's rebalance modes.
const (
	FullAuto    Mode = "FULL_AUTO"    // The controller decides both.
	SemiAuto    Mode = "SEMI_AUTO"    // Preference lists place replicas; the controller gives states.
	Customized  Mode = "CUSTOMIZED"   // The ideal state's map decides both.
	UserDefined Mode = "USER_DEFINED" // A Java class decides.
	Task        Mode = "TASK"         // Helix's Task framework decides.
)

// An IdealState is what a resource should look like. It is immutable.
type IdealState struct {
	view  *View
	lists map[string][]string
}

// ParseIdealState reads the data of an ideal state's znode. It does not follow
// buckets.
func ParseIdealState(data []byte) (*IdealState, error) {
	view, r, err := parseView(data)
	if err != nil {
		return nil, err
	}
	return &IdealState{view: view, lists: r.Lists}, nil
}

// NewIdealState returns the ideal state that a record holds, as it would be read
// once stored. It shares nothing with r.
func NewIdealState(r *Record) *IdealState {
	bound := r.listBound()
	lists := make(map[string][]string, len(r.Lists))
	for partition, list := range r.Lists {
		lists[partition] = append([]string{}, list[:min(len(list), bound)]...)
	}
	return &IdealState{view: NewView(r), lists: lists}
}

// View returns the map fields, which are the wanted replicas of a CUSTOMIZED
// resource, and the simple fields.
func (s *IdealState) View() *View { return s.view }

// Field returns a simple field, or "" if it is absent.
func (s *IdealState) Field(name string) string { return s.view.Field(name) }

// Model returns the name of the resource's state model.
func (s *IdealState) Model() string { return s.Field(field.ModelRef) }

// Enabled reports whether the resource is enabled.
func (s *IdealState) Enabled() bool { return parseBool(s.Field(field.Enabled), true) }

// Mode returns the rebalance mode, from the older field if the newer has none.
func (s *IdealState) Mode() Mode {
	switch mode := Mode(s.Field(field.RebalanceMode)); mode {
	case FullAuto, SemiAuto, Customized, UserDefined, Task:
		return mode
	}
	switch s.Field(field.IdealStateMode) {
	case "AUTO_REBALANCE":
		return FullAuto
	case "CUSTOMIZED":
		return Customized
	default:
		return SemiAuto
	}
}

// Partitions returns the sorted partition names: the keys of the map in
// CUSTOMIZED mode, and else those of the preference lists.
func (s *IdealState) Partitions() []string {
	if s.Mode() != Customized {
		return slices.Sorted(maps.Keys(s.lists))
	}
	names := make([]string, 0, s.view.Len())
	for name := range s.view.All() {
		names = append(names, name)
	}
	return names
}

// Preference returns a copy of a partition's preference list, best first. It is
// nil if the partition has no list.
func (s *IdealState) Preference(partition string) []string {
	return slices.Clone(s.lists[partition])
}

// Record returns the ideal state's fields as a new record.
func (s *IdealState) Record() *Record {
	r := s.view.Record()
	for partition := range s.lists {
		r.Lists[partition] = s.Preference(partition)
	}
	return r
}
