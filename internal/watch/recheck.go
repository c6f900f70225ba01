package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/zk/zkconn"
)

// ZooKeeper can batch reads, but not stats. Up to smallNode bytes, reading a node
// in a batch costs both sides less than a request for its stat alone.
const smallNode = 2 << 10

// recheck compares entries with ZooKeeper, and makes dirty those that differ though no
// event said so. It returns how many of them had a watch that should have fired.
func (l *loop[V]) recheck(ctx context.Context, entries []*entry[V]) (lostEvents int, err error) {
	readings, err := l.reader.readStamps(ctx, entries)
	if err != nil {
		return 0, err
	}
	// The event of each change that the replies show came before them, unless it was lost.
	l.takeEvents()
	for _, r := range readings {
		e := r.entry
		_, failing := l.failed[e]
		willBeRead := failing || l.graph.dirty.has(e)
		confirmed := r.err == nil && r.stamp.zxid == e.stamp.zxid
		if willBeRead || confirmed {
			continue
		}
		l.graph.markDirty(e)
		if e.mode != unwatched {
			e.dir.gapless = false
			lostEvents++
		}
	}
	return lostEvents, nil
}

// recheckStep does one step of the background comparison, which starts over when it is through.
func (l *loop[V]) recheckStep(ctx context.Context) error {
	if len(l.unchecked) == 0 {
		l.unchecked = slices.Collect(l.graph.entries())
	}
	n := min(len(l.unchecked), zkconn.BatchSize)
	step := make([]*entry[V], 0, n)
	for _, e := range l.unchecked[:n] {
		if e.attempted && !e.dropped() {
			step = append(step, e)
		}
	}
	l.unchecked = l.unchecked[n:]

	lostEvents, err := l.recheck(ctx, step)
	if lostEvents > 0 {
		l.policy.Log.Warn("repairing changes whose events never came", zap.Int("nodes", lostEvents))
	}
	return err
}

// recheckPause is the time between steps that spreads one comparison over Policy.Recheck.
func (l *loop[V]) recheckPause() time.Duration {
	steps := l.graph.size/zkconn.BatchSize + 1
	return l.policy.Recheck / time.Duration(steps)
}

// readStamps asks for each entry's zxid without setting a watch. It fails if the connection does.
func (r reader[V]) readStamps(ctx context.Context, entries []*entry[V]) ([]reading[V], error) {
	var batched, single []*entry[V]
	for _, e := range entries {
		if e.stamp.size > smallNode || !r.session.Batches() {
			single = append(single, e)
		} else {
			batched = append(batched, e)
		}
	}
	getAll := func(batch []*entry[V], into []reading[V]) {
		paths := make([]string, len(batch))
		for i, e := range batch {
			paths[i] = r.absolute(e.path())
		}
		for i, read := range r.session.GetMany(ctx, paths) {
			into[i] = stampReading(batch[i], read.Stat, read.Err)
		}
	}
	statOne := func(one []*entry[V], into []reading[V]) {
		stat, err := r.session.Stat(ctx, r.absolute(one[0].path()))
		into[0] = stampReading(one[0], stat, err)
	}

	fromBatches, err := readEach(ctx, slices.Collect(slices.Chunk(batched, zkconn.BatchSize)), batchesInFlight, getAll)
	if err != nil {
		return nil, err
	}
	fromStats, err := readEach(ctx, slices.Collect(slices.Chunk(single, 1)), inFlight, statOne)
	if err != nil {
		return nil, err
	}
	return append(fromBatches, fromStats...), nil
}

func stampReading[V any](e *entry[V], stat zkconn.Stat, err error) reading[V] {
	switch {
	case errors.Is(err, zkconn.ErrNotFound):
		return reading[V]{entry: e, stamp: missingStamp}
	case err != nil:
		return reading[V]{entry: e, err: err}
	default:
		return reading[V]{entry: e, stamp: e.stampOf(stat)}
	}
}
