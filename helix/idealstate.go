package helix

import (
	"iter"
	"slices"
	"unique"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/pieces"
	"github.com/strand/strand/internal/recordjson"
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
	lists pieces.Table[unique.Handle[string]]
}

var (
	listFormat      = pieces.Format[unique.Handle[string]]{PieceLen: pieces.MaxPiece}
	emptyIdealState IdealState
)

func (s *IdealState) orEmpty() *IdealState {
	if s == nil {
		return &emptyIdealState
	}
	return s
}

// ParseIdealState reads the data of an ideal state's znode. It does not follow
// buckets.
func ParseIdealState(data []byte) (*IdealState, error) { return emptyIdealState.ParseNext(data) }

// ParseNext is [View.ParseNext] for an ideal state.
func (s *IdealState) ParseNext(data []byte) (*IdealState, error) {
	previous := s.orEmpty()
	lists := listFormat.NewBuilder(&previous.lists)
	instances := recordjson.Texts{}
	view, err := previous.view.parseNext(data, func(r *recordjson.Reader, member []byte) {
		if string(member) != recordjson.ListFields {
			r.Skip(member)
			return
		}
		lists.Read(r, func(list []unique.Handle[string]) []unique.Handle[string] {
			r.List(func(instance []byte) {
				if r.Keep(pieces.ItemSize) {
					list = append(list, instances.Intern(r, instance))
				}
			})
			return list
		})
	})
	if err != nil {
		return nil, err
	}
	return &IdealState{view: view, lists: lists.Table()}, nil
}

// NewIdealState returns the ideal state that a record holds, as it would be read
// once stored. It shares nothing with r.
func NewIdealState(r *Record) *IdealState {
	bound := core.ListBound(r.Simple)
	lists := listFormat.NewBuilder(nil)
	var interned []unique.Handle[string]
	for _, partition := range core.SortedKeys(r.Lists) {
		list := r.Lists[partition]
		interned = interned[:0]
		for _, instance := range list[:min(len(list), bound)] {
			interned = append(interned, unique.Make(instance))
		}
		lists.Add(partition, interned)
	}
	return &IdealState{view: NewView(r), lists: lists.Table()}
}

// WithBuckets is [View.WithBuckets] for an ideal state.
func (s *IdealState) WithBuckets(buckets []*IdealState) *IdealState {
	views := make([]*View, len(buckets))
	for i, bucket := range buckets {
		views[i] = bucket.view
	}
	lists := join(&listFormat, s, buckets, func(s *IdealState) *pieces.Table[unique.Handle[string]] { return &s.lists })
	return &IdealState{view: s.view.WithBuckets(views), lists: lists}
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
		names := slices.Grow([]string(nil), s.lists.Len())
		for name := range s.lists.All() {
			names = append(names, name)
		}
		return names
	}
	names := make([]string, 0, s.view.Len())
	for name := range s.view.All() {
		names = append(names, name)
	}
	return names
}

// Has reports whether a partition is among [IdealState.Partitions].
func (s *IdealState) Has(partition string) bool {
	if s.Mode() == Customized {
		return s.view.Has(partition)
	}
	_, ok := s.lists.Get(partition)
	return ok
}

// Preference returns a copy of a partition's preference list, best first. It is
// nil if the partition has no list.
func (s *IdealState) Preference(partition string) []string {
	list, ok := s.lists.Get(partition)
	if !ok {
		return nil
	}
	instances := make([]string, len(list))
	for i, instance := range list {
		instances[i] = instance.Value()
	}
	return instances
}

// Changes is [View.Changes] for the map and the preference lists together. Either ideal
// state may be nil.
func (s *IdealState) Changes(since *IdealState) iter.Seq[string] {
	now, then := s.orEmpty(), since.orEmpty()
	names := slices.AppendSeq(now.lists.Changes(&then.lists), now.view.Changes(then.view))
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}

// SameFields reports whether two ideal states have the same id and simple fields. Either
// may be nil.
func (s *IdealState) SameFields(other *IdealState) bool {
	return s.orEmpty().view.SameFields(other.orEmpty().view)
}

// Record returns the ideal state's fields as a new record.
func (s *IdealState) Record() *Record {
	r := s.view.Record()
	for partition := range s.lists.All() {
		r.Lists[partition] = s.Preference(partition)
	}
	return r
}
