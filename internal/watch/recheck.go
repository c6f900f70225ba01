package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// ZooKeeper can batch reads, but not stats. Up to smallNode bytes, reading a node
// in a batch costs both sides less than a request for its stat alone.
const (
	smallNode       = 2 << 10
	batchesInFlight = 4
)

// recheck marks the entries that differ from ZooKeeper though no event said so.
func (l *loop[V]) recheck(ctx context.Context, entries []*entry[V]) (missed int, err error) {
	readings, err := l.readStamps(ctx, entries)
	l.collect()
	for _, r := range readings {
		_, dirty := l.dirty[r.entry]
		_, failing := l.failed[r.entry]
		if !dirty && !failing && (r.err != nil || r.stamp.zxid != r.entry.stamp.zxid) {
			l.session.Disarm(core.Join(l.Root, r.entry.path))
			l.markDirty(r.entry.key)
			if r.entry.vigilance != readOnce {
				missed++
			}
		}
	}
	return missed, err
}

// recheckSome does one step of the background comparison, and returns the pause
// that spreads the steps evenly.
func (l *loop[V]) recheckSome(ctx context.Context) (time.Duration, error) {
	if len(l.unchecked) == 0 {
		l.unchecked = slices.Collect(maps.Values(l.entries))
	}
	n := min(len(l.unchecked), inFlight)
	some := slices.DeleteFunc(slices.Clone(l.unchecked[:n]), func(e *entry[V]) bool { return !e.tried || len(e.holds) == 0 })
	l.unchecked = l.unchecked[n:]
	missed, err := l.recheck(ctx, some)
	if missed > 0 {
		l.Log.Warn("repairing changes whose events never came", zap.Int("nodes", missed))
	}
	return l.Recheck / time.Duration(len(l.entries)/inFlight+1), err
}

// readStamps asks for each entry's zxid without setting a watch. Like pipeline,
// it fails if the connection does.
func (r reader[V]) readStamps(ctx context.Context, entries []*entry[V]) ([]reading[V], error) {
	var small, large []*entry[V]
	for _, e := range entries {
		if e.stamp.large || !r.session.Batches() {
			large = append(large, e)
		} else {
			small = append(small, e)
		}
	}
	readings, err := r.readStampsInBatches(ctx, small)
	if err != nil {
		return nil, err
	}
	others, err := pipeline(ctx, large, func(ctx context.Context, e *entry[V]) reading[V] {
		stat, err := r.session.Stat(ctx, core.Join(r.Root, e.path))
		return stampReading(e, stat, err)
	})
	if err != nil {
		return nil, err
	}
	return append(readings, others...), nil
}

func (r reader[V]) readStampsInBatches(ctx context.Context, entries []*entry[V]) ([]reading[V], error) {
	readings, batches := make([]reading[V], len(entries)), slices.Collect(slices.Chunk(entries, inFlight))
	return readings, concur.ForEach(len(batches), batchesInFlight, func(n int) error {
		paths := make([]string, len(batches[n]))
		for i, e := range batches[n] {
			paths[i] = core.Join(r.Root, e.path)
		}
		for i, read := range r.session.GetMany(ctx, paths) {
			if isLost(read.Err) {
				return read.Err
			}
			readings[n*inFlight+i] = stampReading(batches[n][i], read.Stat, read.Err)
		}
		return ctx.Err()
	})
}

func stampReading[V any](e *entry[V], stat zkconn.Stat, err error) reading[V] {
	if errors.Is(err, zkconn.ErrNotFound) {
		return reading[V]{entry: e, stamp: missingStamp}
	}
	return reading[V]{entry: e, stamp: e.stampOf(stat), err: err}
}
