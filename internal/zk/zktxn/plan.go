package zktxn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Plan gathers the writes of one attempt at a change, and reads as if they were stored,
// so that one step of a change can build on another. It is for one goroutine.
type Plan struct {
	session *zkconn.Session
	stage   Stage

	// writes has nil in place of one that a later write to its node has replaced.
	writes []*Write
	last   map[string]int // By node, where in writes its last one is.

	guards    []zkconn.Op
	unchanged map[string]int32 // By node, the version that it must have.
	seenDirs  map[string]bool  // The directories that were seen to be stored.
	aborted   bool
}

func newPlan(session *zkconn.Session) *Plan {
	return &Plan{
		session:   session,
		last:      map[string]int{},
		unchanged: map[string]int32{},
		seenDirs:  map[string]bool{},
	}
}

// Session returns the session, which reads what is stored.
func (p *Plan) Session() *zkconn.Session { return p.session }

// Add appends a write. Two writes to a node become one, whose fate [Check] can tell.
func (p *Plan) Add(w Write) {
	p.stage.apply(w)
	at, written := p.last[w.path]
	if written {
		earlier := p.writes[at]
		switch {
		case earlier.verb == create && w.verb == set: // It keeps its place, ahead of its children.
			earlier.data = w.data
			return
		case earlier.verb == create && w.verb == remove:
			p.writes[at] = nil
			delete(p.last, w.path)
			return
		case earlier.verb == set:
			w.read = earlier.read
			p.writes[at] = nil
		}
	}
	p.last[w.path] = len(p.writes)
	p.writes = append(p.writes, &w)
}

// Len returns the number of nodes that the plan writes so far.
func (p *Plan) Len() int { return len(p.last) }

// Atomic reports whether the writes so far fit in one transaction, beside any further guards.
func (p *Plan) Atomic(further ...zkconn.Op) bool {
	ops := appendOps(slices.Concat(p.allGuards(), further), p.allWrites())
	return p.session.Fits(ops...) == len(ops)
}

// checkSize fails if some write would fit in no transaction, so that none is sent ahead of it.
func (p *Plan) checkSize() error {
	writes := p.allWrites()
	if len(writes) < 2 {
		return nil
	}
	size := func(w Write) int { return len(w.path) + len(w.data) }
	largest := slices.MaxFunc(writes, func(a, b Write) int { return size(a) - size(b) })
	ops := append(p.allGuards(), largest.Op())
	if p.session.Fits(ops...) < len(ops) {
		return fmt.Errorf("write %s: %w: its %d bytes do not fit in a request beside the change's %d checks",
			largest.path, zkconn.ErrTooLarge, len(largest.data), len(ops)-1)
	}
	return nil
}

func (p *Plan) allWrites() []Write {
	writes := make([]Write, 0, len(p.last))
	for _, w := range p.writes {
		if w != nil {
			writes = append(writes, *w)
		}
	}
	return writes
}

// allGuards leaves out the check of a node that the plan writes from the same version. The
// write makes that check itself, and in a later transaction the guard would fail on it.
func (p *Plan) allGuards() []zkconn.Op {
	var checks []zkconn.Op
	for _, node := range slices.Sorted(maps.Keys(p.unchanged)) {
		version := p.unchanged[node]
		if staged, written := p.stage.node(node); !written || staged.stat.Version != version {
			checks = append(checks, zkconn.CheckOp(node, version))
		}
	}
	return append(checks, p.guards...)
}

// Guard commits the writes only together with other operations. They go with each
// transaction, so any that is no mere check is for a plan that is [Plan.Atomic].
func (p *Plan) Guard(ops ...zkconn.Op) { p.guards = append(p.guards, ops...) }

// GuardUnchanged commits the writes only while a node is at the version of read.
func (p *Plan) GuardUnchanged(node string, read zkconn.Stat) {
	if _, guarded := p.unchanged[node]; !guarded {
		p.unchanged[node] = read.Version
	}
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
	staged, written := p.stage.node(dir)
	if staged.exists || (!written && p.seenDirs[dir]) {
		return nil
	}
	_, err := p.Stat(ctx, dir)
	switch {
	case err == nil:
		p.seenDirs[dir] = true
		return nil
	case !errors.Is(err, zkconn.ErrNotFound):
		return err
	case len(dir) <= len(root):
		return notFound(dir)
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
