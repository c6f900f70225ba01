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
var servingStates = statesThatServe(rules.NewModel(pinot.SegmentModel()))

func statesThatServe(model rules.Model) []string {
	var names []string
	for _, state := range model.States() {
		if model.Serves(state.Name) {
			names = append(names, state.Name)
		}
	}
	return names
}

// Serving reports whether a segment's replica in this state answers queries.
func Serving(state string) bool { return slices.Contains(servingStates, state) }

// An Ideal is a numbered ideal state. It outlasts changes to the external view.
type Ideal struct {
	Names     []string
	Instances []string
	// Online has the segments that are wanted somewhere and not hidden.
	Online []int32

	view     *helix.View
	starts   []int32     // Of each segment in replicas, and one past the end.
	replicas []Candidate // Marked optional where not wanted.
	groups   []int32     // If strict: the first segment on the same instances.
}

// NewIdeal numbers an ideal state. Strict keeps the segments that share their
// instances on one server at a time.
func NewIdeal(view *helix.View, hidden func(segment string) bool, strict bool) *Ideal {
	s := &Ideal{view: view, Names: make([]string, view.Len()), starts: make([]int32, 1, view.Len()+1)}
	var numbers map[string]int32
	s.Instances, numbers = numberInstances(view)
	for id := range view.Len() {
		name, replicas := view.At(id)
		wanted := false
		for instance, state := range replicas.All() {
			s.replicas = append(s.replicas, candidate(numbers[instance], !Serving(state)))
			wanted = wanted || Serving(state)
		}
		s.Names[id], s.starts = name, append(s.starts, int32(len(s.replicas)))
		if wanted && !hidden(name) {
			s.Online = append(s.Online, int32(id))
		}
	}
	if strict {
		s.group()
	}
	return s
}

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

func (s *Ideal) of(id int32) []Candidate { return s.replicas[s.starts[id]:s.starts[id+1]] }

func (s *Ideal) group() {
	s.groups = make([]int32, len(s.Names))
	firsts := map[string]int32{}
	var key []byte
	for _, id := range s.Online {
		key = key[:0]
		for _, replica := range s.of(id) {
			key = binary.AppendUvarint(key, uint64(replica.Server()))
		}
		first, seen := firsts[string(key)]
		if !seen {
			first, firsts[string(key)] = id, id
		}
		s.groups[id] = first
	}
}

// A standing is how a replica of the ideal state fares in the external view.
type standing uint8

const (
	unwanted standing = iota
	loaded
	pending // Missing or OFFLINE.
	broken  // In ERROR.
	astray  // In any other state.
)

// standings returns one for each of s.replicas.
func (s *Ideal) standings(external *helix.View) []standing {
	standings := make([]standing, len(s.replicas))
	next := 0
	for _, id := range s.Online {
		var actual helix.Replicas
		for ; next < external.Len(); next++ {
			name, replicas := external.At(next)
			if name == s.Names[id] {
				actual = replicas
				next++
				break
			} else if name > s.Names[id] {
				break
			}
		}
		_, ideal := s.view.At(int(id))
		converged := ideal.Equal(actual)
		for i, replica := range s.of(id) {
			if replica.Optional() {
				continue
			}
			state := helix.Online
			if !converged {
				state = actual.State(s.Instances[replica.Server()])
			}
			standings[int(s.starts[id])+i] = standingOf(state)
		}
	}
	return standings
}

func standingOf(state string) standing {
	switch {
	case Serving(state):
		return loaded
	case state == "", state == helix.Offline:
		return pending
	case state == helix.Error:
		return broken
	}
	return astray
}
