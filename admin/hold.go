package admin

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// SetHold caps a capability at a revision, which may be 0. To roll a build back
// safely: set a hold, wait until every reader has seen it and the work already
// sent has ended, and then roll back.
func (a *Admin) SetHold(ctx context.Context, name string, revision int, reason string) error {
	return a.change(ctx, named("hold", name), func(t *txn) error { return t.setHold(name, revision, reason) })
}

func (t *txn) setHold(name string, revision int, reason string) error {
	if err := rules.CheckHold(name, revision); err != nil {
		return err
	}
	return t.upsert(property(layout.Holds), func(r *helix.Record) error {
		r.Simple[layout.HoldsFormatField] = cmp.Or(r.Simple[layout.HoldsFormatField], layout.HoldsFormat)
		// A hold that is set again as it was keeps its date.
		if text := strconv.Itoa(revision); r.Maps[name][layout.HoldRevision] != text {
			r.SetEntry(name, layout.HoldRevision, text)
			r.SetEntry(name, layout.HoldSince, message.Millis(time.Now()))
		}
		r.SetEntry(name, layout.HoldReason, reason)
		return layout.CheckHolds(r)
	})
}

// ReleaseHold removes a capability's hold, if it has one.
func (a *Admin) ReleaseHold(ctx context.Context, name string) error {
	return a.change(ctx, named("release hold on", name), func(t *txn) error { return t.releaseHold(name) })
}

func (t *txn) releaseHold(name string) error {
	err := t.update(property(layout.Holds), func(r *helix.Record) error {
		delete(r.Maps, name)
		return layout.CheckHolds(r)
	})
	if errors.Is(err, helix.ErrNotFound) { // No hold was ever set, or there is no cluster.
		_, err = t.children(layout.PropertyStore)
	}
	return err
}

// Holds returns the cluster's holds, sorted by capability.
func (a *Admin) Holds(ctx context.Context) (holds []capability.Hold, err error) {
	snap, err := spectator.New(a.cluster).Read(ctx, capability.Topic())
	if err == nil {
		holds, err = capability.Read(snap).Holds()
	}
	return holds, a.failed(ctx, "list holds", err)
}
