// Package replicas works out which servers can answer for each segment of a
// table, and shares the segments out among them. Segments and servers are
// numbered in the order of their names. Nothing changes once built.
package replicas

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
)

// servingStates is worked out once, since a build asks about every replica.
var servingStates = rules.NewServing(nil, pinot.SegmentModel()).States()

// Serving reports whether a segment's replica in this state answers queries.
func Serving(state string) bool { return slices.Contains(servingStates, state) }

// An Ideal is a numbered ideal state. It outlasts changes to the external view.
type Ideal struct {
	Names     []string
	Instances []string
	// Online has the segments that are wanted somewhere and not hidden.
	Online []int32

	view *helix.View
	// replicas has those of all segments, one segment after another. Here a
	// candidate is marked optional if the ideal state does not want it to serve.
	replicas []Candidate
	// starts has where each segment begins in replicas, and then its length.
	starts []int32
	// groups has, for each online segment of a strict table, the first segment on
	// the same instances. It is nil unless the table is strict.
	groups []int32
}

// NewIdeal numbers an ideal state. Strict keeps the segments that share their
// instances on one server at a time.
func NewIdeal(view *helix.View, hidden func(segment string) bool, strict bool) *Ideal {
	instances, numbers := numberInstances(view)
	s := &Ideal{
		Names:     make([]string, view.Len()),
		Instances: instances,
		view:      view,
		starts:    make([]int32, 1, view.Len()+1),
	}
	for id := range view.Len() {
		name, replicas := view.At(id)
		wantedAnywhere := false
		for instance, state := range replicas.All() {
			wanted := Serving(state)
			s.replicas = append(s.replicas, candidate(numbers[instance], !wanted))
			wantedAnywhere = wantedAnywhere || wanted
		}
		s.Names[id] = name
		s.starts = append(s.starts, int32(len(s.replicas)))
		if wantedAnywhere && !hidden(name) {
			s.Online = append(s.Online, int32(id))
		}
	}
	if strict {
		s.group()
	}
	return s
}

// numberInstances returns a view's instances, sorted, and the position of each.
func numberInstances(view *helix.View) ([]string, map[string]int32) {
	numbers := map[string]int32{}
	for _, replicas := range view.All() {
		for instance := range replicas.All() {
			numbers[instance] = 0
		}
	}
	instances := slices.Sorted(maps.Keys(numbers))
	for i, instance := range instances {
		numbers[instance] = int32(i)
	}
	return instances, numbers
}

// IsOnline reports whether a segment is among [Ideal.Online].
func (s *Ideal) IsOnline(segment string) bool {
	id, found := slices.BinarySearch(s.Names, segment)
	return found && contains(s.Online, int32(id))
}

func contains(sorted []int32, id int32) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

func (s *Ideal) replicasOf(id int32) []Candidate { return s.replicas[s.starts[id]:s.starts[id+1]] }

func (s *Ideal) group() {
	s.groups = make([]int32, len(s.Names))
	firsts := map[string]int32{} // By the numbers of a segment's instances, packed.
	var key []byte
	for _, id := range s.Online {
		key = key[:0]
		for _, replica := range s.replicasOf(id) {
			key = binary.AppendUvarint(key, uint64(replica.Server()))
		}
		first, seen := firsts[string(key)]
		if !seen {
			first = id
			firsts[string(key)] = id
		}
		s.groups[id] = first
	}
}
