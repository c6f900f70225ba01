package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A txn is one attempt at a change: it reads at once, and gathers its writes.
type txn struct {
	ctx     context.Context
	session *zkconn.Session
	cluster *core.Cluster

	// Guards are conditions, sent with each part of the writes.
	guards, writes []zkconn.Op
	last           outcome
	dirs           map[helix.Path]bool // Known to exist, or to be made.
}

// An outcome is how a write leaves its node.
type outcome struct {
	path    string
	data    []byte
	deleted bool
}

// A node is a record as it was read.
type node struct {
	path    helix.Path
	record  *helix.Record
	version int32
	missing bool
}

func (t *txn) abs(path helix.Path) string { return layout.Abs(t.cluster, path) }

func (t *txn) exists(path helix.Path) (bool, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return false, err
	}
	_, err := t.session.Stat(t.ctx, t.abs(path))
	return err == nil, zkconn.Ignore(err, helix.ErrNotFound)
}

func (t *txn) children(path helix.Path) ([]string, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return nil, err
	}
	names, _, err := t.session.Children(t.ctx, t.abs(path))
	return names, err
}

func (t *txn) read(path helix.Path) (node, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return node{}, err
	}
	data, stat, err := t.session.Get(t.ctx, t.abs(path))
	if err != nil {
		return node{}, err
	}
	n := node{path: path, version: stat.Version}
	if data, err = t.cluster.Codec().Unpack(data); err == nil {
		n.record, err = helix.ParseRecord(data)
	}
	if err != nil {
		return node{}, fmt.Errorf("read %s: %w", t.abs(path), err)
	}
	return n, nil
}

func missing(path helix.Path) node {
	_, name := core.Split(string(path))
	return node{path: path, record: helix.NewRecord(name), missing: true}
}

// readOrNew is read that gives an empty record for a missing one.
func (t *txn) readOrNew(path helix.Path) (node, error) {
	n, err := t.read(path)
	if errors.Is(err, helix.ErrNotFound) {
		return missing(path), nil
	}
	return n, err
}

func (t *txn) add(op zkconn.Op, result outcome) { t.writes, t.last = append(t.writes, op), result }

// write replaces a node's record, unless it would stay the same.
func (t *txn) write(n node, r *helix.Record) error {
	if !n.missing && r.Equal(n.record) {
		return nil
	}
	abs := t.abs(n.path)
	data, err := t.cluster.Codec().Encode(abs, r)
	if err != nil {
		return err
	}
	op := zkconn.SetOp(abs, data, n.version)
	if n.missing {
		parent, _ := core.Split(string(n.path))
		if err := t.makeDir(helix.Path(parent)); err != nil {
			return err
		}
		op, t.dirs[n.path] = zkconn.CreateOp(abs, data, zkconn.Persistent), true
	}
	t.add(op, outcome{path: abs, data: data})
	return nil
}

func (t *txn) edit(n node, change func(*helix.Record) error) error {
	r := n.record.Clone()
	if err := change(r); err != nil {
		return err
	}
	return t.write(n, r)
}

func (t *txn) upsert(path helix.Path, change func(*helix.Record) error) error {
	n, err := t.readOrNew(path)
	if err != nil {
		return err
	}
	return t.edit(n, change)
}

func (t *txn) update(path helix.Path, change func(*helix.Record) error) error {
	n, err := t.read(path)
	if err != nil {
		return err
	}
	return t.edit(n, change)
}

// mustBeFree returns a [helix.ErrExists] if a path is taken.
func (t *txn) mustBeFree(path helix.Path) error {
	taken, err := t.exists(path)
	if taken {
		return fmt.Errorf("%s: %w", t.abs(path), helix.ErrExists)
	}
	return err
}

// makeDir makes a directory and its parents. It makes none of the cluster's top
// level, so that a mistyped cluster name is an error and not half a cluster.
func (t *txn) makeDir(path helix.Path) error {
	if t.dirs[path] {
		return nil
	}
	found, err := t.exists(path)
	if t.dirs[path] = true; found || err != nil {
		return err
	}
	parent, _ := core.Split(string(path))
	if parent == "" {
		return fmt.Errorf("%s: %w", t.abs(path), helix.ErrNotFound)
	}
	if err := t.makeDir(helix.Path(parent)); err != nil {
		return err
	}
	t.createDir(path)
	return nil
}

func (t *txn) createDir(path helix.Path) {
	t.dirs[path] = true
	t.add(zkconn.CreateOp(t.abs(path), nil, zkconn.Persistent), outcome{path: t.abs(path)})
}

func (t *txn) remove(path helix.Path, version int32) {
	t.add(zkconn.DeleteOp(t.abs(path), version), outcome{path: t.abs(path), deleted: true})
}

// removeTrees deletes nodes, where they exist, with all below them.
func (t *txn) removeTrees(paths ...helix.Path) error {
	for _, path := range paths {
		if err := core.CheckPath(string(path)); err != nil {
			return err
		}
		names, stat, err := t.session.Children(t.ctx, t.abs(path))
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		for i := 0; err == nil && i < len(names); i++ {
			err = t.removeTrees(path.Child(names[i]))
		}
		if err != nil {
			return err
		}
		t.remove(path, stat.Version)
	}
	return nil
}

// drop is removeTrees that wants at least one of the nodes to exist.
func (t *txn) drop(paths ...helix.Path) error {
	before := len(t.writes)
	if err := t.removeTrees(paths...); err != nil || len(t.writes) > before {
		return err
	}
	return fmt.Errorf("%s: %w", t.abs(paths[0]), helix.ErrNotFound)
}

// guardUnchanged commits the writes only while a node is as it was read.
func (t *txn) guardUnchanged(n node) {
	t.guards = append(t.guards, zkconn.CheckOp(t.abs(n.path), n.version))
}

// guardAbsent commits the writes only while a node does not exist. ZooKeeper has
// no such check, but a transaction can create the node and delete it again.
func (t *txn) guardAbsent(path helix.Path) {
	t.guards = append(t.guards, zkconn.CreateOp(t.abs(path), nil, zkconn.Persistent), zkconn.DeleteOp(t.abs(path), zkconn.AnyVersion))
}
