package controller

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// tooManyOffline is Java's reason for the one kind of maintenance that we enter.
const tooManyOffline = "MAX_OFFLINE_INSTANCES_EXCEEDED"

// autoMaintain enters maintenance when more instances are out than the cluster
// config allows, and leaves a maintenance of that kind once enough are back.
func (t *term) autoMaintain(ctx context.Context) (switched bool, err error) {
	if t.paused || t.configUnreadable {
		return false, nil
	}
	out := 0
	for _, i := range t.shared.Instances {
		if rules.CountsAsOut(i.Config, i.Live()) {
			out++
		}
	}
	reason := fmt.Sprintf("%d instances are offline or disabled", out)
	switch {
	case !t.shared.Maintenance && t.shared.Settings.EntersMaintenance(out):
		err = t.enterMaintenance(ctx, reason)
	case t.maintenanceIsAutomatic() && t.shared.Settings.LeavesMaintenance(out):
		err = t.exitMaintenance(ctx, reason)
	default:
		return false, nil
	}
	return err == nil, err
}

// maintenanceIsAutomatic reports whether the cluster is in a maintenance that a
// controller began because too many instances were out.
func (t *term) maintenanceIsAutomatic() bool {
	signal, err := t.snap.Record(layout.Maintenance)
	return err == nil &&
		signal.Simple[field.TriggeredBy] == field.ByController &&
		signal.Simple[field.AutoTriggerReason] == tooManyOffline
}

func (t *term) enterMaintenance(ctx context.Context, reason string) error {
	signal := helix.NewRecord("maintenance")
	signal.Simple = map[string]string{
		field.Reason:            reason,
		field.Timestamp:         message.Millis(t.shared.Now),
		field.TriggeredBy:       field.ByController,
		field.AutoTriggerReason: tooManyOffline,
	}
	create, err := t.fence.create(layout.Maintenance, signal)
	if err != nil {
		return err
	}
	err = t.switchMaintenance(ctx, history.Enter, reason, create)
	return zkconn.Ignore(err, helix.ErrExists) // An operator was first.
}

func (t *term) exitMaintenance(ctx context.Context, reason string) error {
	err := t.switchMaintenance(ctx, history.Exit, reason, t.fence.remove(layout.Maintenance))
	return zkconn.Ignore(err, helix.ErrNotFound) // An operator was first.
}

// switchMaintenance applies op in one transaction with its entry in the history.
func (t *term) switchMaintenance(ctx context.Context, direction history.Switch, reason string, op zkconn.Op) error {
	t.board.log.Info("switching maintenance", zap.String("operation", string(direction)), zap.String("reason", reason))
	note := func(r *helix.Record) { history.NoteMaintenance(r, direction, field.ByController, reason, t.shared.Now) }
	return t.fence.renew(ctx, note, op)
}

// freezeOrThaw freezes the enabled instances during a pause that asks for it, and
// thaws all afterwards.
func (t *term) freezeOrThaw() []write {
	pause, err := t.snap.Record(layout.Pause)
	if err != nil && !isMissing(err) {
		return nil // Nobody can tell which is wanted.
	}
	freeze := err == nil && pause.Bool(field.ClusterFreeze, false)
	from, to := field.StatusFrozen, field.StatusNormal
	if freeze {
		from, to = to, from
	}

	var writes []write
	for name, live := range t.snap.LiveInstances().All() {
		done := rules.Frozen(live) == freeze
		exempt := freeze && !rules.TakesNewReplicas(t.shared.Instances[name].Config)
		if done || exempt || t.queues.AsksStatus(name, to) {
			continue
		}
		m := t.messageTo(name)
		m.Type = message.TypeStatusChange
		m.From = from
		m.To = to
		writes = append(writes, t.send(name, m))
	}
	return writes
}
