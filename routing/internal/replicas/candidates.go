package replicas

import (
	"slices"

	"github.com/strand/strand/helix"
)

// A standing is how a replica of the ideal state fares in the external view.
type standing uint8

const (
	unwanted standing = iota // The ideal state does not want it to serve.
	loaded
	loading // For the first time, so that a query may do without it.
	lacking // Wanted, and neither loaded nor loading.
)

// Table joins the ideal state with an external view. Routable is by server.
// Loaders has, for each new segment, the instances that are loading it for the
// first time: at least one, and each wanted and not loaded.
func (s *Ideal) Table(external *helix.View, routable []bool, loaders map[string][]string) *Table {
	t := &Table{Names: s.Names, Instances: s.Instances, Online: s.Online}
	standings := s.standings(external)
	t.New = s.markLoading(standings, loaders)
	spoiled := s.spoiled(t, standings)

	t.fill(len(s.replicas), func(id int32) {
		for i, replica := range s.replicasOf(id) {
			standing := standings[int(s.starts[id])+i]
			usable := standing == loaded || standing == loading
			if spoiled != nil {
				usable = !spoiled[s.groupStart(id)+i]
			}
			if usable && routable[replica.Server()] {
				t.candidates = append(t.candidates, candidate(replica.Server(), standing != loaded))
			}
		}
	})
	return t
}

// standings returns one for each of s.replicas, none of them loading yet.
func (s *Ideal) standings(external *helix.View) []standing {
	standings := make([]standing, len(s.replicas))
	cursor := viewCursor{view: external}
	for _, id := range s.Online {
		_, ideal := s.view.At(int(id))
		actual := cursor.seek(s.Names[id])
		converged := ideal.Equal(actual) // Most are, which spares looking up each replica.
		own := standings[s.starts[id]:s.starts[id+1]]
		for i, replica := range s.replicasOf(id) {
			switch {
			case replica.Optional():
				own[i] = unwanted
			case converged, Serving(actual.State(s.Instances[replica.Server()])):
				own[i] = loaded
			default:
				own[i] = lacking
			}
		}
	}
	return standings
}

// A viewCursor finds partitions that are asked for in order, in one pass over a view.
type viewCursor struct {
	view *helix.View
	next int
}

// seek returns no replicas for a partition that the view lacks.
func (c *viewCursor) seek(partition string) helix.Replicas {
	for c.next < c.view.Len() {
		name, replicas := c.view.At(c.next)
		if name == partition {
			c.next++
			return replicas
		}
		if name > partition {
			break
		}
		c.next++
	}
	return helix.Replicas{}
}

// markLoading sets the standing of each loader, and returns their segments, sorted.
func (s *Ideal) markLoading(standings []standing, loaders map[string][]string) (ids []int32) {
	for segment, instances := range loaders {
		id, _ := slices.BinarySearch(s.Names, segment)
		for i, replica := range s.replicasOf(int32(id)) {
			if slices.Contains(instances, s.Instances[replica.Server()]) {
				standings[int(s.starts[id])+i] = loading
			}
		}
		ids = append(ids, int32(id))
	}
	slices.Sort(ids)
	return ids
}

// spoiled marks the instances that cannot answer for a strict group, because they
// lack one of its segments. A group's marks lie at the replicas of its first
// segment. It returns nil unless the table is strict.
func (s *Ideal) spoiled(t *Table, standings []standing) []bool {
	if s.groups == nil {
		return nil
	}
	spoiled := make([]bool, len(standings))
	for _, id := range s.Online {
		for i, standing := range standings[s.starts[id]:s.starts[id+1]] {
			// As in Pinot, a replica that is not wanted counts once the segment is old.
			if standing == lacking || (standing == unwanted && !t.IsNew(id)) {
				spoiled[s.groupStart(id)+i] = true
			}
		}
	}
	return spoiled
}

// groupStart returns where the first segment of a strict group begins in s.replicas.
func (s *Ideal) groupStart(id int32) int { return int(s.starts[s.groups[id]]) }
