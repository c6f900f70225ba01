package config

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// A Departure is how far an instance has come in leaving. It outlives sessions. Each
// step is for good, and whoever takes one calls [Keeper.Sync].
type Departure struct {
	// Announced has the config tell the controller that the instance stops for a restart.
	Announced atomic.Bool
	// Hidden has it turn routers away.
	Hidden atomic.Bool
}

// Disable has partitions, given by resource, disabled for a hand-off in place of those of
// the last call. It keeps the map. If the config has no room for them, those of the last call
// stay, so that the other steps of leaving can still be stored.
func (k *Keeper) Disable(ctx context.Context, partitions map[string][]string) error {
	before := k.disabled.Swap(&partitions)
	err := k.Sync(ctx)
	if session.IsAny(err, helix.ErrTooLarge, zkconn.ErrQuota) {
		k.disabled.Store(before)
	}
	return err
}

// restoreDeparture is the edit that shows this session's departure, and no earlier one's.
func (k *Keeper) restoreDeparture(r *helix.Record) error {
	delete(r.Simple, field.Leaving)
	if k.settings.Departure.Announced.Load() {
		r.Simple[field.Leaving] = rules.LeavingMark(k.session.Name)
	}
	edits := []instanceconfig.Edit{rules.UndoHandOff}
	if disabled := k.disabled.Load(); disabled != nil {
		for resource, partitions := range *disabled {
			edits = append(edits, rules.DisableToHandOff(resource, partitions...))
		}
	}
	return instanceconfig.Apply(r, edits...)
}

// Release enables what [Keeper.Disable] has disabled, once the replicas are given up and
// nothing else uses the keeper. The same transaction deletes the live node, or the
// controller could begin to move top states back. If it fails, the next start makes up for it.
func (k *Keeper) Release(ctx context.Context) error {
	if k.disabled.Load() == nil {
		return nil
	}
	return k.session.RetryConfigWrite(ctx, func() error { return k.tryRelease(ctx) })
}

func (k *Keeper) tryRelease(ctx context.Context) error {
	live, err := k.session.ZK.Stat(ctx, k.session.LivePath)
	if err != nil || live.Owner != k.session.ZK.ID() {
		return zkconn.Ignore(err, helix.ErrNotFound) // The config is no longer this session's to write.
	}
	stored, stat, err := k.session.ZK.Get(ctx, k.watch.Path)
	if err != nil {
		return err
	}
	data, changed, err := k.edit(ctx, stored, rules.UndoHandOff)
	if err != nil || !changed {
		return err
	}
	_, err = k.session.ZK.Multi(ctx,
		zkconn.DeleteOp(k.session.LivePath, zkconn.AnyVersion),
		zkconn.SetOp(k.watch.Path, data, stat.Version),
	)
	if errors.Is(err, helix.ErrConflict) {
		return session.ErrConfigChanged
	}
	return err
}
