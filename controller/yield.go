package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// yielding is what a term knows of the cluster's need for Java. Package offer describes
// how the lead is offered.
type yielding struct {
	needs    inputs.JavaNeeds
	schedule offer.Schedule
	// unreported says that the needs have changed since they were last posted.
	unreported bool
}

// nextOffer returns when an offer is due, or the zero time if none is called for. Nor is
// one while the assignments are behind: the attempt to store them wakes the term.
func (t *term) nextOffer() time.Time {
	if !t.yielding.needs.Any() || t.assignments.behind() {
		return time.Time{}
	}
	return t.yielding.schedule.Next()
}

// yield offers the lead to Java's candidates, if the cluster needs one and an offer is due.
// It reports whether it has, which leaves the snapshot behind. The error is errDeposed if
// the offer was taken.
func (t *term) yield(ctx context.Context, snap *spectator.Snapshot, changed concur.Signal) (offered bool, err error) {
	y := &t.yielding
	if y.needs.Update(snap) {
		y.unreported = true
	}
	now := time.Now()
	switch {
	case !y.needs.Any():
		y.schedule.Suspend()
		t.board.report(subject{aspect: "offer"}, nil)
	case now.Before(y.schedule.Next()):
		// No offer is due.
	case t.assignments.behind():
		// Java would undo the moves that are not stored yet.
		t.assignments.urgent.Fire()
		return false, nil
	case y.schedule.Least() == 0 && t.hasWork(snap, now):
		// This one would give way as soon as it was made.
		y.schedule.Note(0, now)
	default:
		return true, t.offer(ctx, changed)
	}
	// The needs are posted only now, so that a cluster with a Java candidate raises no alarm.
	if y.unreported {
		y.unreported = false
		t.board.report(subject{aspect: "java"}, needsJavaError(y.needs.All()))
	}
	return false, nil
}

// needsJavaError returns nil if there are no needs.
func needsJavaError(needs []inputs.JavaNeed) error {
	if len(needs) == 0 {
		return nil
	}
	reasons := needs[0].Reason
	if len(needs) > 1 {
		reasons += fmt.Sprintf(" (and %d more)", len(needs)-1)
	}
	return fmt.Errorf("%w: needs_java: no Java controller has taken the lead: %s", errors.ErrUnsupported, reasons)
}

// offer gives up the leader's node for a while, and takes it back if it is still free. The
// term goes on meanwhile, and keeps all that it knows, but writes nothing.
func (t *term) offer(ctx context.Context, changed concur.Signal) error {
	schedule := &t.yielding.schedule
	err := t.fence.vacate(ctx)
	switch {
	case errors.Is(err, zkconn.ErrDisconnected):
		// The node may or may not be gone. Taking it back settles that, and the offer is still due.
		return t.reclaim(ctx)
	case interrupted(ctx, err):
		return err
	case err != nil:
		// The rest of the cluster still needs its leader.
		t.board.report(subject{aspect: "offer"}, fmt.Errorf("offer the lead to Java: %w", err))
		schedule.Note(0, time.Now())
		return t.reclaim(ctx)
	}

	t.board.report(subject{aspect: "offer"}, nil)
	t.board.log.Debug("offering the lead to Java")
	opened := time.Now()
	if err := t.awaitTaker(ctx, changed, opened); err != nil {
		return err
	}
	schedule.Note(time.Since(opened), time.Now())
	return t.reclaim(ctx)
}

// reclaim returns errDeposed if another has taken the leader's node.
func (t *term) reclaim(ctx context.Context) error {
	if err := t.retry(ctx, func() error { return t.fence.reclaim(ctx) }); err != nil {
		return fmt.Errorf("after an offer of the lead to Java: %w", err)
	}
	return nil
}

// awaitTaker returns when an offer has been taken, has run out, or must give way to work.
func (t *term) awaitTaker(ctx context.Context, changed concur.Signal, opened time.Time) error {
	schedule := &t.yielding.schedule
	mayGiveWay := opened.Add(schedule.Least())
	runsOut := opened.Add(schedule.Longest)
	for {
		snap := t.listener.Snapshot()
		now := time.Now()
		deadline := rules.Earliest(runsOut, t.nextDeadline())
		switch {
		case t.supplanted(snap), !now.Before(runsOut):
			return nil
		case now.Before(mayGiveWay):
			deadline = mayGiveWay
		case t.hasWork(snap, now):
			return nil
		}
		if err := wait(ctx, changed, deadline); err != nil {
			return err
		}
	}
}

// hasWork reports whether a pass over a snapshot would look at any resource or instance.
// Only the pass could tell whether that is a fail-over, so all of it counts as urgent.
func (t *term) hasWork(snap *spectator.Snapshot, now time.Time) bool {
	deadline := t.nextDeadline()
	overdue := !deadline.IsZero() && !deadline.After(now)
	leftOver := t.choresDue || (len(t.dirty) > 0 && !t.paused)
	return overdue || leftOver || !changesBetween(t.snap, snap).none()
}
