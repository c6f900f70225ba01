package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
)

// A class is the partitions of the joined tables that meet on one server.
type class struct {
	servers  map[string]*server // Those that have all of the class, in every table.
	segments map[*scan][]int32
}

// colocate chooses each class's server from those that have it in every table.
// Pinot chooses for each table alone, and relies on their agreeing.
func (v View) colocate(req *StageRequest, leaves []leafScans) error {
	if len(leaves) == 0 {
		return nil
	}
	tables, err := v.colocatedTables(req, leaves)
	if err != nil {
		return err
	}
	size, err := classCount(req, tables)
	if err != nil {
		return err
	}
	classes := map[int]*class{}
	for _, l := range leaves {
		for _, s := range l.scans {
			if err := s.classify(l.leaf.Plan, classes, size); err != nil {
				return err
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(classes)) {
		c := classes[number]
		if len(c.servers) == 0 {
			return fmt.Errorf("%w: no server has all segments of partition class %d", ErrSegmentUnavailable, number)
		}
		servers := v.usable(&req.Request, c.servers)
		if servers == nil {
			unmet := v.unmet(&req.Request, maps.Keys(c.servers))
			return fmt.Errorf("no capable server has partition class %d: %w", number, unmet)
		}
		turn := (req.ID + uint64(number)) % uint64(len(servers))
		c.place(number, servers[turn], v.member, leaves)
	}
	return nil
}

// place gives each leaf a worker for the class, even if it has nothing to read.
func (c *class) place(number int, server *server, member *Member, leaves []leafScans) {
	for _, l := range leaves {
		worker := Worker{Class: number}
		member.address(&worker.Server, server)
		for _, s := range l.scans {
			if ids := c.segments[s]; len(ids) > 0 {
				slices.Sort(ids)
				t := Target{Segments: s.table.segments(ids)}
				s.fill(&t, server)
				worker.Targets = append(worker.Targets, t)
			}
		}
		l.leaf.Workers = append(l.leaf.Workers, worker)
	}
}

// colocatedTables returns the typed tables of the leaves, once it has checked that a
// key is in the same class in each of them.
func (v View) colocatedTables(req *StageRequest, leaves []leafScans) ([]*table, error) {
	function := cmp.Or(req.PartitionFunction, "Murmur")
	var tables []*table
	for _, l := range leaves {
		for _, s := range l.scans {
			if err := v.checkPartitioned(s.table, l.PartitionKey, function); err != nil {
				return nil, err
			}
			tables = append(tables, s.table)
		}
	}
	first := tables[0]
	for _, t := range tables[1:] {
		if !t.partitions.Partitioning.SameFunction(first.partitions.Partitioning) {
			return nil, fmt.Errorf("%w: %s and %s give partition function %s different options, such as its seed",
				helix.ErrInvalid, first.name, t.name, function)
		}
	}
	return tables, nil
}

// checkPartitioned checks that all of a table is partitioned by a key and a function.
func (v View) checkPartitioned(t *table, key, function string) error {
	info := t.partitions
	if info == nil || !v.sameColumn(info.Column, key) {
		return fmt.Errorf("%w: %s is not partitioned by %s alone", helix.ErrInvalid, t.name, key)
	}
	// A request names only the function. The options are for the tables to agree on.
	own := info.Partitioning.Function
	if !(pinot.Partitioning{Function: own}).SameFunction(pinot.Partitioning{Function: function}) {
		return fmt.Errorf("%w: %s is partitioned by %s, not %s", helix.ErrInvalid, t.name, own, function)
	}
	if info.Partitioning.Count < 1 {
		config := znode(v.state.snap, pinot.TableConfigPath(t.name))
		return fmt.Errorf("%s: %w: no partitions", config, helix.ErrBadRecord)
	}
	if info.Invalid.Len() > 0 {
		segment := znode(v.state.snap, pinot.SegmentsDir(t.name).Child(info.Invalid.At(0)))
		return fmt.Errorf("%s: %w: it does not hold exactly one partition of %s, as the table is partitioned",
			segment, helix.ErrBadRecord, info.Column)
	}
	return nil
}

func (v View) sameColumn(a, b string) bool {
	if v.state.catalog.exactCase {
		return a == b
	}
	return strings.EqualFold(a, b)
}

// classCount returns the number of classes. A partition's class is its id modulo that
// number, which is the same for a key in every table whose count the number divides.
func classCount(req *StageRequest, tables []*table) (int, error) {
	var counts []int
	for _, t := range tables {
		counts = append(counts, t.partitions.Partitioning.Count)
	}
	size := cmp.Or(req.PartitionSize, slices.Min(counts))
	for _, count := range counts {
		if count%size != 0 {
			return 0, fmt.Errorf("%w: %d partitions do not fold into %d classes", helix.ErrInvalid, count, size)
		}
	}
	return size, nil
}

// classify adds the segments that survive pruning to their classes.
func (s *scan) classify(plan *Plan, classes map[int]*class, size int) error {
	s.pinned = true
	kept := s.pruned()
	plan.Pruned += len(s.table.replicas.Online) - len(kept)
	for _, p := range s.table.partitions.Partitions {
		if p.Segments.Len() == 0 && len(prune.Intersect(p.Deferred.ids, kept)) > 0 {
			return fmt.Errorf("%w: partition %d of %s is still loading", ErrSegmentUnavailable, p.ID, s.table.name)
		}
		plan.Loading = s.appendNames(plan.Loading, prune.Intersect(p.Deferred.ids, kept))
		ids := prune.Intersect(p.Segments.ids, kept)
		if len(ids) == 0 {
			continue
		}
		holders := map[string]*server{}
		for _, c := range p.Servers.candidates {
			holders[s.table.replicas.Instances[c.Server()]] = s.table.servers[c.Server()]
		}
		c := classes[p.ID%size]
		if c == nil {
			c = &class{servers: holders, segments: map[*scan][]int32{}}
			classes[p.ID%size] = c
		}
		maps.DeleteFunc(c.servers, func(instance string, _ *server) bool { return holders[instance] == nil })
		c.segments[s] = append(c.segments[s], ids...)
	}
	return nil
}
