package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	errVacant  = fmt.Errorf("%w: it has been deleted", errDeposed)
	errFenced  = errors.New("the leaders' history has changed")
)

// A fence makes one term's writes conditional on the versions of two nodes.
//
// One is the leaders' history, which a Strand controller writes in every transaction that
// creates or deletes the leader's node. Java's writes it only after it has created that node,
// and not at all if the reply to that was lost. So the other is the leader's node itself.
// Java's stays at version 0, and ours is written once more as it is created.
//
// A leader never asks what became of a write whose reply was lost. It renews the
// fence, after which that write cannot land, and plans again from what it then reads.
type fence struct {
	cluster *core.Cluster
	session *zkconn.Session
	// leader is the record of the leader's node.
	leader        *helix.Record
	leaderVersion int32
	// elected is when the term's first such node was created. Only an offer looks it up.
	elected time.Time

	// Of the history as we last wrote it: its version, its newest term, and whether it
	// says that the records of holders are up to date.
	version     int32
	term        string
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
	return zkconn.CheckOp(layout.Abs(f.cluster, layout.Leader), f.leaderVersion)
}

// raise writes the history, edited if edit is not nil, in one transaction with the
// operations of a claim.
//
// A history that cannot be read is written as it is. Only its version matters to the
// fence, and it must not keep every controller from leading.
func (f *fence) raise(ctx context.Context, edit func(*helix.Record), claim claim) error {
	path := layout.Abs(f.cluster, layout.ControllerHistory)
	data, read, err := f.session.Get(ctx, path)
	if err != nil {
		return err
	}
	record, err := znrecord.DecodeOrNew(ctx, f.cluster.Codec(), path, data, "HISTORY")
	readable := err == nil
	if !readable {
		record = helix.NewRecord("HISTORY")
	}
	// The history is read first. Any of Strand's who is elected, or makes an offer, after
	// the claim has looked then also changes the version that was read.
	ops, err := claim(ctx, history.LastTerm(record))
	if err != nil {
		return err
	}
	if edit != nil && readable {
		edit(record)
		data, err = f.cluster.Codec().Encode(path, record)
		for errors.Is(err, helix.ErrTooLarge) && history.Shed(record) {
			data, err = f.cluster.Codec().Encode(path, record)
		}
		if err != nil {
			return err
		}
	}
	stats, err := f.session.Multi(ctx, append(ops, zkconn.SetOp(path, data, read.Version))...)
	if err != nil {
		return f.nameQuota(ctx, err)
	}
	f.version = stats[len(ops)].Version
	f.term = history.LastTerm(record)
	f.holdersKept = readable && history.HoldersKept(record)
	return nil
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
