package admin

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// A Segment is a segment to add, and where.
type Segment struct {
	Metadata pinot.Segment
	// Servers hold it: CONSUMING if its status is [pinot.SegmentInProgress], and
	// else ONLINE. With none, a segment that exists stays where it is, and a new
	// one goes to the servers with the fewest of the table's segments. Those are one
	// from each of the table's replica groups, or else its tenant's, or else any.
	//
	// In an upsert or dedup table, all segments of a partition are on the same servers,
	// since a server can only tell which of its own rows have the same key. A new segment goes
	// to those, and other servers are a [helix.ErrInvalid]. So is a segment with no Servers
	// and no [pinot.Segment.Partition]. To move a partition, give all its segments at once.
	Servers []string
}

// AddSegments adds segments to a typed table. Of one that exists it changes only what is
// given: a field with its zero value stays as it is stored. It writes their metadata,
// thousands to a transaction, and then the ideal state once, so that no router sees a
// segment before its metadata.
func (a *Admin) AddSegments(ctx context.Context, table string, segments ...Segment) error {
	return a.change(ctx, named("add segments to", table), func(t *txn) error {
		config, err := t.readTable(table)
		if err != nil {
			return err
		}
		arrivals, err := t.writeMetadata(table, segments)
		if err != nil {
			return err
		}
		return t.placeSegments(config, arrivals)
	})
}

// An arrival is a segment with its metadata as that will be stored.
type arrival struct {
	Segment
	statusChanged, partitionChanged bool
}

func (t *txn) writeMetadata(table string, segments []Segment) ([]arrival, error) {
	names := make([]string, len(segments))
	seen := map[string]bool{}
	for i, s := range segments {
		names[i] = s.Metadata.Name
		if seen[names[i]] {
			return nil, fmt.Errorf("%w: segment %q is given twice", helix.ErrInvalid, names[i])
		}
		seen[names[i]] = true
	}
	nodes, err := t.readMetadata(table, names)
	if err != nil {
		return nil, err
	}
	arrivals := make([]arrival, len(segments))
	for i, s := range segments {
		arrivals[i], err = arrive(table, s, nodes[i].record)
		if err != nil {
			return nil, fmt.Errorf("segment %q: %w", names[i], err)
		}
		if err := t.edit(nodes[i], arrivals[i].Metadata.Apply); err != nil {
			return nil, err
		}
	}
	return arrivals, nil
}

// arrive joins what is given of a segment to its record, which is empty if it is new.
func arrive(table string, s Segment, record *helix.Record) (_ arrival, err error) {
	stored, _ := pinot.ParseSegment(record) // A field that does not parse stays, unless it is given.
	s.Metadata, err = s.Metadata.Normalize(stored)
	if err != nil {
		return arrival{}, err
	}
	statusChanged := s.Metadata.Status != stored.Status
	_, kind := pinot.SplitTable(table)
	if statusChanged && s.Metadata.Status == pinot.SegmentInProgress && kind == pinot.Offline {
		return arrival{}, fmt.Errorf("%w: only a realtime table has consuming segments", helix.ErrInvalid)
	}
	before, wasKnown := stored.Partition()
	after, isKnown := s.Metadata.Partition()
	partitionChanged := before != after || wasKnown != isKnown
	return arrival{Segment: s, statusChanged: statusChanged, partitionChanged: partitionChanged}, nil
}

// readMetadata returns each segment's node, and reads them side by side. It lists no
// directory, since a large table's names do not fit in one of ZooKeeper's replies.
func (t *txn) readMetadata(table string, names []string) ([]node, error) {
	const inFlight = 64
	dir := property(pinot.SegmentsDir(table))
	stat, err := t.plan.Stat(t.ctx, t.abs(dir))
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	nodes := make([]node, len(names))
	for i, name := range names {
		if err := helix.CheckName(name); err != nil {
			return nil, fmt.Errorf("segment: %w", err)
		}
		nodes[i] = missing(dir.Child(name))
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

// DropSegments removes segments from a typed table's ideal state, and then
// deletes their metadata. A segment that is already gone is no error.
func (a *Admin) DropSegments(ctx context.Context, table string, segments ...string) error {
	return a.Allowing(AnyHarm).change(ctx, named("drop segments of", table), func(t *txn) error {
		if err := mustBeTyped(table); err != nil {
			return err
		}
		var metadata []helix.Path
		for _, name := range distinct(segments) {
			if err := helix.CheckName(name); err != nil {
				return fmt.Errorf("segment: %w", err)
			}
			metadata = append(metadata, property(pinot.SegmentsDir(table)).Child(name))
		}
		ideal, err := t.readIdealState(table)
		if err != nil {
			return err
		}
		if err := t.changeResource(ideal, []ResourceOption{WithoutPartitions(segments...)}); err != nil {
			return err
		}
		return t.removeTrees(metadata...)
	})
}
