package participant

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// maxOps bounds a transaction, during which ZooKeeper serves no other write.
const maxOps = 2000

type verb int

const (
	put       verb = iota // Create or replace.
	post                  // Create, or else give up.
	overwrite             // Replace, or else give up.
	remove                // Delete, or else give up.
)

// A write is one operation of the writer's.
type write struct {
	verb   verb
	path   string
	data   []byte
	exists bool // What a put expects, and is corrected in once.
	fixed  bool
	// message names the message in our queue that this deletes or rewrites.
	message string
	// err is why the write was given up.
	err error
}

func appendOps(ops []zkconn.Op, writes []*write) []zkconn.Op {
	for _, w := range writes {
		switch {
		case w.verb == remove:
			ops = append(ops, zkconn.DeleteOp(w.path, zkconn.AnyVersion))
		case w.verb == overwrite || w.exists:
			ops = append(ops, zkconn.SetOp(w.path, w.data, zkconn.AnyVersion))
		default:
			ops = append(ops, zkconn.CreateOp(w.path, w.data, zkconn.Persistent))
		}
	}
	return ops
}

// commit tries one transaction, and takes from pending what it has dealt with.
//
// Each transaction checks the live node, and raises the version of the session's
// directory. After a lost reply that version tells whether it was applied, which
// the messages cannot: their recipients may have deleted them already.
func (w *writer) commit(ctx context.Context, pending *[]*write) error {
	t := w.t
	if w.unconfirmed > 0 {
		return w.settle(ctx, pending)
	}
	fence := []zkconn.Op{zkconn.CheckOp(t.live.path, zkconn.AnyVersion), zkconn.SetOp(w.dir, nil, w.version)}
	ops := appendOps(fence, (*pending)[:min(len(*pending), maxOps)])
	n := max(t.session.Fits(ops...)-len(fence), 1)
	_, err := t.session.Multi(ctx, ops[:len(fence)+n]...)
	failed, blamed := errors.AsType[*zkconn.MultiError](err)
	switch {
	case err == nil:
		w.version, *pending = w.version+1, (*pending)[n:]
	case !blamed:
		w.unconfirmed = n
	case failed.Index >= len(fence):
		return w.mend(ctx, pending, failed.Index-len(fence), failed.Err)
	case errors.Is(err, helix.ErrNotFound):
		return errEvicted
	case errors.Is(err, helix.ErrConflict): // Someone else has written to the directory.
		return w.readVersion(ctx)
	}
	return err
}

func (w *writer) readVersion(ctx context.Context) error {
	stat, err := w.t.session.Stat(ctx, w.dir)
	if errors.Is(err, helix.ErrNotFound) {
		return errEvicted
	}
	if err == nil {
		w.version = stat.Version
	}
	return err
}

func (w *writer) settle(ctx context.Context, pending *[]*write) error {
	before := w.version
	if err := w.readVersion(ctx); err != nil {
		return err
	}
	if w.version != before {
		*pending = (*pending)[w.unconfirmed:]
	}
	w.unconfirmed = 0
	return nil
}

// mend deals with the write that made a transaction fail, so that the others can
// go through.
func (w *writer) mend(ctx context.Context, pending *[]*write, i int, cause error) error {
	culprit := (*pending)[i]
	misjudged := isAny(cause, helix.ErrNotFound, helix.ErrExists)
	switch {
	case culprit.verb == put && misjudged && !culprit.fixed:
		culprit.exists, culprit.fixed = !culprit.exists, true
		return nil
	case culprit.verb == put && strings.HasPrefix(culprit.path, w.dir+"/"):
		culprit.fixed = false
		return cause // A current state is never given up.
	case culprit.message != "" && errors.Is(cause, helix.ErrNotFound):
		return w.skipVanished(ctx, pending, culprit)
	case !misjudged && !isAny(cause, zkconn.ErrNotEmpty, helix.ErrDenied, helix.ErrTooLarge, helix.ErrInvalid):
		return cause
	case !errors.Is(cause, helix.ErrExists):
		w.t.log.Warn("write refused", zap.Error(cause))
	}
	culprit.err = cause
	*pending = slices.Delete(*pending, i, i+1)
	return nil
}

// skipVanished drops the writes to every message that is gone. Someone who
// deleted one has often deleted them all.
func (w *writer) skipVanished(ctx context.Context, pending *[]*write, culprit *write) error {
	queue, _ := core.Split(culprit.path)
	names, _, err := w.t.session.Children(ctx, queue)
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return err
	}
	*pending = slices.DeleteFunc(*pending, func(other *write) bool {
		_, present := slices.BinarySearch(names, other.message)
		return other == culprit || other.message != "" && !present
	})
	return nil
}
