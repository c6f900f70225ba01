package participant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// truce is how long the config must go without repair for a fight over it to
// count as ended.
const truce = time.Minute

func (t *term) serving() bool { return !t.loading.Load() && !t.p.leaving.Load() }

// assert is the edit that puts right the fields that are the service's to keep.
func (t *term) assert(r *helix.Record) error {
	maps.Copy(r.Simple, t.p.address)
	maps.Copy(r.Simple, t.p.advertised.Simple)
	for name, entries := range t.p.advertised.Maps {
		r.Maps[name] = maps.Clone(entries)
	}
	if t.serving() {
		return instanceconfig.Apply(r, instanceconfig.ClearNotServing())
	}
	return instanceconfig.Apply(r, instanceconfig.MarkNotServing(t.name))
}

// setUp returns the operations that make the instance's missing directories and
// bring its config up to date.
func (t *term) setUp(ctx context.Context) ([]zkconn.Op, error) {
	dirs := layout.InstanceDirs(t.p.id)
	present, _, err := t.session.Children(ctx, t.abs(dirs[0]))
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	var ops []zkconn.Op
	for i, dir := range dirs {
		if _, name := core.Split(string(dir)); err != nil || i > 0 && !slices.Contains(present, name) {
			ops = append(ops, zkconn.CreateOp(t.abs(dir), nil, zkconn.Persistent))
		}
	}
	op, err := t.startUpWrite(ctx, append(slices.Clone(t.p.edits), t.assert))
	return append(ops, op), err
}

func (t *term) startUpWrite(ctx context.Context, edits []instanceconfig.Edit) (zkconn.Op, error) {
	stored, stat, err := t.session.Get(ctx, t.config.path)
	if errors.Is(err, helix.ErrNotFound) {
		data, err := t.autoJoinConfig(ctx, edits)
		return zkconn.CreateOp(t.config.path, data, zkconn.Persistent), err
	}
	if err != nil {
		return zkconn.Op{}, err
	}
	data, err := t.editConfig(stored, edits...)
	if data == nil {
		return zkconn.CheckOp(t.config.path, stat.Version), err
	}
	return zkconn.SetOp(t.config.path, data, stat.Version), err
}

// editConfig returns the data to write, or nil if the edits change nothing.
func (t *term) editConfig(stored []byte, edits ...instanceconfig.Edit) ([]byte, error) {
	before, err := t.decode(t.config.path, stored)
	if err != nil {
		return nil, err
	}
	after := before.Clone()
	if err := instanceconfig.Apply(after, edits...); err != nil || after.Equal(before) {
		return nil, err
	}
	return t.own.Codec().Encode(t.config.path, after)
}

func (t *term) autoJoinConfig(ctx context.Context, edits []instanceconfig.Edit) ([]byte, error) {
	cluster, err := t.store.Get(ctx, layout.ClusterConfigs.Child(t.own.Name()))
	if err != nil {
		return nil, err
	}
	config := instanceconfig.New(t.p.id)
	if err := instanceconfig.Apply(config, edits...); err != nil {
		return nil, err
	}
	if err := admit(cluster, instanceconfig.Parse(config)); err != nil {
		return nil, err
	}
	return t.own.Codec().Encode(t.config.path, config)
}

// admit says why an instance may not add itself to a cluster, if so. A Java
// controller cannot place replicas once an instance lacks its fault zone.
func admit(cluster *helix.Record, config *instanceconfig.Config) error {
	if !cluster.Bool("allowParticipantAutoJoin", false) {
		return fmt.Errorf("instance %w: add it to the cluster, or set allowParticipantAutoJoin in the cluster's config", helix.ErrNotFound)
	}
	if !cluster.Bool("TOPOLOGY_AWARE_ENABLED", false) {
		return nil
	}
	if cluster.Simple["TOPOLOGY"] == "" {
		if config.Field("HELIX_ZONE_ID") == "" {
			return fmt.Errorf("%w: the cluster is topology aware, and the instance has no HELIX_ZONE_ID", helix.ErrInvalid)
		}
		return nil
	}
	domain, err := config.Domain()
	if zone := cluster.Simple["FAULT_ZONE_TYPE"]; err == nil && (len(domain) == 0 || zone != "" && domain[zone] == "") {
		return fmt.Errorf("%w: the cluster has topology %s, and the instance's DOMAIN is %q",
			helix.ErrInvalid, cluster.Simple["TOPOLOGY"], config.Field("DOMAIN"))
	}
	return err
}

// syncConfig makes the stored config agree with assert, and watches it.
func (t *term) syncConfig(ctx context.Context) (wrote bool, err error) {
	select {
	case t.configTurn <- struct{}{}:
		defer func() { <-t.configTurn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	err = t.contend(ctx, func() error {
		stored, stat, err := t.session.GetW(ctx, t.config.path)
		t.config.read.Store(lastChange(stat))
		if err != nil {
			return err
		}
		data, err := t.editConfig(stored, t.assert)
		if data == nil {
			return err
		}
		_, err = t.session.Multi(ctx,
			zkconn.CheckOp(t.live.path, zkconn.AnyVersion), zkconn.SetOp(t.config.path, data, stat.Version))
		if wrote = err == nil; errors.Is(err, helix.ErrConflict) {
			return errRaced
		}
		return err
	})
	return wrote, err
}

// keepConfig undoes others' changes to the service's own fields. Against a
// writer who keeps making them, it waits longer each time.
func (t *term) keepConfig() {
	pace := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMultiplier(2), backoff.WithMaxInterval(truce/4), backoff.WithMaxElapsedTime(0))
	var lastRepair time.Time
	for awake := true; awake; awake = t.config.changed.Await(t.ctx) {
		var repaired bool
		t.persist("repair the instance config", func() (err error) {
			repaired, err = t.syncConfig(t.ctx)
			if unusable(err) { // Not ours to recreate; the audit notices its return.
				t.log.Warn("instance config is missing or unreadable", zap.Error(err))
				return nil
			}
			return err
		})
		if !repaired {
			continue
		}
		t.log.Warn("restored the instance's own fields in its config")
		for _, h := range t.p.hooks {
			if h.Repair != nil {
				h.Repair()
			}
		}
		if time.Since(lastRepair) > truce {
			pace.Reset()
		}
		lastRepair = time.Now()
		_ = concur.Sleep(t.ctx, pace.NextBackOff())
	}
}

// stopServing marks the config. A ZooKeeper that is away must not use up the time
// for draining, so after a while it leaves the mark to keepConfig.
func (t *term) stopServing(ctx context.Context) error {
	t.p.board.update(func(s *Status) { s.Serving = false })
	ctx, cancel := context.WithTimeout(ctx, leavingHalf(ctx, t.session.Timeout()))
	defer cancel()
	if _, err := t.syncConfig(ctx); err != nil {
		t.config.changed.Fire()
		return fmt.Errorf("mark the instance as not serving: %w", err)
	}
	return nil
}
