package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/participant/internal/session"
)

// maxOps bounds a transaction, during which ZooKeeper serves no other write.
const maxOps = 2000

// A committer stores writes in order, and sends no message twice.
//
// Each transaction checks the live node, and raises the version of the session's
// directory. After a lost reply that version tells whether it was applied, which
// the messages cannot: their recipients may have deleted them already.
type committer struct {
	session *session.Session
	dir     string // The session's directory of current states.
	version int32  // That of dir, as last known.

	// pending is the writes that are neither known to be stored nor given up.
	pending []*Write
	// unconfirmed is how many of them went with a transaction whose reply was lost.
	unconfirmed int
	// rejections is by the record's path. The committer's owner takes them.
	rejections map[string]*rejection
}

// errUnconfirmed is why a message is given up that may or may not have been sent.
var errUnconfirmed = fmt.Errorf("%w: the reply was lost, and the message may have been sent", zkconn.ErrDisconnected)

// step sends one transaction, or finds out what became of the last. Call it until
// nothing is pending, with a pause after an error.
func (c *committer) step(ctx context.Context) error {
	if c.unconfirmed > 0 {
		return c.confirm(ctx)
	}
	guards := []zkconn.Op{c.session.CheckLive(), c.raiseVersion().Op()}
	sent, err := zktxn.Send(ctx, c.session.ZK, guards, opsOf(c.pending[:min(len(c.pending), maxOps)]))
	refusal, refused := errors.AsType[*zktxn.Refusal](err)
	switch {
	case err == nil:
		c.applied(sent)
		return nil
	case !refused:
		c.unconfirmed = sent
		return err
	case !refusal.Guard:
		return c.resolve(ctx, refusal.Index, refusal.Err)
	case errors.Is(err, helix.ErrNotFound):
		return session.ErrEvicted
	case errors.Is(err, helix.ErrConflict): // Someone else has written to the directory.
		return c.readVersion(ctx)
	default:
		return err
	}
}

func (c *committer) raiseVersion() zktxn.Write {
	return zktxn.Set(c.dir, nil, zkconn.Stat{Version: c.version})
}

func (c *committer) applied(writes int) {
	c.version++
	c.pending = c.pending[writes:]
}

// confirm deals with the transaction whose reply was lost.
func (c *committer) confirm(ctx context.Context) error {
	fate, err := zktxn.Check(ctx, c.session.ZK, c.raiseVersion())
	if err != nil {
		return err
	}
	switch fate {
	case zktxn.Applied:
		c.applied(c.unconfirmed)
	case zktxn.NotApplied: // The next step sends it again.
	case zktxn.Unknown:
		c.keepRepeatable()
	}
	c.unconfirmed = 0
	return nil
}

// keepRepeatable is for a transaction whose trace someone has covered, by writing to
// the directory too. States and deletions do no harm twice, and must not be lost, so
// they are sent again. A message to another must not be sent twice, and is given up.
func (c *committer) keepRepeatable() {
	for i := c.unconfirmed - 1; i >= 0; i-- {
		if c.pending[i].verb == create {
			c.giveUp(i, errUnconfirmed)
		}
	}
}

func (c *committer) readVersion(ctx context.Context) error {
	stat, err := c.session.ZK.Stat(ctx, c.dir)
	if errors.Is(err, helix.ErrNotFound) {
		return session.ErrEvicted
	}
	if err != nil {
		return err
	}
	c.version = stat.Version
	return nil
}

// resolve deals with the pending write that made a transaction fail, so that the
// others can go through. It returns the cause if the write is to be tried again
// as it is.
func (c *committer) resolve(ctx context.Context, index int, cause error) error {
	failed := c.pending[index]
	wrongGuess := session.IsAny(cause, helix.ErrNotFound, helix.ErrExists)
	forbidden := session.IsAny(cause, zkconn.ErrNotEmpty, helix.ErrDenied, helix.ErrTooLarge, helix.ErrInvalid)
	goneAlready := failed.verb == remove && errors.Is(cause, helix.ErrNotFound)
	switch {
	case failed.verb == upsert && wrongGuess && !failed.corrected:
		failed.exists = !failed.exists
		failed.corrected = true
		return nil
	case failed.change != nil && !goneAlready:
		c.reject(failed.record, cause)
		return nil
	case failed.message != "" && errors.Is(cause, helix.ErrNotFound):
		return c.skipDeletedMessages(ctx, failed)
	case wrongGuess || forbidden:
		c.giveUp(index, cause)
		return nil
	default:
		return cause
	}
}

// reject withdraws what is pending of a record, and all that follows it. The ledger tries
// them again, and meanwhile no other record waits.
func (c *committer) reject(record string, cause error) {
	rejected := &rejection{cause: cause}
	c.pending = slices.DeleteFunc(c.pending, func(w *Write) bool {
		if w.record != record {
			return false
		}
		w.err = cause
		if w.change != nil {
			rejected.unmade = append(rejected.unmade, *w.change)
		}
		return true
	})
	c.rejections[record] = rejected
}

func (c *committer) giveUp(index int, cause error) {
	// A message that is there already is a repeated relay or request, and no trouble.
	if !errors.Is(cause, helix.ErrExists) {
		c.session.Log.Warn("write refused", zap.String("path", c.pending[index].path), zap.Error(cause))
	}
	c.pending[index].err = cause
	c.pending = slices.Delete(c.pending, index, index+1)
}

// skipDeletedMessages drops the writes to every message that is gone. Someone who
// deleted one has often deleted them all, and each would fail a transaction.
func (c *committer) skipDeletedMessages(ctx context.Context, failed *Write) error {
	queue, _ := core.Split(failed.path)
	names, _, err := c.session.ZK.Children(ctx, queue)
	if zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return err
	}
	c.pending = slices.DeleteFunc(c.pending, func(w *Write) bool {
		_, queued := slices.BinarySearch(names, w.message)
		gone := w.message != "" && !queued
		return gone || w == failed
	})
	return nil
}
