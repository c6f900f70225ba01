package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
)

func holdersOf(resource string) subject { return subject{resource: resource, aspect: "holders"} }

// holdersNote is the mark in the leaders' history that the records of holders are kept.
var holdersNote = subject{aspect: "holders kept"}

// storeHolders commits the writes to the records of holders. After another kind of
// controller, the first pass that stores all of them has corrected them, and says so in the
// leaders' history. Should this term end before that, the next one corrects them again.
func (t *term) storeHolders(ctx context.Context, records []write, stats *Pass) error {
	if len(records) > 0 {
		if err := t.commit(ctx, records, stats); err != nil {
			return err
		}
	}
	if !t.holdersOutdated && !t.holdersUnnoted {
		return nil
	}
	for about := range t.failed {
		if about == holdersNote || (t.holdersOutdated && about == holdersOf(about.resource)) {
			return nil
		}
	}
	err := t.fence.renew(ctx, history.NoteHoldersKept)
	if interrupted(ctx, err) {
		return err
	}
	// The records are corrected, whether or not that could be noted.
	t.holdersOutdated = false
	t.holdersUnnoted = err != nil
	t.noteOutcome(ctx, holdersNote, err)
	return nil
}

// keptHolders is a resource's record of holders, as it was last to be written.
type keptHolders struct {
	keptRecord
	index   holders.Index
	written time.Time
}

func (k *keptHolders) update(index holders.Index, bucketSize int) {
	k.setFields(index.Fields(bucketSize))
	for partition := range index.Changes(k.index) {
		var marks map[string]string
		var former []string
		entry, has := index.Get(partition)
		if has {
			marks = entry.Stored()
		}
		if len(entry.Former) > 0 {
			former = entry.Former
		}
		k.SetMap(partition, marks)
		k.SetList(partition, former)
	}
	k.index = index
}

// due returns until when a plan's changes to the record may gather, or the zero time.
//
// Only a large resource that is still at work gains by that, and only the first loads of new
// partitions may wait: their mark already says that they may have begun to serve. A copy
// that was made from another is on record at once, or the loss of its source would void it.
func (k *keptHolders) due(p plan) time.Time {
	result := p.result
	if k == nil || !k.inStep || result.Stopped || result.Recorded() || result.RecordIsOverdue() || !result.Busy() {
		return time.Time{}
	}
	for partition := range result.Holders.Changes(k.index) {
		stored, _ := p.Holders.Get(partition)
		if !stored.New() || !stored.Has(holders.First) {
			return time.Time{}
		}
	}
	return k.written.Add(rules.ViewPause(result.Holders.Len()))
}

// holdersWrites returns the writes that some plans' records of holders need. Where one is put
// off, so are the messages that rest on it.
func (t *term) holdersWrites(ctx context.Context, plans []plan) (records []write) {
	for _, p := range plans {
		if due := t.holders[p.Name].due(p); due.After(t.shared.Now) {
			p.result.WithdrawUnrecorded()
			t.wakes[p.Name] = rules.Earliest(t.wakes[p.Name], due)
			continue
		}
		if record, needed := t.holdersWrite(p); needed {
			records = append(records, record)
		} else {
			t.noteOutcome(ctx, holdersOf(p.Name), nil) // Whatever failed is no longer needed.
		}
	}
	return records
}

// holdersWrite returns the write that brings a resource's record of holders in line with
// its plan, if it needs one. Should that fail, none of the plan's messages is sent.
func (t *term) holdersWrite(p plan) (w write, needed bool) {
	stat := t.snap.Records(holders.Dir).Stat(p.Name)
	exists := !stat.Created.IsZero()
	if dropped := isMissing(t.snap.IdealStates().Err(p.Name)); dropped {
		needed = exists
	} else {
		needed = !p.result.Stopped && !p.result.Recorded()
	}
	if !needed {
		return write{}, false
	}

	kept := t.holders[p.Name]
	if kept == nil {
		kept = &keptHolders{keptRecord: newKeptRecord(t.cluster, holders.Dir, p.Name)}
		t.holders[p.Name] = kept
	}
	if p.result.Holders.Len() == 0 {
		delete(t.holders, p.Name)
	}
	kept.written = t.shared.Now
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		ops, err := t.replaceHolders(ctx, p, kept, exists)
		if exists {
			// An operator who accepts a loss writes the record too.
			ops = slices.Insert(ops, 0, zkconn.CheckOp(layout.Abs(t.cluster, kept.path), stat.Version))
		}
		return ops, err
	}
	withdraw := func(err error) {
		kept.inStep = false
		p.result.Withdraw()
		// After any other failure the resource waits for the retry's time.
		if errors.Is(err, errFenced) || errors.Is(err, zkconn.ErrDisconnected) {
			t.dirty[p.Name] = true
		}
	}
	return write{about: holdersOf(p.Name), prepare: prepare, onFailure: withdraw}, true
}

// replaceHolders returns the operations that store a plan's holders, or delete the record if it has none.
func (t *term) replaceHolders(ctx context.Context, p plan, kept *keptHolders, exists bool) ([]zkconn.Op, error) {
	if p.result.Holders.Len() == 0 {
		return t.removeWithChildren(ctx, kept.path)
	}
	stored := inOneNode
	switch {
	case !exists:
		stored = absent
		kept.inStep = false
	case p.Settings.BucketSize > 0:
		stored = maybeInBuckets
		for range p.Holders.Changes(kept.index) {
			kept.inStep = false // Someone else has written a bucket.
			break
		}
	}
	kept.update(p.result.Holders, p.Settings.BucketSize)
	return t.storeKept(ctx, &kept.keptRecord, stored)
}
