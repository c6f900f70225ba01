package replicas

import (
	"encoding/binary"
	"slices"
)

// A standing is how a replica of the ideal state fares in the external view.
type standing uint8

const (
	unwanted standing = iota // The ideal state does not want it to serve.
	loaded
	loading // For the first time, so that a query may do without it.
	lacking // Wanted, and neither loaded nor loading.
)

// Table returns the candidates as they are if all servers take queries: see [Table.Without].
//
// Strict keeps the segments that share their instances on one server at a time. Loaders has,
// for each new segment, the instances that are loading it for the first time: at least one,
// and each wanted and not loaded.
func (p *Placement) Table(strict bool, loaders map[string][]string) *Table {
	t := &Table{Names: p.Names, Instances: p.Instances, Online: p.Online}
	if p.converged() {
		t.candidates = p.replicas
		t.starts = p.starts
		t.complete()
		return t
	}

	standings := p.standings()
	t.New = p.markLoading(standings, loaders)
	if strict {
		p.spoilGroups(t, standings)
	}
	t.fill(len(p.replicas), func(id int32) {
		for i := p.starts[id]; i < p.starts[id+1]; i++ {
			if standings[i] == loaded || standings[i] == loading {
				t.candidates = append(t.candidates, candidate(p.replicas[i].Server(), standings[i] == loading))
			}
		}
	})
	return t
}

// converged reports whether every replica is a candidate, as in a table at rest.
func (p *Placement) converged() bool {
	allOnline := len(p.Online) == len(p.Names)
	return allOnline && !slices.Contains(p.loaded, false) && !slices.ContainsFunc(p.replicas, Candidate.Optional)
}

// standings returns one for each of p.replicas, none of them loading yet.
func (p *Placement) standings() []standing {
	standings := make([]standing, len(p.replicas))
	for i, replica := range p.replicas {
		switch {
		case replica.Optional():
			standings[i] = unwanted
		case p.loaded[i]:
			standings[i] = loaded
		default:
			standings[i] = lacking
		}
	}
	return standings
}

// markLoading sets the standing of each loader, and returns their segments, sorted.
func (p *Placement) markLoading(standings []standing, loaders map[string][]string) (ids []int32) {
	for segment, instances := range loaders {
		id, _ := slices.BinarySearch(p.Names, segment)
		for i := p.starts[id]; i < p.starts[id+1]; i++ {
			if slices.Contains(instances, p.Instances[p.replicas[i].Server()]) {
				standings[i] = loading
			}
		}
		ids = append(ids, int32(id))
	}
	slices.Sort(ids)
	return ids
}

// spoilGroups applies the rule of a strict table, whose groups are the segments that
// share their instances: an instance that lacks one of a group's counts as lacking all.
func (p *Placement) spoilGroups(t *Table, standings []standing) {
	spoiled := map[string][]bool{} // By group, and then by position among its instances.
	lacksAny := make([]bool, len(p.Instances))
	var group []byte
	for _, id := range p.Online {
		own := standings[p.starts[id]:p.starts[id+1]]
		for i := range own {
			if own[i] == unwanted && t.IsNew(id) {
				own[i] = loading // As in Pinot, a replica that is not wanted counts once the segment is old.
			}
			if own[i] == loaded || own[i] == loading {
				continue
			}
			group = p.appendGroup(group[:0], id)
			if spoiled[string(group)] == nil {
				spoiled[string(group)] = make([]bool, len(own))
			}
			spoiled[string(group)][i] = true
			lacksAny[p.replicasOf(id)[i].Server()] = true
		}
	}
	if len(spoiled) == 0 {
		return
	}

	for _, id := range p.Online {
		// Only the segments of such an instance are worth looking up.
		if !slices.ContainsFunc(p.replicasOf(id), func(c Candidate) bool { return lacksAny[c.Server()] }) {
			continue
		}
		group = p.appendGroup(group[:0], id)
		for i, lacks := range spoiled[string(group)] {
			if lacks {
				standings[int(p.starts[id])+i] = lacking
			}
		}
	}
}

// appendGroup appends the key of a segment's strict group: its instances' numbers, packed.
func (p *Placement) appendGroup(key []byte, id int32) []byte {
	for _, replica := range p.replicasOf(id) {
		key = binary.AppendUvarint(key, uint64(replica.Server()))
	}
	return key
}
