package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// A Segment is a segment to add, and where.
type Segment struct {
	Metadata pinot.Segment
	// Servers hold it: CONSUMING if its status is [pinot.SegmentInProgress], and
	// else ONLINE. With none, a segment that exists stays where it is, and a new
	// one goes to the servers with the fewest of the table's segments: those of the
	// table's tenant, or any if it names none.
	Servers []string
}

// compressAbove is the number of segments past which Pinot gzips an ideal state.
const compressAbove = 1000

// AddSegments adds segments to a typed table, or replaces those of the same
// name. It writes their metadata, thousands to a transaction, and then the ideal
// state once, so that no router sees a segment before its metadata.
func (a *Admin) AddSegments(ctx context.Context, table string, segments ...Segment) error {
	return a.change(ctx, named("add segments to", table), func(t *txn) error {
		if err := t.writeMetadata(table, segments); err != nil {
			return err
		}
		return t.placeSegments(table, segments)
	})
}

func (t *txn) writeMetadata(table string, segments []Segment) error {
	nodes, err := t.readMetadata(table, segments)
	if err != nil {
		return err
	}
	for i, s := range segments {
		if err := t.edit(nodes[i], s.Metadata.Apply); err != nil {
			return err
		}
	}
	return nil
}

// readMetadata returns each segment's node, and reads them side by side. It lists no
// directory, since a large table's names do not fit in one of ZooKeeper's replies.
func (t *txn) readMetadata(table string, segments []Segment) ([]node, error) {
	const inFlight = 64
	dir := property(pinot.SegmentsDir(table))
	stat, err := t.plan.Stat(t.ctx, t.abs(dir))
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	nodes := make([]node, len(segments))
	for i, s := range segments {
		nodes[i] = missing(dir.Child(s.Metadata.Name))
	}
	if stat.NumChildren == 0 { // A table's first load needs no reads.
		return nodes, nil
	}
	err = concur.ForEach(len(nodes), inFlight, func(i int) (err error) {
		nodes[i], err = t.readOrNew(nodes[i].path)
		return err
	})
	return nodes, err
}

func (t *txn) placeSegments(table string, segments []Segment) error {
	config, err := t.readTable(table)
	if err != nil {
		return err
	}
	stored, err := t.readIdealState(table)
	if err != nil {
		return err
	}
	// The pool reads every instance's config, so it is made only if a segment needs it.
	getPool := sync.OnceValues(func() (*serverPool, error) { return t.serverPool(config, stored.merged) })
	opts := make([]ResourceOption, 0, len(segments)+1)
	seen := map[string]bool{}
	for _, s := range segments {
		name := s.Metadata.Name
		if seen[name] {
			return fmt.Errorf("%w: segment %q is given twice", helix.ErrInvalid, name)
		}
		seen[name] = true

		servers := s.Servers
		if len(servers) == 0 {
			servers = slices.Collect(maps.Keys(stored.merged.Maps[name]))
		}
		if len(servers) == 0 {
			pool, err := getPool()
			if err != nil {
				return err
			}
			servers = pool.take()
		}
		state := helix.Online
		if s.Metadata.Status == pinot.SegmentInProgress {
			state = pinot.Consuming
		}
		opts = append(opts, WithPlacement(name, allIn(state, servers)))
	}
	return t.changeResource(stored, append(opts, compressIfLarge))
}

func compressIfLarge(d *draft) error {
	if d.count() > compressAbove {
		d.record.Simple[field.Compression] = "true"
	}
	return nil
}

// A serverPool hands out the servers that hold the fewest segments.
type serverPool struct {
	servers  []string
	load     map[string]int
	replicas int
}

func (t *txn) serverPool(config pinot.TableConfig, ideal *helix.Record) (*serverPool, error) {
	var tag string
	if config.ServerTenant != "" {
		_, kind := pinot.SplitTable(config.Name)
		tag = kind.Table(config.ServerTenant) // A tenant's tags are named like tables.
	}
	instances, err := t.candidates(tag)
	if err != nil {
		return nil, err
	}
	notServer := func(id string) bool { return capability.PinotType(id) != capability.Server }
	p := &serverPool{
		servers:  slices.DeleteFunc(instances, notServer),
		load:     map[string]int{},
		replicas: max(config.Replicas, 1),
	}
	if len(p.servers) < p.replicas {
		return nil, fmt.Errorf("%w: %d replicas, and only %d servers can take them",
			helix.ErrInvalid, p.replicas, len(p.servers))
	}
	for _, states := range ideal.Maps {
		for server := range states {
			p.load[server]++
		}
	}
	return p, nil
}

// take returns the servers for one more segment.
func (p *serverPool) take() []string {
	slices.SortStableFunc(p.servers, func(a, b string) int { return cmp.Compare(p.load[a], p.load[b]) })
	for _, server := range p.servers[:p.replicas] {
		p.load[server]++
	}
	return slices.Clone(p.servers[:p.replicas])
}

// DropSegments removes segments from a typed table's ideal state, and then
// deletes their metadata. A segment that is already gone is no error.
func (a *Admin) DropSegments(ctx context.Context, table string, segments ...string) error {
	a = a.Allowing(AnyHarm)
	if err := a.UpdateResource(ctx, table, WithoutPartitions(segments...)); err != nil {
		return err
	}
	segments = distinct(segments)
	return a.change(ctx, named("drop segments of", table), func(t *txn) error {
		for _, name := range segments {
			if err := t.removeTrees(property(pinot.SegmentsDir(table)).Child(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// SetLineage sets one entry of a typed table's lineage, stamped with the present
// time if it has none. To replace segments at one stroke, set an entry that is
// in progress, add the new segments, wait for them, and set it as completed.
func (a *Admin) SetLineage(ctx context.Context, table, id string, entry pinot.LineageEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now().UnixMilli())
	return a.change(ctx, named("set lineage of", table), func(t *txn) error {
		if _, err := t.readTable(table); err != nil {
			return err
		}
		return t.upsert(property(pinot.LineagePath(table)), func(r *helix.Record) error {
			lineage, err := pinot.ParseLineage(r)
			if err != nil {
				return err
			}
			lineage[id] = entry
			return lineage.Apply(r)
		})
	})
}
