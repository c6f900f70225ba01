package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/zk/zkconn"
)

const (
	tooManyOffline = "MAX_OFFLINE_INSTANCES_EXCEEDED"

	// A live instance's status, and its values.
	statusField    = "STATUS"
	normal, frozen = "NORMAL", "FROZEN"
)

// A frozen instance keeps its replicas through a new session, and reports them
// only when it thaws.
var errFrozen = errors.New("it is frozen")

// autoMaintain enters maintenance when more instances are out than the cluster
// config allows, and leaves a maintenance of that kind once enough are back.
func (t *term) autoMaintain(ctx context.Context) (changed bool, err error) {
	out := 0
	for _, i := range t.shared.Instances {
		if i.Config != nil && i.Config.Routable() && (i.Session == "" || !i.Config.Enabled()) {
			out++
		}
	}
	s := t.shared.Settings
	tooMany := s.MaxOffline >= 0 && out > s.MaxOffline
	reason := fmt.Sprintf("%d instances are offline or disabled", out)
	signal, _ := t.snap.Record(layout.Maintenance)
	switch {
	case t.paused || t.configErr != nil:
	case tooMany && !t.shared.Maintenance:
		signal = helix.NewRecord("maintenance")
		signal.Simple = map[string]string{
			"REASON": reason, "TIMESTAMP": message.Millis(t.shared.Now), "TRIGGERED_BY": "CONTROLLER", "AUTO_TRIGGER_REASON": tooManyOffline,
		}
		op, err := t.fence.create(layout.Maintenance, signal)
		if err != nil {
			return false, err
		}
		return true, zkconn.Ignore(t.switchMaintenance(ctx, "ENTER", reason, op), helix.ErrExists)
	case !tooMany && out <= s.ExitOffline && signal != nil &&
		signal.Simple["TRIGGERED_BY"] == "CONTROLLER" && signal.Simple["AUTO_TRIGGER_REASON"] == tooManyOffline:
		return true, zkconn.Ignore(t.switchMaintenance(ctx, "EXIT", reason, t.fence.remove(layout.Maintenance)), helix.ErrNotFound)
	}
	return false, nil
}

func (t *term) switchMaintenance(ctx context.Context, operation, reason string, op zkconn.Op) error {
	const kept = 20
	entry, err := json.Marshal(map[string]string{
		"OPERATION_TYPE": operation, "REASON": reason, "TRIGGERED_BY": "CONTROLLER",
		"DATE": t.shared.Now.UTC().Format(historyDate), "TIMESTAMP": message.Millis(t.shared.Now),
	}, json.Deterministic(true))
	if err != nil {
		return err
	}
	t.board.log.Info("switching maintenance", zap.String("operation", operation), zap.String("reason", reason))
	return t.fence.renew(ctx, func(history *helix.Record) { appendKeeping(history, "MAINTENANCE_HISTORY", string(entry), kept) }, op)
}

// freezeOrThaw freezes the enabled instances during a pause that asks for it, and
// thaws all afterwards.
func (t *term) freezeOrThaw() (writes []write) {
	wanted := normal
	if pause, err := t.snap.Record(layout.Pause); err == nil && pause.Bool("CLUSTER_FREEZE", false) {
		wanted = frozen
	} else if err != nil && !isMissing(err) {
		return nil
	}
	for name, live := range t.snap.LiveInstances().All() {
		status, i := cmp.Or(live.Field(statusField), normal), t.shared.Instances[name]
		exempt := wanted == frozen && (i.Config == nil || !i.Config.Enabled())
		if status == wanted || exempt || t.queues.asksStatus(name, wanted) {
			continue
		}
		m := t.address(name)
		m.Type, m.From, m.To = message.TypeStatusChange, status, wanted
		writes = append(writes, t.send(name, m))
	}
	return writes
}
