package routing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
)

// Segments is an immutable, sorted list of segment names, which plans share.
type Segments struct {
	names []string
	ids   []int32 // Positions in names.
}

// NewSegments returns a list of names, for a target made by hand.
func NewSegments(names ...string) Segments {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	ids := make([]int32, len(names))
	for i := range ids {
		ids[i] = int32(i)
	}
	return segmentsOf(names, ids)
}

func segmentsOf(names []string, ids []int32) Segments {
	if len(ids) == 0 {
		return Segments{}
	}
	return Segments{names: names, ids: ids}
}

// Len returns the number of segments.
func (s Segments) Len() int { return len(s.ids) }

// At returns the name of segment i.
func (s Segments) At(i int) string { return s.names[s.ids[i]] }

// All yields the names.
func (s Segments) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, id := range s.ids {
			if !yield(s.names[id]) {
				return
			}
		}
	}
}

// Names returns the names in a new slice, which is never nil.
func (s Segments) Names() []string { return slices.AppendSeq(make([]string, 0, s.Len()), s.All()) }

// String returns the names as a slice of them would print.
func (s Segments) String() string { return fmt.Sprint(s.Names()) }

// MarshalJSON returns an array of the names, so that a target's segments can go
// straight into a request.
func (s Segments) MarshalJSON() ([]byte, error) { return json.Marshal(s.Names()) }

// UnmarshalJSON reads an array of names.
func (s *Segments) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*s = NewSegments(names...)
	return err
}

// split returns the segments that are among others, and the rest.
func (s Segments) split(others Segments) (among, rest Segments) {
	if s.Len() == 0 {
		return among, rest
	}
	var in, out []int32
	next := 0 // Both lists are sorted, so others is walked once.
	for i, id := range s.ids {
		for next < others.Len() && others.At(next) < s.At(i) {
			next++
		}
		if next < others.Len() && others.At(next) == s.At(i) {
			in = append(in, id)
		} else {
			out = append(out, id)
		}
	}
	return segmentsOf(s.names, in), segmentsOf(s.names, out)
}
