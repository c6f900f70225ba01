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

// PartitionInfo says where the partitions of a table's one partition column lie.
type PartitionInfo struct {
	Column       string
	Partitioning pinot.Partitioning
	// Partitions has those that have any segment, sorted.
	Partitions []Partition
	// Invalid has the segments that do not hold exactly one of the partitions.
	Invalid Segments
}

// A Partition is the segments that hold one partition of a column.
type Partition struct {
	ID       int
	Segments Segments
	// Deferred has the new segments that are left out, because not all of Servers
	// have loaded them.
	Deferred Segments
	// Servers each have all of Segments.
	Servers Servers
}

func newPartitionInfo(t *table, segments []*pinot.Segment) *PartitionInfo {
	if len(t.config.Partitioning) != 1 {
		return nil
	}
	info := &PartitionInfo{}
	for column, partitioning := range t.config.Partitioning {
		info.Column, info.Partitioning = column, partitioning
	}
	byPartition := map[int][]int32{}
	var invalid []int32
	for _, id := range t.replicas.Online {
		held, ok := prune.PartitionsOf(segments[id], info.Column)
		if ok && len(held.IDs) == 1 && held.IDs[0] >= 0 && held.IDs[0] < info.Partitioning.Count && samePartitioning(held.Partitioning, info.Partitioning) {
			byPartition[held.IDs[0]] = append(byPartition[held.IDs[0]], id)
		} else {
			invalid = append(invalid, id)
		}
	}
	info.Invalid = t.segments(invalid)
	for _, id := range slices.Sorted(maps.Keys(byPartition)) {
		ids, deferred, servers := t.replicas.Together(byPartition[id])
		info.Partitions = append(info.Partitions, Partition{id, t.segments(ids), t.segments(deferred), Servers{t, servers}})
	}
	return info
}

func samePartitioning(a, b pinot.Partitioning) bool {
	return a.Count == b.Count && sameFunction(a.Function, b.Function)
}

func sameFunction(a, b string) bool {
	isMurmur := func(name string) bool { return strings.EqualFold(name, "Murmur") || strings.EqualFold(name, "Murmur2") }
	return strings.EqualFold(a, b) || isMurmur(a) && isMurmur(b)
}

// A class is the partitions of the joined tables that meet on one server.
type class struct {
	servers  map[string]*server // Those that have all of the class, in every table.
	segments map[*scan][]int32
}

// colocate chooses each class's server from those that have it in every table.
// Pinot chooses for each table alone, and relies on their agreeing.
func (v View) colocate(req *StageRequest, leaves []leafScans) error {
	size, err := v.classCount(req, leaves)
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
			return fmt.Errorf("no capable server has partition class %d: %w", number, v.unmet(&req.Request, maps.Keys(c.servers)))
		}
		c.place(number, servers[(req.ID+uint64(number))%uint64(len(servers))], v.member, leaves)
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

// classCount also checks that the tables can be joined in place.
func (v View) classCount(req *StageRequest, leaves []leafScans) (int, error) {
	function := cmp.Or(req.PartitionFunction, "Murmur")
	var counts []int
	for _, l := range leaves {
		for _, s := range l.scans {
			info := s.table.partitions
			switch {
			case info == nil || info.Column != l.PartitionKey && (v.state.catalog.exactCase || !strings.EqualFold(info.Column, l.PartitionKey)):
				return 0, fmt.Errorf("%w: %s is not partitioned by %s alone", helix.ErrInvalid, s.table.name, l.PartitionKey)
			case !sameFunction(info.Partitioning.Function, function):
				return 0, fmt.Errorf("%w: %s is partitioned by %s, not %s", helix.ErrInvalid, s.table.name, info.Partitioning.Function, function)
			case info.Partitioning.Count < 1:
				return 0, fmt.Errorf("%s: %w: no partitions", znode(v.state.snap, pinot.TableConfigPath(s.table.name)), helix.ErrBadRecord)
			case info.Invalid.Len() > 0:
				path := pinot.SegmentsDir(s.table.name).Child(info.Invalid.At(0))
				return 0, fmt.Errorf("%s: %w: it does not hold exactly one partition of %s", znode(v.state.snap, path), helix.ErrBadRecord, info.Column)
			}
			counts = append(counts, info.Partitioning.Count)
		}
	}
	if counts == nil {
		return 0, nil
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
			c = &class{holders, map[*scan][]int32{}}
			classes[p.ID%size] = c
		}
		maps.DeleteFunc(c.servers, func(instance string, _ *server) bool { return holders[instance] == nil })
		c.segments[s] = append(c.segments[s], ids...)
	}
	return nil
}
