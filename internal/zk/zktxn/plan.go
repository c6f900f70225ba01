package zktxn

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Plan gathers the writes of one attempt at a change. It is for one goroutine.
type Plan struct {
	session *zkconn.Session
	guards  []zkconn.Op
	writes  []Write
	// present holds the nodes that were seen to exist, or that the writes create.
	present map[string]bool
	aborted bool
}

// Session returns the session to read with.
func (p *Plan) Session() *zkconn.Session { return p.session }

// Add appends a write. A plan writes no node twice.
func (p *Plan) Add(w Write) {
	p.writes = append(p.writes, w)
	if w.verb == create {
		p.present[w.path] = true
	}
}

// Len returns the number of writes so far.
func (p *Plan) Len() int { return len(p.writes) }

// Discard drops the writes so far, and keeps the guards.
func (p *Plan) Discard() {
	p.writes = nil
	clear(p.present)
}

// Atomic reports whether the writes so far fit in one transaction.
func (p *Plan) Atomic() bool {
	ops := appendOps(slices.Clone(p.guards), p.writes)
	return p.session.Fits(ops...) == len(ops)
}

// Guard commits the writes only together with other operations. They go with each
// transaction, so any that is no mere check is for a plan that is [Plan.Atomic].
func (p *Plan) Guard(ops ...zkconn.Op) { p.guards = append(p.guards, ops...) }

// GuardUnchanged commits the writes only while a node is at the version of read.
func (p *Plan) GuardUnchanged(node string, read zkconn.Stat) {
	p.guards = append(p.guards, zkconn.CheckOp(node, read.Version))
}

// GuardAbsent commits the writes only while a node does not exist. ZooKeeper has no
// such check, but a transaction can create the node and delete it again.
func (p *Plan) GuardAbsent(node string) {
	p.guards = append(p.guards, zkconn.CreateOp(node, nil, zkconn.Persistent), zkconn.DeleteOp(node, zkconn.AnyVersion))
}

// MakeDir adds the creation of dir and of its parents, where they are missing. Root,
// which is dir or lies above it, is never made: without it, the error is a
// [zkconn.ErrNotFound].
func (p *Plan) MakeDir(ctx context.Context, root, dir string) error {
	if p.present[dir] {
		return nil
	}
	_, err := p.session.Stat(ctx, dir)
	switch {
	case err == nil:
		p.present[dir] = true
		return nil
	case !errors.Is(err, zkconn.ErrNotFound):
		return err
	case len(dir) <= len(root):
		return fmt.Errorf("%s: %w", dir, zkconn.ErrNotFound)
	}
	if err := p.MakeDir(ctx, root, path.Dir(dir)); err != nil {
		return err
	}
	p.Add(Create(dir, nil))
	return nil
}

// Abort returns err, and sees to it that [Run] does not take it for a lost
// connection and try again. It is for the errors of a user's function.
func (p *Plan) Abort(err error) error {
	p.aborted = true
	return err
}

func appendOps(ops []zkconn.Op, writes []Write) []zkconn.Op {
	for _, w := range writes {
		ops = append(ops, w.Op())
	}
	return ops
}
