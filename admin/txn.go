package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// transact lets prepare read records and ask for writes, and commits those unless a
// node has changed meanwhile; then it starts again.
func transact(ctx context.Context, cluster *core.Cluster, prepare func(*txn) error) error {
	if err := helix.CheckName(cluster.Name()); err != nil {
		return err
	}
	return zktxn.Run(ctx, cluster.Link(), func(plan *zktxn.Plan) error {
		// This server may have yet to hear of another's write. A change that refuses, or
		// that finds nothing to do, sends no version by which that would show.
		if err := zkconn.Ignore(plan.Session().Sync(ctx, cluster.Root()), helix.ErrNotFound); err != nil {
			return err
		}
		return prepare(&txn{ctx: ctx, session: plan.Session(), cluster: cluster, plan: plan})
	})
}

// A txn is one attempt at a change, in terms of a cluster's records. It reads at
// once, and gathers its writes in a plan.
type txn struct {
	ctx     context.Context
	session *zkconn.Session
	cluster *core.Cluster
	plan    *zktxn.Plan
}

// A node is a record as it was read.
type node struct {
	path    helix.Path
	record  *helix.Record
	stat    zkconn.Stat
	missing bool
}

// missing returns a node that does not exist, with an empty record.
func missing(path helix.Path) node {
	_, name := core.Split(string(path))
	return node{path: path, record: helix.NewRecord(name), missing: true}
}

func (t *txn) abs(path helix.Path) string { return layout.Abs(t.cluster, path) }

func (t *txn) exists(path helix.Path) (bool, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return false, err
	}
	_, err := t.session.Stat(t.ctx, t.abs(path))
	return err == nil, zkconn.Ignore(err, helix.ErrNotFound)
}

// mustBeFree returns a [helix.ErrExists] if a path is taken.
func (t *txn) mustBeFree(path helix.Path) error {
	taken, err := t.exists(path)
	if taken {
		return fmt.Errorf("%s: %w", t.abs(path), helix.ErrExists)
	}
	return err
}

func (t *txn) children(path helix.Path) ([]string, error) {
	names, _, err := t.list(path)
	return names, err
}

// list is children with the directory's own stat.
func (t *txn) list(path helix.Path) ([]string, zkconn.Stat, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return nil, zkconn.Stat{}, err
	}
	return t.session.Children(t.ctx, t.abs(path))
}

func (t *txn) read(path helix.Path) (node, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return node{}, err
	}
	abs := t.abs(path)
	data, stat, err := t.session.Get(t.ctx, abs)
	if err != nil {
		return node{}, err
	}
	record, err := znrecord.Decode(t.cluster.Codec(), abs, data)
	if err != nil {
		return node{}, err
	}
	return node{path: path, record: record, stat: stat}, nil
}

// readOrNew is read that gives an empty record for a missing one.
func (t *txn) readOrNew(path helix.Path) (node, error) {
	n, err := t.read(path)
	if errors.Is(err, helix.ErrNotFound) {
		return missing(path), nil
	}
	return n, err
}

// write replaces a node's record, unless it would stay the same.
func (t *txn) write(n node, r *helix.Record) error {
	if !n.missing && r.Equal(n.record) {
		return nil
	}
	return t.put(n, r)
}

// put is write even if nothing differs. It makes the parents of a missing node.
func (t *txn) put(n node, r *helix.Record) error {
	abs := t.abs(n.path)
	data, err := t.cluster.Codec().Encode(abs, r)
	if err != nil {
		return err
	}
	if !n.missing {
		t.plan.Add(zktxn.Set(abs, data, n.stat))
		return nil
	}
	parent, _ := core.Split(string(n.path))
	if err := t.makeDir(helix.Path(parent)); err != nil {
		return err
	}
	t.plan.Add(zktxn.Create(abs, data))
	return nil
}

func (t *txn) edit(n node, change func(*helix.Record) error) error {
	r := n.record.Clone()
	if err := change(r); err != nil {
		return t.plan.Abort(err)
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

// makeDir makes a directory and its parents. It makes none of the cluster's top
// level, so that a mistyped cluster name is an error and not half a cluster.
func (t *txn) makeDir(path helix.Path) error {
	if err := core.CheckPath(string(path)); err != nil {
		return err
	}
	top, _, _ := strings.Cut(string(path), "/")
	return t.plan.MakeDir(t.ctx, t.abs(helix.Path(top)), t.abs(path))
}

func (t *txn) createDir(path helix.Path) { t.plan.Add(zktxn.Create(t.abs(path), nil)) }

func (t *txn) remove(path helix.Path, read zkconn.Stat) { t.plan.Add(zktxn.Delete(t.abs(path), read)) }

// removeTrees deletes nodes, where they exist, with all below them.
func (t *txn) removeTrees(paths ...helix.Path) error {
	for _, path := range paths {
		names, stat, err := t.list(path)
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := t.removeTrees(path.Child(name)); err != nil {
				return err
			}
		}
		t.remove(path, stat)
	}
	return nil
}

// drop is removeTrees that wants at least one of the nodes to exist.
func (t *txn) drop(paths ...helix.Path) error {
	before := t.plan.Len()
	if err := t.removeTrees(paths...); err != nil {
		return err
	}
	if t.plan.Len() == before {
		return fmt.Errorf("%s: %w", t.abs(paths[0]), helix.ErrNotFound)
	}
	return nil
}

// guardUnchanged commits the writes only while a node is as it was read.
func (t *txn) guardUnchanged(n node) { t.plan.GuardUnchanged(t.abs(n.path), n.stat) }
