package controller

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// management is what a leader knows of a pause or a freeze.
type management struct {
	// unsettled says that the cluster is paused, or has yet to thaw. Each change to a
	// queue then bears on the progress.
	unsettled bool
	// cancelled holds the ids of the queued transitions that were sent a cancellation.
	cancelled map[string]bool
	// asked holds the last request to freeze or thaw that each instance has yet to obey, and
	// due is when the first of those may be repeated, or zero.
	asked map[string]*statusRequest
	due   time.Time
}

// A statusRequest is repeated ever more slowly if the participant deletes it without acting.
type statusRequest struct {
	session, status string
	pace            backoff.BackOff
	notBefore       time.Time
}

var clusterStatus = subject{aspect: "status"}

// manage carries out what the pause signal asks. It first stores how far that has come, and
// if that took a write, it returns no others: the pass must begin again.
func (t *term) manage(ctx context.Context) (writes []write, stored bool, err error) {
	pause, err := t.snap.Record(layout.Pause)
	if isMissing(err) {
		pause = nil
	} else if err != nil {
		return nil, false, nil // Nobody can tell which mode is wanted.
	}
	mode := rules.ManagementModeOf(pause)
	reached := t.hasReached(mode)
	t.management.unsettled = mode != rules.Normal || !reached

	if !t.failed[clusterStatus] {
		stored, err = t.storeStatus(ctx, mode, reached, pause)
		t.noteOutcome(ctx, clusterStatus, err)
		if stored || interrupted(ctx, err) {
			return nil, stored, err
		}
	}
	return append(t.cancelPending(pause), t.freezeOrThaw(mode)...), false, nil
}

// concerns reports whether a live instance is asked to take a mode. A freeze passes over
// those that are not enabled, and a thaw over none.
func (t *term) concerns(instance string, mode rules.ManagementMode) bool {
	i := t.shared.Instances[instance]
	return i.Live() && (mode != rules.Freeze || rules.TakesNewReplicas(i.Config))
}

// hasReached reports whether every instance has taken a mode. One that is frozen must also
// have finished its transitions, since whoever froze it relies on its states standing still.
func (t *term) hasReached(mode rules.ManagementMode) bool {
	if mode == rules.Pause {
		return true
	}
	freeze := mode == rules.Freeze
	for name, live := range t.snap.LiveInstances().All() {
		if !t.concerns(name, mode) {
			continue
		}
		changing := t.queues.AsksStatus(name, field.StatusFrozen) || t.queues.AsksStatus(name, field.StatusNormal)
		moving := t.queues.Lengths()[name] > 0 || t.shared.Instances[name].UnreadMessage
		if rules.Frozen(live) != freeze || changing || (freeze && moving) {
			return false
		}
	}
	return true
}

// storeStatus brings the cluster's status up to date, and reports whether that took a write.
// As under Java, a cluster that was never paused has no status.
func (t *term) storeStatus(
	ctx context.Context,
	mode rules.ManagementMode,
	reached bool,
	pause *helix.Record,
) (stored bool, err error) {
	progress := field.InProgress
	if reached {
		progress = field.Completed
	}
	path := layout.Statuses.Child(t.cluster.Name())
	status, err := t.snap.Record(path)
	exists := !isMissing(err)
	if err != nil {
		status = helix.NewRecord("STATUS")
	}
	upToDate := status.Simple[field.ManagementMode] == string(mode) && status.Simple[field.ManagementStatus] == progress
	if upToDate || (err != nil && !t.management.unsettled) {
		return false, nil
	}
	if err != nil && exists && !isBadRecord(err) {
		return false, err // No snapshot would show the write, so it would be repeated for ever.
	}

	status.Simple[field.ManagementMode] = string(mode)
	status.Simple[field.ManagementStatus] = progress
	op, err := t.fence.store(znrecord.Part{Path: path, Record: status, Exists: exists})
	if err != nil {
		return false, err
	}
	if err := t.makeDir(ctx, layout.Statuses); err != nil {
		return false, err
	}
	if reached {
		note := func(r *helix.Record) { history.NoteManagementMode(r, t.name, string(mode), pause, t.shared.Now) }
		err = t.commitWithHistory(ctx, note, op)
	} else {
		err = t.fence.commit(ctx, []zkconn.Op{op})
	}
	return err == nil, err
}

// freezeOrThaw asks the instances to freeze during a freeze, and to thaw at any other time.
func (t *term) freezeOrThaw(mode rules.ManagementMode) []write {
	freeze := mode == rules.Freeze
	from, to := field.StatusFrozen, field.StatusNormal
	if freeze {
		from, to = to, from
	}
	before := t.management.asked
	t.management.asked = map[string]*statusRequest{}
	var writes []write
	for name, live := range t.snap.LiveInstances().All() {
		if rules.Frozen(live) == freeze || !t.concerns(name, mode) {
			continue
		}
		request := before[name]
		if request == nil || request.session != live.Session() || request.status != to {
			request = &statusRequest{session: live.Session(), status: to, pace: concur.NewBackoff()}
		}
		t.management.asked[name] = request
		if t.queues.AsksStatus(name, to) || t.failed[subject{instance: name}] {
			continue
		}
		if request.notBefore.After(t.shared.Now) {
			t.management.due = rules.Earliest(t.management.due, request.notBefore)
			continue
		}
		request.notBefore = t.shared.Now.Add(request.pace.NextBackOff())
		// A message that is deleted before any snapshot has shown it leaves no change to wake us.
		t.management.due = rules.Earliest(t.management.due, request.notBefore)
		m := t.messageTo(name)
		m.Type = message.TypeStatusChange
		m.From = from
		m.To = to
		writes = append(writes, t.send(name, m))
	}
	return writes
}

// cancelPending cancels each transition that is under way, once, if the pause signal asks for that.
func (t *term) cancelPending(pause *helix.Record) []write {
	before := t.management.cancelled
	t.management.cancelled = nil
	if !t.shared.Settings.CancelsPending(pause) {
		return nil
	}
	cancelled := map[string]bool{}
	t.management.cancelled = cancelled
	var writes []write
	for _, instance := range t.shared.Names {
		for id, record := range t.snap.Messages(instance).All() {
			pending := message.Parse(record)
			if before[id] {
				cancelled[id] = true
				continue
			}
			if !t.mayCancel(instance, &pending) || t.failed[subject{instance: instance}] {
				continue
			}
			m := t.messageTo(instance)
			m.Type = message.TypeCancellation
			m.Resource = pending.Resource
			m.Partition = pending.Partition
			m.From = pending.From
			m.To = pending.To
			m.Model = pending.Model
			m.Factory = pending.Factory
			w := t.send(instance, m)
			w.onSuccess = func() { cancelled[id] = true }
			writes = append(writes, w)
		}
	}
	return writes
}

// mayCancel reports whether a message is a controller's transition of one replica, and has yet to be made.
func (t *term) mayCancel(instance string, m *message.Message) bool {
	i := t.shared.Instances[instance]
	if !i.Managed() || m.Type != message.TypeTransition || m.TargetSession != i.Session || len(m.Batch) > 1 {
		return false
	}
	byOperator := m.From == helix.Error || m.To == helix.Error
	current, _ := t.snap.CurrentStates(instance).Get(m.Resource)
	return !byOperator && current.State(m.Partition) != m.To
}
