package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// deletesPerTransaction keeps each transaction of a drop far below ZooKeeper's limit.
const deletesPerTransaction = 200

// deregistration is what a leader knows of the instances that it is to drop.
type deregistration struct {
	// due is when to look at them again, or zero.
	due time.Time
	// overdue holds those that are past their time, and are still there.
	overdue []string
}

func deregistrationOf(instance string) subject {
	return subject{instance: instance, aspect: "deregistration"}
}

// deregister returns the writes that drop the instances which have been away for longer than
// the cluster config allows. To drop an instance gives up its copies, and no timer may
// decide that. So one that the partition has not gone on without is reported instead.
func (t *term) deregister() []write {
	wereOverdue := t.deregistration.overdue
	t.deregistration = t.findOverdue()
	for _, instance := range wereOverdue {
		if !slices.Contains(t.deregistration.overdue, instance) {
			t.board.report(deregistrationOf(instance), nil)
			t.board.report(deregistrationOf(instance).writing(), nil)
		}
	}
	var writes []write
	for _, instance := range t.deregistration.overdue {
		about := deregistrationOf(instance)
		problem := t.whyNeeded(instance)
		if problem != nil {
			problem = fmt.Errorf("instance %s is not dropped, though it is past %s: %w",
				instance, field.DeregistrationTimeout, problem)
		}
		t.board.report(about, problem)
		if problem == nil && !t.failed[about] {
			writes = append(writes, t.drop(instance))
		}
	}
	return writes
}

// findOverdue finds the instances that have been away too long, and when the next will have.
func (t *term) findOverdue() deregistration {
	timeout, applies := t.shared.Settings.DeregistrationTimeout()
	if !applies || t.paused || t.configUnreadable {
		return deregistration{}
	}
	if t.holdersOutdated {
		return deregistration{due: t.shared.Now.Add(time.Second)} // This pass is about to correct the records.
	}
	var found deregistration
	for _, name := range t.shared.Names {
		instance, absence := t.shared.Instances[name], t.absences[name]
		if absence == nil || instance.LeftOut || instance.Config == nil {
			continue
		}
		if due := absence.since.Add(timeout); due.After(t.shared.Now) {
			found.due = rules.Earliest(found.due, due)
		} else {
			found.overdue = append(found.overdue, name)
		}
	}
	return found
}

// whyNeeded returns why a lost instance may have the only current copy of a partition, or nil.
// Other copies that are marked as current prove nothing. Were one of them taking writes,
// this one would have lost its mark, and so they may all be lost or empty too.
func (t *term) whyNeeded(instance string) error {
	records := t.snap.Records(holders.Dir)
	if err := records.Doubt(""); err != nil {
		return err
	}
	for _, resource := range records.Names() {
		table, err := inputs.Holders(t.snap, resource)
		if err != nil {
			return err
		}
		for _, entry := range table {
			mark := entry.Marks[instance]
			if mark == holders.Current || mark == holders.First || slices.Contains(entry.Witnesses(), instance) {
				return fmt.Errorf("it may hold the last current copy of a partition of %q", resource)
			}
		}
	}
	return nil
}

// drop returns the write that deletes a lost instance. That may take several transactions,
// each of which fails if the instance is back. Its config goes in the last, so that a drop
// which is cut short is taken up again.
func (t *term) drop(instance string) write {
	timeout, _ := t.shared.Settings.DeregistrationTimeout()
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		// It may have come and gone between two snapshots. With no history, nothing says
		// since when it is away, and the drop fails.
		record, _, err := t.read(ctx, layout.History(instance))
		if err != nil {
			return nil, err
		}
		if since := history.OfflineSince(record); since.IsZero() || time.Since(since) < timeout {
			return nil, fmt.Errorf("the history of %q: %w", instance, helix.ErrConflict)
		}
		paths, err := t.deepestFirst(ctx, layout.Instances.Child(instance))
		if err != nil {
			return nil, err
		}
		return nil, t.deleteWhileLost(ctx, instance, append(paths, layout.InstanceConfigs.Child(instance)))
	}
	// The history is read again, which finds the time to wait for, or marks the instance as offline.
	reread := func(err error) {
		if errors.Is(err, helix.ErrConflict) {
			t.absences[instance] = &absence{}
		}
	}
	return write{about: deregistrationOf(instance), prepare: prepare, onFailure: reread}
}

// deleteWhileLost deletes nodes in order. Its last transaction is a full one, so that the
// instance's own directories go together with its config.
func (t *term) deleteWhileLost(ctx context.Context, instance string, paths []helix.Path) error {
	live := layout.LiveInstances.Child(instance)
	for len(paths) > 0 {
		n := (len(paths)-1)%deletesPerTransaction + 1
		// ZooKeeper has no check that a node is absent, but to create it fails if it is not.
		ops := []zkconn.Op{zkconn.CreateOp(layout.Abs(t.cluster, live), nil, zkconn.Persistent), t.fence.remove(live)}
		for _, path := range paths[:n] {
			ops = append(ops, t.fence.remove(path))
		}
		if err := t.fence.commit(ctx, ops); err != nil {
			return err
		}
		paths = paths[n:]
	}
	t.board.log.Info("dropped an instance that was away for too long", zap.String("target", instance))
	return nil
}

// deepestFirst lists a tree level by level, from its leaves to its root.
func (t *term) deepestFirst(ctx context.Context, root helix.Path) ([]helix.Path, error) {
	paths := []helix.Path{root}
	for i := 0; i < len(paths); i++ {
		children, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, paths[i]))
		if err != nil {
			return nil, err
		}
		for _, name := range children {
			paths = append(paths, paths[i].Child(name))
		}
	}
	slices.Reverse(paths)
	return paths, nil
}

// observeHolders has the overdue instances looked at again if the next snapshot has other
// records of holders.
func (t *term) observeHolders(next *spectator.Snapshot) {
	if len(t.deregistration.overdue) == 0 {
		return
	}
	for range next.Records(holders.Dir).Changes(t.snap.Records(holders.Dir)) {
		t.choresDue = true
		return
	}
}
