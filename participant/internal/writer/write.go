package writer

import (
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

type verb int

const (
	upsert    verb = iota // Create or replace. Only the ledger's nodes are written so.
	create                // Create, or else give up.
	overwrite             // Replace, or else give up.
	remove                // Delete, or else give up.
)

// A Write is one operation for a [Writer]. Once it is submitted, it is the writer's.
type Write struct {
	verb verb
	path string
	data []byte

	// exists is whether an upsert expects its node. ZooKeeper has no such operation,
	// so a wrong expectation fails the transaction. It is then reversed, and
	// corrected is set, so that a node that comes and goes causes no tight loop.
	exists, corrected bool

	// record, unless empty, is the path of the ledger's record that this is a part of, or follows.
	record string
	// change is what it does to that record, or nil if it only follows it.
	change *znrecord.Change

	// message, unless empty, names the message in our own queue that this changes.
	message string
	// question, unless nil, is what this replies to.
	question *Question
	err      error
}

// Create returns the write of a new node.
func Create(path string, data []byte) *Write { return &Write{verb: create, path: path, data: data} }

// Overwrite returns the write that replaces a node's data.
func Overwrite(path string, data []byte) *Write {
	return &Write{verb: overwrite, path: path, data: data}
}

// DeleteMessage returns the write that deletes a message from the instance's queue.
func DeleteMessage(queue, name string) *Write {
	return &Write{verb: remove, path: core.Join(queue, name), message: name}
}

// RewriteMessage returns the write that replaces a message in the instance's queue.
func RewriteMessage(queue, name string, data []byte) *Write {
	return &Write{verb: overwrite, path: core.Join(queue, name), data: data, message: name}
}

// Err returns why the write was given up, or nil. It may be called only after a
// [Writer.Flush] of the write has succeeded.
func (w *Write) Err() error { return w.err }

func (w *Write) op() zkconn.Op {
	switch {
	case w.verb == remove:
		return zkconn.DeleteOp(w.path, zkconn.AnyVersion)
	case w.verb == overwrite || w.exists:
		return zkconn.SetOp(w.path, w.data, zkconn.AnyVersion)
	default:
		return zkconn.CreateOp(w.path, w.data, zkconn.Persistent)
	}
}

func writesOf(due round) []*Write {
	var writes []*Write
	for _, c := range due.states {
		w := &Write{verb: upsert, path: c.Path, data: c.Data, exists: c.Exists, record: c.record, change: &c.Change}
		if c.Data == nil {
			w.verb = remove
		}
		writes = append(writes, w)
	}
	for _, s := range due.submissions {
		for _, w := range s.writes {
			w.record = s.record
			w.err = nil // It may have been held back with its record before.
			writes = append(writes, w)
		}
	}
	return writes
}

func opsOf(writes []*Write) []zkconn.Op {
	ops := make([]zkconn.Op, len(writes))
	for i, w := range writes {
		ops[i] = w.op()
	}
	return ops
}
