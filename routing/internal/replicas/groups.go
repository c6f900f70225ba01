package replicas

import "slices"

// Groups are a table's instance partitions: for each server, the partition and
// the replica group that it belongs to.
type Groups struct {
	count  int
	places []place
}

type place struct{ partition, group int }

var nowhere = place{-1, -1}

// NewGroups reads instances by partition and replica group.
func NewGroups(t *Table, partitions [][][]string) *Groups {
	g := &Groups{places: slices.Repeat([]place{nowhere}, len(t.Instances))}
	for partition, groups := range partitions {
		g.count = max(g.count, len(groups))
		for group, instances := range groups {
			for _, instance := range instances {
				if server, found := slices.BinarySearch(t.Instances, instance); found && g.places[server] == nowhere {
					g.places[server] = place{partition, group}
				}
			}
		}
	}
	return g
}

// AssignGroups gives all the segments of each instance partition to one replica
// group: the first, from the seed on, that has them all. If a partition has no
// such group, it returns nil and that partition's segments.
func (t *Table) AssignGroups(ids []int32, g *Groups, choice Choice) (a *Assignment, uncovered []int32) {
	chosen := slices.Repeat([]Candidate{none}, len(ids))
	needs := map[int][]int{} // Positions in ids, by partition.
	var strays []int32
	for i, id := range ids {
		candidates := t.Candidates(id)
		if at := slices.IndexFunc(candidates, func(c Candidate) bool { return g.places[c.Server()] != nowhere }); at >= 0 {
			partition := g.places[candidates[at].Server()].partition
			needs[partition] = append(needs[partition], i)
		} else if len(candidates) > 0 && !t.IsNew(id) {
			strays = append(strays, id)
		}
	}

	cover := func(at place, need []int, worst byte) bool {
		for _, i := range need {
			chosen[i] = none
			for _, c := range t.Candidates(ids[i]) {
				if g.places[c.Server()] == at && choice.Mask.At(c.Server()) <= worst {
					chosen[i] = c
					break
				}
			}
			if chosen[i] == none && !t.IsNew(ids[i]) {
				return false
			}
		}
		return true
	}
	for partition, need := range needs {
		covered := false
		for try := 0; try < 2*g.count && !covered; try++ {
			covered = cover(place{partition, (int(choice.Seed) + try) % g.count}, need, Allowed+byte(try/g.count))
		}
		if !covered {
			for _, i := range need {
				uncovered = append(uncovered, ids[i])
			}
		}
	}
	if uncovered != nil {
		slices.Sort(uncovered)
		return nil, uncovered
	}
	a = t.collect(ids, chosen)
	// Pinot drops the segments that lie outside every partition without a word.
	a.Unavailable, a.Barred = append(a.Unavailable, strays...), nil
	return a, nil
}

// Together returns the servers that have loaded all of some segments. It defers
// each new segment that would cost a server, or that none has loaded.
func (t *Table) Together(ids []int32) (kept, deferred []int32, servers []Candidate) {
	lacking := func(id int32) func(Candidate) bool {
		return func(c Candidate) bool { return !slices.Contains(t.Candidates(id), c) }
	}
	for _, old := range []bool{true, false} {
		for _, id := range ids {
			switch {
			case t.IsNew(id) == old:
				continue
			case kept == nil:
				servers = loadedIf(true, t.Candidates(id))
			case old:
				servers = slices.DeleteFunc(servers, lacking(id))
			}
			if old || len(servers) > 0 && !slices.ContainsFunc(servers, lacking(id)) {
				kept = append(kept, id)
			} else {
				deferred = append(deferred, id)
			}
		}
	}
	slices.Sort(kept)
	return kept, deferred, servers
}
