package admin

import (
	"context"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Pause stops the controller from sending transitions and writing external
// views, so nothing fails over until [Admin.Resume].
func (a *Admin) Pause(ctx context.Context, reason string) error {
	return a.change(ctx, "pause", func(t *txn) error {
		return t.upsert(layout.Pause, func(r *helix.Record) error {
			r.ID = "pause"
			return setField(r, field.Reason, reason)
		})
	})
}

// Resume ends a pause, if there is one.
func (a *Admin) Resume(ctx context.Context) error {
	return a.Allowing(AnyHarm).change(ctx, "resume", func(t *txn) error {
		return t.removeSignal(layout.Pause)
	})
}

// EnterMaintenance makes FULL_AUTO resources keep their placement. They still
// fail over, and other resources run as usual. It takes over a maintenance that
// the controller began, which then no longer ends by itself.
func (a *Admin) EnterMaintenance(ctx context.Context, reason string) error {
	return a.change(ctx, "enter maintenance", func(t *txn) error {
		now := time.Now()
		err := t.upsert(layout.Maintenance, func(r *helix.Record) error {
			if r.Simple[field.TriggeredBy] != field.ByUser {
				r.ID = "maintenance"
				r.Simple[field.TriggeredBy] = field.ByUser
				r.Simple[field.Timestamp] = message.Millis(now)
			}
			return setField(r, field.Reason, reason)
		})
		if err != nil {
			return err
		}
		return t.logMaintenance(history.Enter, reason, now)
	})
}

// ExitMaintenance ends maintenance, if the cluster is in it.
func (a *Admin) ExitMaintenance(ctx context.Context) error {
	return a.change(ctx, "exit maintenance", func(t *txn) error {
		if err := t.removeSignal(layout.Maintenance); err != nil {
			return err
		}
		return t.logMaintenance(history.Exit, "", time.Now())
	})
}

// removeSignal deletes a signal if it is there. A cluster that is missing has no
// signal either, and is still an error.
func (t *txn) removeSignal(path helix.Path) error {
	if _, err := t.children(layout.Controller); err != nil {
		return err
	}
	return t.removeTrees(path)
}

// logMaintenance notes a change, if there is one, where Java's tools look for it.
func (t *txn) logMaintenance(direction history.Switch, reason string, now time.Time) error {
	if t.plan.Len() == 0 {
		return nil
	}
	return t.update(layout.ControllerHistory, func(r *helix.Record) error {
		history.NoteMaintenance(r, direction, "", reason, now)
		return nil
	})
}
