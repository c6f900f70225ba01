// Package config keeps the service's part of its instance config: its address, its
// capabilities, and the marks of loading and leaving. The rest is the operator's, so
// every write is a compare-and-set of what was just read.
package config

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// Against a writer who keeps undoing its repairs, the keeper pauses twice as long
// after each. It starts again from the first pause after a quiet time without any.
const (
	firstRepairPause   = 50 * time.Millisecond
	longestRepairPause = 15 * time.Second
	quietTime          = time.Minute
)

// Settings are what a service wants of its config, in every session.
type Settings struct {
	// Edits are applied each time the instance goes live.
	Edits []instanceconfig.Edit
	// Own holds the simple fields and maps that are kept as they are here.
	Own *helix.Record
	// WaitsForLoad has the instance marked as not serving until [Keeper.Loaded].
	WaitsForLoad bool
	Departure    *Departure
	// OnRepair is called after [Keeper.Run] has written the config.
	OnRepair func()
}

// A Keeper keeps the config for one session. It is safe for concurrent use.
type Keeper struct {
	session  *session.Session
	watch    *session.Watch
	settings Settings
	loading  atomic.Bool
	// disabled is nil until [Keeper.Disable] is called.
	disabled atomic.Pointer[map[string][]string]

	// turn is a lock that can be waited for under a context. It is held from reading
	// the config to writing it, so that a Sync which finds nothing to do cannot be
	// overtaken by an earlier one's write. Under it no other part is called.
	turn chan struct{}
}

// NewKeeper returns a keeper that has yet to read anything.
func NewKeeper(s *session.Session, settings Settings) *Keeper {
	k := &Keeper{
		session:  s,
		watch:    session.NewWatch(s.Abs(layout.InstanceConfigs.Child(s.Instance))),
		settings: settings,
		turn:     make(chan struct{}, 1),
	}
	k.loading.Store(settings.WaitsForLoad)
	return k
}

// Watch returns the watch on the config, which must be told of the session's events.
func (k *Keeper) Watch() *session.Watch { return k.watch }

// Serving reports whether the config should let routers in.
func (k *Keeper) Serving() bool { return !k.loading.Load() && !k.settings.Departure.Hidden.Load() }

// Loaded lets routers in, unless the instance is leaving. It keeps trying until that
// is stored or ctx ends.
func (k *Keeper) Loaded(ctx context.Context) error {
	k.loading.Store(false)
	return k.session.RetryUntilDone(ctx, "mark the instance as serving", func() error {
		_, err := k.sync(ctx)
		return err
	})
}

// Sync brings the stored config up to date. If it fails, [Keeper.Run] takes over.
func (k *Keeper) Sync(ctx context.Context) error {
	_, err := k.sync(ctx)
	if err != nil {
		k.watch.Changed.Fire()
	}
	return err
}

// Run undoes others' changes to the service's own fields, until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRepairPause),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longestRepairPause),
		backoff.WithMaxElapsedTime(0),
	)
	var lastRepair time.Time
	for {
		repaired, err := k.repair(ctx)
		if err != nil {
			return err
		}
		if repaired {
			k.session.Log.Warn("restored the instance's own fields in its config")
			k.settings.OnRepair()
			if time.Since(lastRepair) > quietTime {
				pace.Reset()
			}
			lastRepair = time.Now()
			_ = concur.Sleep(ctx, pace.NextBackOff())
		}
		if !k.watch.Changed.Await(ctx) {
			return context.Cause(ctx)
		}
	}
}

func (k *Keeper) repair(ctx context.Context) (repaired bool, err error) {
	err = k.session.RetryUntilDone(ctx, "repair the instance config", func() (err error) {
		repaired, err = k.sync(ctx)
		if session.Unusable(err) {
			// It is not ours to make anew. The session's audit notices its return.
			k.session.Log.Warn("instance config is missing or unreadable", zap.Error(err))
			return nil
		}
		return err
	})
	return repaired, err
}

// sync makes the stored config agree with restoreOwn, and sets the watch.
func (k *Keeper) sync(ctx context.Context) (wrote bool, err error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	err = k.session.RetryConfigWrite(ctx, func() (err error) {
		wrote, err = k.trySync(ctx)
		return err
	})
	return wrote, err
}

func (k *Keeper) trySync(ctx context.Context) (wrote bool, err error) {
	stored, stat, err := k.session.ZK.GetW(ctx, k.watch.Path)
	k.watch.NoteRead(stat) // Zero for a config that is missing.
	if err != nil {
		return false, err
	}
	data, changed, err := k.edit(ctx, stored, k.restoreOwn)
	if err != nil || !changed {
		return false, err
	}
	_, err = k.session.ZK.Multi(ctx, k.session.CheckLive(), zkconn.SetOp(k.watch.Path, data, stat.Version))
	if errors.Is(err, helix.ErrConflict) {
		return false, session.ErrConfigChanged
	}
	return err == nil, err
}

// restoreOwn is the edit that puts right the fields that are the service's to keep.
func (k *Keeper) restoreOwn(r *helix.Record) error {
	maps.Copy(r.Simple, k.settings.Own.Simple)
	for name, entries := range k.settings.Own.Maps {
		r.Maps[name] = maps.Clone(entries)
	}
	if err := k.restoreDeparture(r); err != nil {
		return err
	}
	if k.Serving() {
		return instanceconfig.Apply(r, instanceconfig.ClearNotServing())
	}
	return instanceconfig.Apply(r, instanceconfig.MarkNotServing(k.session.Name))
}

// edit applies edits to a stored config. It returns data only if they change it.
func (k *Keeper) edit(
	ctx context.Context, stored []byte, edits ...instanceconfig.Edit,
) (data []byte, changed bool, err error) {
	before, err := znrecord.Decode(ctx, k.session.Cluster.Codec(), k.watch.Path, stored)
	if err != nil {
		return nil, false, err
	}
	after := before.Clone()
	if err := instanceconfig.Apply(after, edits...); err != nil {
		return nil, false, err
	}
	if after.Equal(before) {
		return nil, false, nil
	}
	data, err = k.session.Cluster.Codec().Encode(k.watch.Path, after)
	return data, true, err
}
