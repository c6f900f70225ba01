package config

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// SetUp returns the operations that make the instance's missing directories and
// bring its config up to date, for the transaction that makes it live. They fail
// if someone else has written either meanwhile. The last edits follow all of the keeper's own.
func (k *Keeper) SetUp(ctx context.Context, last ...instanceconfig.Edit) ([]zkconn.Op, error) {
	missing, err := k.missingDirs(ctx)
	if err != nil {
		return nil, err
	}
	var ops []zkconn.Op
	for _, dir := range missing {
		ops = append(ops, zkconn.CreateOp(k.session.Abs(dir), nil, zkconn.Persistent))
	}
	write, err := k.startUpWrite(ctx, last)
	if err != nil {
		return nil, err
	}
	return append(ops, write...), nil
}

// missingDirs returns the instance's directories that are not there, parent first.
func (k *Keeper) missingDirs(ctx context.Context) ([]helix.Path, error) {
	dirs := layout.InstanceDirs(k.session.Instance)
	parent, children := dirs[0], dirs[1:]
	present, _, err := k.session.ZK.Children(ctx, k.session.Abs(parent))
	if errors.Is(err, helix.ErrNotFound) {
		return dirs, nil
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(children, func(dir helix.Path) bool {
		_, name := core.Split(string(dir))
		return slices.Contains(present, name)
	}), nil
}

// startUpWrite returns the one operation on the config, after its guards. If the edits
// change nothing, that is only a check that it is still as it was read.
func (k *Keeper) startUpWrite(ctx context.Context, last []instanceconfig.Edit) ([]zkconn.Op, error) {
	edits := slices.Concat(k.settings.Edits, []instanceconfig.Edit{k.restoreOwn, k.spellCapacity(ctx)}, last)
	stored, stat, err := k.session.ZK.Get(ctx, k.watch.Path)
	if errors.Is(err, helix.ErrNotFound) {
		return k.autoJoin(ctx, edits)
	}
	if err != nil {
		return nil, err
	}
	before, err := znrecord.Decode(ctx, k.session.Cluster.Codec(), k.watch.Path, stored)
	if err != nil {
		return nil, err
	}
	after := before.Clone()
	if err := instanceconfig.Apply(after, edits...); err != nil {
		return nil, err
	}
	guards, err := k.checkEdits(ctx, before, after)
	if errors.Is(err, helix.ErrInvalid) {
		guards, err = k.checkWithStoredOperation(ctx, before, after, err)
	}
	if err != nil {
		return nil, err
	}
	if after.Equal(before) {
		return []zkconn.Op{zkconn.CheckOp(k.watch.Path, stat.Version)}, nil
	}
	data, err := k.session.Cluster.Codec().Encode(k.watch.Path, after)
	if err != nil {
		return nil, err
	}
	return append(guards, zkconn.SetOp(k.watch.Path, data, stat.Version)), nil
}

// checkEdits checks the start-up edits of a stored config, and returns the guards of their
// write. It completes the DOMAIN in after, even one that the edits have left as it was.
func (k *Keeper) checkEdits(ctx context.Context, before, after *helix.Record) ([]zkconn.Op, error) {
	check := roster.NewCheck(k.session.Cluster, k.session.ZK)
	if err := check.Change(ctx, k.session.Instance, before, after); err != nil {
		return nil, err
	}
	// A DOMAIN that is stored already and cannot be completed is no reason to stay down.
	err := check.CompleteDomain(ctx, k.session.Instance, after)
	if err != nil && !session.IsAny(err, helix.ErrInvalid, helix.ErrBadRecord, helix.ErrDenied) {
		return nil, err
	}
	return check.Guards(), nil
}

// checkWithStoredOperation tries refused edits again without their change of operation. They
// run at every join, so they may ask for one that is over, such as a swap since completed.
func (k *Keeper) checkWithStoredOperation(
	ctx context.Context,
	before, after *helix.Record,
	refusal error,
) ([]zkconn.Op, error) {
	roster.KeepOperation(before, after)
	guards, err := k.checkEdits(ctx, before, after)
	if err == nil {
		k.session.Log.Warn("keeping the stored operation, in place of the one that the options ask for",
			zap.String("operation", roster.Operation(before)), zap.Error(refusal))
	}
	return guards, err
}

// autoJoin returns the creation of a config, after its guards, if the cluster lets the
// instance add itself.
func (k *Keeper) autoJoin(ctx context.Context, edits []instanceconfig.Edit) ([]zkconn.Op, error) {
	clusterConfig, err := k.session.Store.Get(ctx, layout.ClusterConfigs.Child(k.session.Cluster.Name()))
	if err != nil {
		return nil, err
	}
	config := instanceconfig.New(k.session.Instance)
	if err := instanceconfig.Apply(config, edits...); err != nil {
		return nil, err
	}
	// A setting that cannot be read is the controller's to report, and bars nobody.
	cluster, _ := rules.ParseCluster(clusterConfig)
	if err := cluster.CheckAutoJoin(instanceconfig.Parse(config)); err != nil {
		return nil, err
	}
	check := roster.NewCheck(k.session.Cluster, k.session.ZK)
	if err := check.Admit(ctx, k.session.Instance, config); err != nil {
		return nil, err
	}
	if op := instanceconfig.Parse(config).Operation(); op == instanceconfig.Unknown {
		k.session.Log.Warn("joining with the operation UNKNOWN, and so with no replicas",
			zap.String("domain", config.Simple[field.Domain]))
	}
	data, err := k.session.Cluster.Codec().Encode(k.watch.Path, config)
	if err != nil {
		return nil, err
	}
	return append(check.Guards(), zkconn.CreateOp(k.watch.Path, data, zkconn.Persistent)), nil
}
