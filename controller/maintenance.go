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

// autoMaintain enters maintenance when more instances are out than the cluster
// config allows, and leaves a maintenance of that kind once enough are back.
func (t *term) autoMaintain(ctx context.Context) (switched bool, err error) {
	if t.paused || t.configUnreadable {
		return false, nil
	}
	outage := t.countOut()
	reason := fmt.Sprintf("%d instances are offline or disabled", outage.Out)
	switch {
	case !t.shared.Maintenance && t.shared.Settings.EntersMaintenance(outage):
		err = t.enterMaintenance(ctx, rules.TooManyOut, reason)
	case t.trigger == rules.TooManyOut && t.shared.Settings.LeavesMaintenance(outage):
		err = t.exitMaintenance(ctx, reason)
	default:
		return false, nil
	}
	return err == nil, err
}

func (t *term) countOut() rules.Outage {
	var outage rules.Outage
	for _, i := range t.shared.Instances {
		outage.Count(i.Config, i.Live())
	}
	return outage
}

// observeTrigger reads why a controller began the maintenance, if one did.
func (t *term) observeTrigger() {
	t.trigger = ""
	if signal, err := t.snap.Record(layout.Maintenance); err == nil {
		t.trigger = rules.TriggerOf(signal)
	}
}

func (t *term) enterMaintenance(ctx context.Context, trigger rules.Trigger, reason string) error {
	signal := helix.NewRecord("maintenance")
	signal.Simple = map[string]string{
		field.Reason:            reason,
		field.Timestamp:         message.Millis(t.shared.Now),
		field.TriggeredBy:       field.ByController,
		field.AutoTriggerReason: string(trigger),
	}
	create, err := t.fence.create(layout.Maintenance, signal)
	if err != nil {
		return err
	}
	err = t.switchMaintenance(ctx, history.Enter, trigger, reason, create)
	return zkconn.Ignore(err, helix.ErrExists) // An operator was first.
}

// exitMaintenance deletes the signal only while it is a controller's. An operator may have
// taken the maintenance over since the snapshot, and it is then the operator's to end.
func (t *term) exitMaintenance(ctx context.Context, reason string) error {
	signal, stat, err := t.read(ctx, layout.Maintenance)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound) // An operator was first.
	}
	if rules.TriggerOf(signal) != t.trigger {
		return nil
	}
	remove := zkconn.DeleteOp(layout.Abs(t.cluster, layout.Maintenance), stat.Version)
	return zkconn.Ignore(t.switchMaintenance(ctx, history.Exit, t.trigger, reason, remove), helix.ErrNotFound)
}

// switchMaintenance applies op in one transaction with its entry in the history.
func (t *term) switchMaintenance(
	ctx context.Context,
	direction history.Switch,
	trigger rules.Trigger,
	reason string,
	op zkconn.Op,
) error {
	t.board.log.Info("switching maintenance", zap.String("operation", string(direction)), zap.String("reason", reason))
	note := func(r *helix.Record) { history.NoteMaintenance(r, direction, string(trigger), reason, t.shared.Now) }
	return t.commitWithHistory(ctx, note, op)
}
