package replicas

import (
	"slices"
	"sync/atomic"

	"github.com/strand/strand/helix"
)

// A Candidate is a server that may be asked for a segment.
type Candidate int32

func candidate(server int32, optional bool) Candidate {
	if optional {
		return Candidate(server<<1 | 1)
	}
	return Candidate(server << 1)
}

// Server returns the candidate's position in [Table.Instances].
func (c Candidate) Server() int32 { return int32(c >> 1) }

// Optional reports that the server has not loaded the segment yet.
func (c Candidate) Optional() bool { return c&1 == 1 }

// A Table holds the candidates of each segment.
type Table struct {
	Names     []string
	Instances []string
	Online    []int32
	// New has the online segments that are still in their grace period.
	New []int32
	// Serving has the servers that are a candidate for any segment.
	Serving []int32

	starts     []int32
	candidates []Candidate
	// Seeds that are equal modulo the period choose alike.
	period, maskedPeriod uint64
	cache                atomic.Pointer[[]remembered]
}

// Candidates returns the candidates of a segment, sorted by server.
func (t *Table) Candidates(id int32) []Candidate { return t.candidates[t.starts[id]:t.starts[id+1]] }

// IsNew reports whether a segment is in its grace period.
func (t *Table) IsNew(id int32) bool {
	_, found := slices.BinarySearch(t.New, id)
	return found
}

// Table joins the ideal state with an external view. Routable is by server.
// Young is asked about each segment that has a replica still to load.
func (s *Ideal) Table(external *helix.View, routable []bool, young func(id int32) bool) *Table {
	t := &Table{Names: s.Names, Instances: s.Instances, Online: s.Online}
	standings := s.standings(external)
	for _, id := range s.Online {
		// Pinot ends the grace at the first ERROR, and so fails queries while
		// another replica is still starting.
		if slices.Contains(standings[s.starts[id]:s.starts[id+1]], pending) && young(id) {
			t.New = append(t.New, id)
		}
	}
	spoiled := s.spoiled(t, standings)

	t.fill(len(s.replicas), func(id int32) {
		isNew := t.IsNew(id)
		for i, replica := range s.of(id) {
			standing := standings[int(s.starts[id])+i]
			usable := standing == loaded || isNew && standing != unwanted && standing != broken
			if spoiled != nil {
				usable = !spoiled[int(s.starts[s.groups[id]])+i]
			}
			if usable && routable[replica.Server()] {
				t.candidates = append(t.candidates, candidate(replica.Server(), standing != loaded))
			}
		}
	})
	return t
}

// spoiled marks, at the replicas of each strict group's first segment, the
// instances that lack one of the group's old segments. It is nil unless strict.
func (s *Ideal) spoiled(t *Table, standings []standing) []bool {
	if s.groups == nil {
		return nil
	}
	spoiled := make([]bool, len(standings))
	for _, id := range s.Online {
		for i, standing := range standings[s.starts[id]:s.starts[id+1]] {
			if standing != loaded && !t.IsNew(id) {
				spoiled[int(s.starts[s.groups[id]])+i] = true
			}
		}
	}
	return spoiled
}

// InState returns the table of a plain resource, whose partitions are names and
// whose candidates are the routable replicas in a state that is accepted.
func InState(
	names []string,
	external *helix.View,
	routable func(instance string) bool,
	accept func(partition, state string) bool,
) *Table {
	instances, numbers := numberInstances(external)
	t := &Table{Names: names, Instances: instances, Online: make([]int32, len(names))}
	for id := range t.Online {
		t.Online[id] = int32(id)
	}
	for _, instance := range instances {
		if !routable(instance) {
			delete(numbers, instance)
		}
	}
	t.fill(len(names), func(id int32) {
		for instance, state := range external.Replicas(names[id]).All() {
			if server, ok := numbers[instance]; ok && accept(names[id], state) {
				t.candidates = append(t.candidates, candidate(server, false))
			}
		}
	})
	return t
}

// fill has add append each online segment's candidates.
func (t *Table) fill(capacity int, add func(id int32)) {
	t.starts, t.candidates = make([]int32, len(t.Names)+1), make([]Candidate, 0, capacity)
	counts := make([]bool, len(t.Instances)+1)
	rest := t.Online
	for id := range t.Names {
		if len(rest) > 0 && rest[0] == int32(id) {
			add(rest[0])
			rest = rest[1:]
		}
		t.starts[id+1] = int32(len(t.candidates))
		counts[t.starts[id+1]-t.starts[id]] = true
	}

	serving := make([]bool, len(t.Instances))
	for _, c := range t.candidates {
		serving[c.Server()] = true
	}
	for server, serves := range serving {
		if serves {
			t.Serving = append(t.Serving, int32(server))
		}
	}

	t.period, t.maskedPeriod = 1, 1
	upTo := uint64(1)
	for n := 1; n < len(counts); n++ {
		upTo = lcm(upTo, uint64(n))
		if counts[n] {
			t.period, t.maskedPeriod = lcm(t.period, uint64(n)), upTo
		}
	}
}

// lcm stops growing once the period is too long to be of use.
func lcm(a, b uint64) uint64 {
	if a > longestPeriod {
		return a
	}
	x, y := a, b
	for y != 0 {
		x, y = y, x%y
	}
	return a / x * b
}
