package admin

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
)

// Pause stops the controller from sending transitions and writing external
// views, so nothing fails over until [Admin.Resume].
func (a *Admin) Pause(ctx context.Context, reason string) error {
	return a.change(ctx, "pause", func(t *txn) error {
		return t.upsert(layout.Pause, func(r *helix.Record) error {
			r.ID = "pause"
			return setField(r, "REASON", reason)
		})
	})
}

// Resume ends a pause, if there is one.
func (a *Admin) Resume(ctx context.Context) error {
	return a.change(ctx, "resume", func(t *txn) error {
		if _, err := t.children(layout.Controller); err != nil {
			return err
		}
		return t.removeTrees(layout.Pause)
	})
}

// EnterMaintenance makes FULL_AUTO resources keep their placement. They still
// fail over, and other resources run as usual. It takes over a maintenance that
// the controller began, which then no longer ends by itself.
func (a *Admin) EnterMaintenance(ctx context.Context, reason string) error {
	return a.change(ctx, "enter maintenance", func(t *txn) error {
		now := time.Now()
		err := t.upsert(layout.Maintenance, func(r *helix.Record) error {
			if r.Simple["TRIGGERED_BY"] != "USER" {
				r.ID, r.Simple["TRIGGERED_BY"], r.Simple["TIMESTAMP"] = "maintenance", "USER", message.Millis(now)
			}
			return setField(r, "REASON", reason)
		})
		if err != nil {
			return err
		}
		return t.logMaintenance("ENTER", reason, now)
	})
}

// ExitMaintenance ends maintenance, if the cluster is in it.
func (a *Admin) ExitMaintenance(ctx context.Context) error {
	return a.change(ctx, "exit maintenance", func(t *txn) error {
		if _, err := t.children(layout.Controller); err != nil {
			return err
		}
		if err := t.removeTrees(layout.Maintenance); err != nil {
			return err
		}
		return t.logMaintenance("EXIT", "", time.Now())
	})
}

// logMaintenance notes a change, if there is one, where Java's tools look for it.
func (t *txn) logMaintenance(operation, reason string, now time.Time) error {
	const field, kept = "MAINTENANCE_HISTORY", 20
	if len(t.writes) == 0 {
		return nil
	}
	entry, err := json.Marshal(map[string]string{
		"DATE": now.UTC().Format("2006-01-02-15:04:05"), "TIMESTAMP": message.Millis(now),
		"OPERATION_TYPE": operation, "REASON": reason, "TRIGGERED_BY": "USER",
	}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return t.update(layout.ControllerHistory, func(r *helix.Record) error {
		older := r.Lists[field]
		r.Lists[field] = append(older[max(len(older)-kept+1, 0):], string(entry))
		return nil
	})
}
