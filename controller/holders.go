package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

func holdersOf(resource string) subject { return subject{resource: resource, aspect: "holders"} }

// storeHolders commits the writes to the records of holders. After another kind of
// controller, the first pass that stores all of them has corrected them, and says so in the
// leaders' history. Should this term end before that, the next one corrects them again.
func (t *term) storeHolders(ctx context.Context, records []write, stats *Pass) error {
	if len(records) > 0 {
		if err := t.commit(ctx, records, stats); err != nil {
			return err
		}
	}
	if !t.holdersOutdated {
		return nil
	}
	for about := range t.failed {
		if about == holdersOf(about.resource) {
			return nil
		}
	}
	err := t.fence.renew(ctx, history.NoteHoldersKept)
	t.holdersOutdated = err != nil
	return err
}

// holdersWrite returns the write that brings a resource's record of holders in line with
// its plan, if it needs one. Should that fail, none of the plan's messages is sent.
func (t *term) holdersWrite(r *planner.Resource, result *planner.Result) (w write, needed bool) {
	records := t.snap.Records(holders.Dir)
	stat := records.Stat(r.Name)
	exists := !stat.Created.IsZero()
	if dropped := isMissing(t.snap.IdealStates().Err(r.Name)); dropped {
		needed = exists
	} else {
		needed = !result.Stopped && !result.Recorded()
	}
	if !needed {
		return write{}, false
	}

	path := holders.Path(r.Name)
	record := result.Holders.Record(r.Name, r.Settings.BucketSize)
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		if !exists {
			if err := t.makeDir(ctx, holders.Dir); err != nil {
				return nil, err
			}
			return t.fence.replace(path, false, nil, record)
		}
		// An operator who accepts a loss writes the record too.
		unchanged := zkconn.CheckOp(layout.Abs(t.cluster, path), stat.Version)
		replace, err := t.replaceHolders(ctx, path, record)
		return slices.Insert(replace, 0, unchanged), err
	}
	withdraw := func(err error) {
		result.Withdraw()
		// After any other failure the resource waits for the retry's time.
		if errors.Is(err, errFenced) || errors.Is(err, zkconn.ErrDisconnected) {
			t.dirty[r.Name] = true
		}
	}
	return write{about: holdersOf(r.Name), prepare: prepare, onFailure: withdraw}, true
}

// replaceHolders spares a record that stays in one node the listing of its buckets, which
// a fail-over would wait for. Children of a head that is not in buckets are no part of it.
func (t *term) replaceHolders(ctx context.Context, path helix.Path, record *helix.Record) ([]zkconn.Op, error) {
	if record != nil && !znrecord.InBuckets(record) {
		return t.fence.replace(path, true, nil, record)
	}
	return t.replaceWithChildren(ctx, path, record)
}
