package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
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
	operation := named("add segments to", table)
	place := func(t *txn) error { return t.placeSegments(table, segments) }
	err := a.change(ctx, operation, func(t *txn) error {
		if err := place(t); err != nil { // A trial, so that bad input leaves no metadata behind.
			return err
		}
		t.writes = nil
		return t.writeMetadata(table, segments)
	})
	if err != nil {
		return err
	}
	return a.change(ctx, operation, place)
}

func (t *txn) writeMetadata(table string, segments []Segment) error {
	dir := property(pinot.SegmentsDir(table))
	nodes, err := t.readSegments(dir, len(segments), func(i int) string { return segments[i].Metadata.Name })
	for i := 0; err == nil && i < len(segments); i++ {
		err = t.edit(nodes[i], segments[i].Metadata.Apply)
	}
	return err
}

// readSegments reads side by side. It lists no directory, since a large table's
// names do not fit in one of ZooKeeper's replies.
func (t *txn) readSegments(dir helix.Path, n int, name func(int) string) ([]node, error) {
	const inFlight = 64
	stat, err := t.session.Stat(t.ctx, t.abs(dir))
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	nodes := make([]node, n)
	var reads errgroup.Group
	reads.SetLimit(inFlight)
	for i := range nodes {
		if nodes[i] = missing(dir.Child(name(i))); stat.NumChildren > 0 {
			reads.Go(func() (err error) {
				nodes[i], err = t.readOrNew(nodes[i].path)
				return err
			})
		}
	}
	return nodes, reads.Wait()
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
	var pool *serverPool
	opts, seen := make([]ResourceOption, 0, len(segments)+1), map[string]bool{}
	for _, s := range segments {
		name, servers, state := s.Metadata.Name, s.Servers, helix.Online
		if seen[name] {
			return fmt.Errorf("%w: segment %q is given twice", helix.ErrInvalid, name)
		}
		if seen[name] = true; len(servers) == 0 {
			servers = slices.Collect(maps.Keys(stored.merged.Maps[name]))
		}
		if len(servers) == 0 {
			if pool == nil {
				if pool, err = t.serverPool(config, stored.merged); err != nil {
					return err
				}
			}
			servers = pool.take()
		}
		if s.Metadata.Status == pinot.SegmentInProgress {
			state = pinot.Consuming
		}
		opts = append(opts, WithPlacement(name, allIn(state, servers)))
	}
	return t.changeResource(stored, append(opts, func(d *draft) error {
		if d.count() > compressAbove {
			d.record.Simple["enableCompression"] = "true"
		}
		return nil
	}))
}

// A serverPool hands out the servers that hold the fewest segments.
type serverPool struct {
	servers  []string
	load     map[string]int
	replicas int
}

func (t *txn) serverPool(config pinot.TableConfig, ideal *helix.Record) (*serverPool, error) {
	var tag string
	if _, kind := pinot.SplitTable(config.Name); config.ServerTenant != "" {
		tag = kind.Table(config.ServerTenant)
	}
	instances, err := t.candidates(tag)
	if err != nil {
		return nil, err
	}
	p := &serverPool{load: map[string]int{}, replicas: max(config.Replicas, 1)}
	p.servers = slices.DeleteFunc(instances, func(id string) bool { return capability.PinotType(id) != capability.Server })
	if len(p.servers) < p.replicas {
		return nil, fmt.Errorf("%w: %d replicas, and only %d servers can take them", helix.ErrInvalid, p.replicas, len(p.servers))
	}
	for _, states := range ideal.Maps {
		for server := range states {
			p.load[server]++
		}
	}
	return p, nil
}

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
	if err := a.UpdateResource(ctx, table, WithoutPartitions(segments...)); err != nil {
		return err
	}
	segments = slices.Compact(slices.Sorted(slices.Values(segments)))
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
