package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

var (
	errDeposed = errors.New("the leader's node is no longer ours")
	errFenced  = errors.New("the leaders' history has changed")
)

// A fence makes one term's writes conditional on the version of the leaders'
// history. Every leader, Java's too, writes that before it does anything else.
type fence struct {
	cluster *core.Cluster
	session *zkconn.Session
	version int32
}

// commit applies ops in as few transactions as will hold them.
func (f *fence) commit(ctx context.Context, ops []zkconn.Op) error {
	guards := []zkconn.Op{
		zkconn.CheckOp(layout.Abs(f.cluster, layout.ControllerHistory), f.version),
		zkconn.CheckOp(layout.Abs(f.cluster, layout.Leader), zkconn.AnyVersion),
	}
	for len(ops) > 0 {
		all := slices.Concat(guards, ops)
		n := max(f.session.Fits(all...), len(guards)+1) // Multi explains one that does not fit.
		_, err := f.session.Multi(ctx, all[:n]...)
		if failed, ok := errors.AsType[*zkconn.MultiError](err); ok && failed.Index < len(guards) {
			return errFenced
		}
		if err != nil {
			return err
		}
		ops = all[n:]
	}
	return nil
}

// renew raises the fence again if we still lead: operators write the history too,
// for maintenance. A write of ours whose reply was lost cannot land after it.
func (f *fence) renew(ctx context.Context, edit func(*helix.Record), ops ...zkconn.Op) error {
	for {
		err := f.raise(ctx, edit, append(slices.Clip(ops), zkconn.CheckOp(layout.Abs(f.cluster, layout.Leader), zkconn.AnyVersion))...)
		if !errors.Is(err, helix.ErrConflict) {
			return err
		}
	}
}

// raise writes the history, edited if edit is not nil, in one transaction with
// ops. Those must create the leader's node or check that it exists.
func (f *fence) raise(ctx context.Context, edit func(*helix.Record), ops ...zkconn.Op) error {
	path := layout.Abs(f.cluster, layout.ControllerHistory)
	data, history, err := f.session.Get(ctx, path)
	if err != nil {
		return err
	}
	// In this order, whoever is elected after this read also changes that version.
	leader, err := f.session.Stat(ctx, layout.Abs(f.cluster, layout.Leader))
	vacant := errors.Is(err, helix.ErrNotFound)
	switch elected := f.version > 0; {
	case err != nil && !vacant:
		return err
	case vacant && elected, !vacant && leader.Owner != f.session.ID():
		return errDeposed
	}
	// A history that we cannot read is written back as it is.
	if r, err := f.decode(data, "HISTORY"); err == nil && edit != nil {
		edit(r)
		if data, err = f.cluster.Codec().Encode(path, r); err != nil {
			return err
		}
	}
	stats, err := f.session.Multi(ctx, append(ops, zkconn.SetOp(path, data, history.Version))...)
	if err == nil {
		f.version = stats[len(ops)].Version
	}
	return err
}

// decode returns the record in a znode's data, or a new one if there is no data.
func (f *fence) decode(data []byte, id string) (*helix.Record, error) {
	if len(data) == 0 {
		return helix.NewRecord(id), nil
	}
	json, err := f.cluster.Codec().Unpack(data)
	if err != nil {
		return nil, err
	}
	return helix.ParseRecord(json)
}

// create returns the operation that stores a new record. It makes no parents.
func (f *fence) create(path helix.Path, r *helix.Record) (zkconn.Op, error) {
	abs := layout.Abs(f.cluster, path)
	data, err := f.cluster.Codec().Encode(abs, r)
	return zkconn.CreateOp(abs, data, zkconn.Persistent), err
}

// put returns the operation that stores a record, whether or not one exists.
func (f *fence) put(path helix.Path, r *helix.Record, exists bool) (zkconn.Op, error) {
	if !exists {
		return f.create(path, r)
	}
	abs := layout.Abs(f.cluster, path)
	data, err := f.cluster.Codec().Encode(abs, r)
	return zkconn.SetOp(abs, data, zkconn.AnyVersion), err
}

func (f *fence) remove(path helix.Path) zkconn.Op {
	return zkconn.DeleteOp(layout.Abs(f.cluster, path), zkconn.AnyVersion)
}
