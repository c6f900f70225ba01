package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// pass acts on a fresh snapshot. It reports whether the snapshot is now behind
// what the next pass must see, as it is after any write.
func (t *term) pass(ctx context.Context, snap *spectator.Snapshot) (behind bool, err error) {
	t.cluster.Memo().Clear() // The snapshot has every message that was sent and is still there.
	t.shared.Now = time.Now()
	t.noteDeadlines(t.shared.Now)
	lacksTopics := t.observe(snap)
	maps.Copy(t.dirty, t.queues.FollowRelays(snap, t.shared.Now))
	if lacksTopics {
		return true, nil
	}

	writes := t.drainOwnQueue()
	withChores := t.choresDue
	if withChores {
		chores, switched, err := t.chores(ctx)
		if switched || err != nil {
			return true, err
		}
		writes = append(writes, chores...)
	}
	var stats Pass
	var early int // How many writes went ahead of the others.
	var earlyErr error
	if t.paused {
		t.shared.Postponed = nil
	} else {
		plans, err := t.planDirty(ctx)
		if err != nil {
			return true, err
		}
		if switched, err := t.enforceReplicaLimit(ctx, plans); switched || err != nil {
			return true, err
		}
		stats.Resources = len(plans)
		t.assignments.note(plans)
		// No message may be sent before the record that it rests on is stored.
		records := t.holdersWrites(ctx, plans)
		earlyErr = t.storeHolders(ctx, records, &stats)

		sends := t.admit()
		failOvers, bulk := splitByUrgency(sends)
		earlyErr = cmp.Or(earlyErr, t.commit(ctx, t.messages(failOvers), &stats))
		early = len(records) + len(failOvers)

		for _, p := range plans {
			writes = append(writes, t.writesFor(ctx, p)...)
		}
		t.hurryViews(sends)
		writes = append(writes, t.messages(bulk)...)
	}
	writes = append(t.dueViews(), writes...) // They start in this order.
	t.choresDue = false
	if early+len(writes) == 0 && stats.Resources == 0 && !withChores {
		return false, nil
	}

	err = t.commit(ctx, writes, &stats)
	if t.retryAt.IsZero() {
		t.pace.Reset()
	}
	stats.Duration = time.Since(t.shared.Now)
	t.board.hooks.pass(stats)
	return early+len(writes) > 0, cmp.Or(earlyErr, err)
}

// deposed reports whether a snapshot, taken outside an offer, shows that this session
// no longer has the leader's node.
func (t *term) deposed(snap *spectator.Snapshot) bool {
	_, err := snap.Record(layout.Leader)
	return isMissing(err) || t.supplanted(snap)
}

// supplanted reports whether a snapshot shows that another leads.
func (t *term) supplanted(snap *spectator.Snapshot) bool {
	leader, err := snap.Leader()
	return err == nil && leader.Session() != t.session
}

// chores returns the writes that a change of instances, or of the cluster's modes,
// calls for. If it has stored a change of mode it returns none, since the pass
// must then begin again from a snapshot that shows it.
func (t *term) chores(ctx context.Context) (writes []write, switched bool, err error) {
	switched, err = t.autoMaintain(ctx)
	t.noteOutcome(ctx, subject{}, err)
	if switched || interrupted(ctx, err) {
		return nil, switched, err
	}
	statusChanges, switched, err := t.manage(ctx)
	if switched || err != nil {
		return nil, switched, err
	}
	offlineMarks, err := t.noteAbsences(ctx)
	if err != nil {
		return nil, false, err
	}
	return slices.Concat(offlineMarks, statusChanges, t.deregister(), t.tidyViewTypes()), false, nil
}
