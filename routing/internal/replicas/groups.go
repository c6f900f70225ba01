package replicas

import "slices"

// Groups are a table's instance partitions: for each server, the partition and
// the replica group that it belongs to.
type Groups struct {
	count  int     // Of the replica groups in a partition.
	places []place // By server.
}

type place struct{ partition, group int }

var nowhere = place{partition: -1, group: -1}

// NewGroups reads instances by partition and replica group. One that is listed
// twice keeps its first place.
func NewGroups(t *Table, partitions [][][]string) *Groups {
	g := &Groups{places: slices.Repeat([]place{nowhere}, len(t.Instances))}
	for partition, groups := range partitions {
		g.count = max(g.count, len(groups))
		for group, instances := range groups {
			for _, instance := range instances {
				server, found := slices.BinarySearch(t.Instances, instance)
				if found && g.places[server] == nowhere {
					g.places[server] = place{partition: partition, group: group}
				}
			}
		}
	}
	return g
}

// partitionOf returns the partition of the first candidate that is in one.
func (g *Groups) partitionOf(candidates []Candidate) (partition int, ok bool) {
	for _, c := range candidates {
		if at := g.places[c.Server()]; at != nowhere {
			return at.partition, true
		}
	}
	return 0, false
}

// AssignGroups gives all the segments of each instance partition to one replica
// group: the first, from the seed on, that has them all. If a partition has no
// such group, it returns nil and that partition's segments.
func (t *Table) AssignGroups(ids []int32, g *Groups, choice Choice) (a *Assignment, uncovered []int32) {
	needs := map[int][]int{} // Positions in ids, by partition.
	var outside []int32      // Old segments whose candidates are in no partition.
	for i, id := range ids {
		candidates := t.Candidates(id)
		if partition, ok := g.partitionOf(candidates); ok {
			needs[partition] = append(needs[partition], i)
		} else if len(candidates) > 0 && !t.IsNew(id) {
			outside = append(outside, id)
		}
	}

	search := groupSearch{table: t, groups: g, choice: choice, ids: ids}
	search.chosen = slices.Repeat([]Candidate{none}, len(ids))
	for partition, need := range needs {
		if covered := search.coverPartition(partition, need); !covered {
			for _, i := range need {
				uncovered = append(uncovered, ids[i])
			}
		}
	}
	if uncovered != nil {
		slices.Sort(uncovered)
		return nil, uncovered
	}
	a = t.collect(ids, search.chosen)
	// Pinot drops the segments outside without a word. Since they have candidates,
	// collect has taken them for barred.
	a.Unavailable = append(a.Unavailable, outside...)
	a.Barred = nil
	return a, nil
}

// A groupSearch chooses a candidate for each of a query's segments, a partition at a time.
type groupSearch struct {
	table  *Table
	groups *Groups
	choice Choice
	ids    []int32
	chosen []Candidate // By position in ids.
}

// coverPartition tries every group without the avoided servers, and then with them.
func (s *groupSearch) coverPartition(partition int, need []int) bool {
	for _, worst := range []byte{Allowed, Avoided} {
		for offset := range s.groups.count {
			group := (int(s.choice.Seed) + offset) % s.groups.count
			if s.coverWith(place{partition: partition, group: group}, need, worst) {
				return true
			}
		}
	}
	return false
}

// coverWith chooses from one group. It reports false if that lacks an old segment.
func (s *groupSearch) coverWith(at place, need []int, worst byte) bool {
	for _, i := range need {
		s.chosen[i] = s.candidateAt(at, s.ids[i], worst)
		if s.chosen[i] == none && !s.table.IsNew(s.ids[i]) {
			return false
		}
	}
	return true
}

func (s *groupSearch) candidateAt(at place, id int32, worst byte) Candidate {
	for _, c := range s.table.Candidates(id) {
		if s.groups.places[c.Server()] == at && s.choice.Mask.At(c.Server()) <= worst {
			return c
		}
	}
	return none
}

// Together returns the servers that have loaded all of some sorted segments. It defers
// each new segment that would cost a server, or that none has loaded.
func (t *Table) Together(ids []int32) (kept, deferred []int32, servers []Candidate) {
	lacking := func(id int32) func(Candidate) bool {
		return func(c Candidate) bool { return !slices.Contains(t.Candidates(id), c) }
	}
	kept = ids
	var young []int32
	if slices.ContainsFunc(t.New, func(id int32) bool { return contains(ids, id) }) {
		kept = slices.DeleteFunc(slices.Clone(ids), t.IsNew)
		young = slices.DeleteFunc(slices.Clone(t.New), func(id int32) bool { return !contains(ids, id) })
	}
	// The old segments decide which servers there are.
	for i, id := range kept {
		if i == 0 {
			servers = loadedAmong(t.Candidates(id))
		} else if !slices.Equal(servers, t.Candidates(id)) {
			servers = slices.DeleteFunc(servers, lacking(id))
		}
	}
	// With no old one, the first new segment that is loaded anywhere does.
	for _, id := range young {
		if len(kept) == 0 {
			servers = loadedAmong(t.Candidates(id))
		}
		if len(servers) > 0 && !slices.ContainsFunc(servers, lacking(id)) {
			at, _ := slices.BinarySearch(kept, id)
			kept = slices.Insert(kept, at, id)
		} else {
			deferred = append(deferred, id)
		}
	}
	return kept, deferred, servers
}
