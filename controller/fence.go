package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

var (
	errDeposed = errors.New("the leader's node is no longer ours")
	errFenced  = errors.New("the leaders' history has changed")
)

// A fence makes one term's writes conditional on the version of the leaders'
// history. Every leader, Java's too, writes that before it does anything else.
//
// A leader never asks what became of a write whose reply was lost. It renews the
// fence, after which that write cannot land, and plans again from what it then reads.
type fence struct {
	cluster *core.Cluster
	session *zkconn.Session
	// version is the one that our last write gave the history. It is 0 until we have
	// heard that we are elected, since a write leaves no node at version 0.
	version int32
	// holdersKept is what that history said: whether the records of holders are up to date.
	holdersKept bool
}

// commit applies ops in as few transactions as will hold them.
func (f *fence) commit(ctx context.Context, ops []zkconn.Op) error {
	guards := []zkconn.Op{zkconn.CheckOp(layout.Abs(f.cluster, layout.ControllerHistory), f.version), f.checkLeader()}
	err := zktxn.Commit(ctx, f.session, guards, ops)
	if refusal, ok := errors.AsType[*zktxn.Refusal](err); ok && refusal.Guard {
		return errFenced
	}
	return err
}

func (f *fence) checkLeader() zkconn.Op {
	return zkconn.CheckOp(layout.Abs(f.cluster, layout.Leader), zkconn.AnyVersion)
}

// renew raises the fence again if we still lead: operators write the history too,
// for maintenance. Edit and ops are as for raise.
func (f *fence) renew(ctx context.Context, edit func(*helix.Record), ops ...zkconn.Op) error {
	ops = append(slices.Clip(ops), f.checkLeader())
	isConflict := func(err error) bool { return errors.Is(err, helix.ErrConflict) }
	return zktxn.Contend(ctx, isConflict, func() error { return f.raise(ctx, edit, ops...) })
}

// raise writes the history, edited if edit is not nil, in one transaction with
// ops. Those must create the leader's node or check that it exists.
func (f *fence) raise(ctx context.Context, edit func(*helix.Record), ops ...zkconn.Op) error {
	path := layout.Abs(f.cluster, layout.ControllerHistory)
	data, read, err := f.session.Get(ctx, path)
	if err != nil {
		return err
	}
	// The history is read first. Whoever is elected after the next check then also
	// changes the version that was read, and so makes the transaction fail.
	if err := f.mayLead(ctx); err != nil {
		return err
	}
	if edit != nil {
		data, err = f.editHistory(path, data, edit)
		if err != nil {
			return err
		}
	}
	stats, err := f.session.Multi(ctx, append(slices.Clip(ops), zkconn.SetOp(path, data, read.Version))...)
	if err != nil {
		return err
	}
	f.version = stats[len(ops)].Version
	written, err := znrecord.DecodeOrNew(f.cluster.Codec(), path, data, "HISTORY")
	f.holdersKept = err == nil && history.HoldersKept(written)
	return nil
}

// mayLead returns errDeposed unless the leader's node is ours, or is free and we have
// yet to be elected.
func (f *fence) mayLead(ctx context.Context) error {
	leader, err := f.session.Stat(ctx, layout.Abs(f.cluster, layout.Leader))
	switch {
	case isMissing(err) && f.version == 0:
		return nil
	case isMissing(err):
		return errDeposed
	case err != nil:
		return err
	case leader.Owner != f.session.ID():
		return errDeposed
	default:
		return nil
	}
}

// editHistory returns a history that cannot be read as it is. Only its version
// matters to the fence, and it must not keep every controller from leading.
func (f *fence) editHistory(path string, data []byte, edit func(*helix.Record)) ([]byte, error) {
	record, err := znrecord.DecodeOrNew(f.cluster.Codec(), path, data, "HISTORY")
	if err != nil {
		return data, nil
	}
	edit(record)
	return f.cluster.Codec().Encode(path, record)
}

// create returns the operation that stores a new record. It makes no parents.
func (f *fence) create(path helix.Path, r *helix.Record) (zkconn.Op, error) {
	return f.store(znrecord.Part{Path: path, Record: r})
}

func (f *fence) remove(path helix.Path) zkconn.Op {
	return zkconn.DeleteOp(layout.Abs(f.cluster, path), zkconn.AnyVersion)
}

// store returns the operation that creates, replaces or deletes one node. It needs no
// version, since only the leader writes such nodes.
func (f *fence) store(part znrecord.Part) (zkconn.Op, error) {
	if part.Record == nil {
		return f.remove(part.Path), nil
	}
	abs := layout.Abs(f.cluster, part.Path)
	data, err := f.cluster.Codec().Encode(abs, part.Record)
	if part.Exists {
		return zkconn.SetOp(abs, data, zkconn.AnyVersion), err
	}
	return zkconn.CreateOp(abs, data, zkconn.Persistent), err
}

// replace returns the operations that turn a record and its stored buckets into r, or
// with a nil r delete them.
func (f *fence) replace(path helix.Path, exists bool, buckets []string, r *helix.Record) ([]zkconn.Op, error) {
	parts, err := znrecord.Replace(path, exists, buckets, r)
	if err != nil {
		return nil, err
	}
	ops := make([]zkconn.Op, len(parts))
	for i, part := range parts {
		ops[i], err = f.store(part)
		if err != nil {
			return nil, err
		}
	}
	return ops, nil
}
