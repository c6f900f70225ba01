package replicas

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/strand/strand/helix"
)

// A Candidate is a server that may be asked for a segment. It is twice the
// server's number, plus 1 if optional.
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
	// New has the online segments that some server is loading for the first time.
	// Only they have optional candidates, and they are never unavailable.
	New []int32
	// Serving has the servers that are a candidate for any segment.
	Serving []int32

	// candidates has those of all segments, one segment after another.
	candidates []Candidate
	// starts has where each segment begins in candidates, and then its length.
	starts []int32
	// Seeds that are equal modulo period choose alike. Under a mask, which may leave
	// a segment any smaller number of candidates, it takes maskedPeriod.
	period, maskedPeriod uint64
	cache                atomic.Pointer[[]remembered]
}

// Candidates returns the candidates of a segment, sorted by server.
func (t *Table) Candidates(id int32) []Candidate { return t.candidates[t.starts[id]:t.starts[id+1]] }

// IsNew reports whether a segment is among [Table.New].
func (t *Table) IsNew(id int32) bool { return contains(t.New, id) }

// Without returns the table without the candidates on stopped servers, but for those that
// are spared. Stopped is by server, and spared may be nil. If no stopped server is a
// candidate, it returns the table itself, with the assignments that it remembers.
func (t *Table) Without(stopped []bool, spared func(id, server int32) bool) *Table {
	if !slices.ContainsFunc(t.Serving, func(server int32) bool { return stopped[server] }) {
		return t
	}
	rest := &Table{Names: t.Names, Instances: t.Instances, Online: t.Online, New: t.New}
	rest.fill(len(t.candidates), func(id int32) {
		for _, c := range t.Candidates(id) {
			if !stopped[c.Server()] || (spared != nil && spared(id, c.Server())) {
				rest.candidates = append(rest.candidates, c)
			}
		}
	})
	return rest
}

// InState returns the table of a plain resource, whose partitions are names and
// whose candidates are the replicas in a state that is accepted. Instances are those
// of the external view: see [InstancesIn].
func InState(names, instances []string, external *helix.View, accept func(partition, state string) bool) *Table {
	numbers := positions(instances)
	t := &Table{Names: names, Instances: instances, Online: make([]int32, len(names))}
	for id := range t.Online {
		t.Online[id] = int32(id)
	}
	t.fill(len(names), func(id int32) {
		for instance, state := range external.Replicas(names[id]).All() {
			if accept(names[id], state) {
				t.candidates = append(t.candidates, candidate(numbers[instance], false))
			}
		}
	})
	return t
}

// InstancesIn returns a view's instances, sorted.
func InstancesIn(view *helix.View) []string {
	seen := map[string]bool{}
	for _, replicas := range view.All() {
		for instance := range replicas.All() {
			seen[instance] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// fill has add append each online segment's candidates, and completes the table.
func (t *Table) fill(capacity int, add func(id int32)) {
	t.starts = make([]int32, len(t.Names)+1)
	t.candidates = make([]Candidate, 0, capacity)
	online := t.Online
	for id := range t.Names {
		if len(online) > 0 && online[0] == int32(id) {
			add(online[0])
			online = online[1:]
		}
		t.starts[id+1] = int32(len(t.candidates))
	}
	t.complete()
}

// complete works out what follows from the candidates.
func (t *Table) complete() {
	// occurs tells, for each number, whether some segment has so many candidates.
	occurs := make([]bool, len(t.Instances)+1)
	for id := range t.Names {
		occurs[t.starts[id+1]-t.starts[id]] = true
	}
	t.period, t.maskedPeriod = periods(occurs)
	t.Serving = serversIn(t.candidates, len(t.Instances))
}

// serversIn returns, sorted, those of so many servers that are among the candidates.
func serversIn(candidates []Candidate, count int) (servers []int32) {
	occurs := make([]bool, count)
	for _, c := range candidates {
		occurs[c.Server()] = true
	}
	for server := range int32(count) {
		if occurs[server] {
			servers = append(servers, server)
		}
	}
	return servers
}
