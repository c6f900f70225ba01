package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// A txn is one attempt at a change, in terms of a cluster's records. It gathers its writes
// in a plan, and reads as if those were stored.
type txn struct {
	ctx     context.Context
	admin   *Admin
	cluster *core.Cluster
	plan    *zktxn.Plan

	// differences holds the records that the writes so far would change. Once all are
	// staged, changes has the same, sorted.
	differences differences
	changes     []Change
	// givenUp holds the partitions that the caller has named to be deleted, which is consent to their loss.
	givenUp map[Partition]bool
	// needsChroot says that the client's chroot may have to be made before the writes.
	needsChroot bool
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

// stored returns the node's record, or nil if it is missing.
func (n node) stored() *helix.Record {
	if n.missing {
		return nil
	}
	return n.record
}

func (t *txn) abs(path helix.Path) string { return layout.Abs(t.cluster, path) }

func (t *txn) exists(path helix.Path) (bool, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return false, err
	}
	_, err := t.plan.Stat(t.ctx, t.abs(path))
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
	return t.plan.Children(t.ctx, t.abs(path))
}

func (t *txn) read(path helix.Path) (node, error) {
	if err := core.CheckPath(string(path)); err != nil {
		return node{}, err
	}
	abs := t.abs(path)
	data, stat, err := t.plan.Get(t.ctx, abs)
	if err != nil {
		return node{}, err
	}
	record, err := znrecord.Decode(t.ctx, t.cluster.Codec(), abs, data)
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
	t.differences.note(Change{Path: n.path, Before: n.stored(), After: r})
	return t.put(n, r)
}

// put stages one znode, which may be only a part of a record. It makes the parents of a
// missing one.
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
func (t *txn) removeTrees(paths ...helix.Path) error { return t.removeLevel(paths, false) }

// removeLevel deletes some siblings. A node with data is a record, unless its parent is
// one: then it is one of that record's buckets.
func (t *txn) removeLevel(paths []helix.Path, areBuckets bool) error {
	listings, err := t.listAll(paths)
	if err != nil {
		return err
	}
	for i, path := range paths {
		found := listings[i]
		if found == nil {
			continue
		}
		hasData := found.stat.DataLength > 0
		if err := t.removeLevel(found.children, hasData); err != nil {
			return err
		}
		if hasData && !areBuckets {
			t.differences.note(Change{Path: path, Before: missing(path).record})
		}
		t.remove(path, found.stat)
	}
	return nil
}

// A listing is a node's stat and the paths of its children.
type listing struct {
	stat     zkconn.Stat
	children []helix.Path
}

// listAll lists nodes side by side, and gives nil for one that is missing.
func (t *txn) listAll(paths []helix.Path) ([]*listing, error) {
	const inFlight = 64
	listings := make([]*listing, len(paths))
	err := concur.ForEach(len(paths), inFlight, func(i int) error {
		names, stat, err := t.list(paths[i])
		if err != nil {
			return zkconn.Ignore(err, helix.ErrNotFound)
		}
		listings[i] = &listing{stat: stat}
		for _, name := range names {
			listings[i].children = append(listings[i].children, paths[i].Child(name))
		}
		return nil
	})
	return listings, err
}

// drop is removeTrees that wants at least one of the nodes to exist.
func (t *txn) drop(paths ...helix.Path) error {
	for _, path := range paths {
		found, err := t.exists(path)
		if err != nil {
			return err
		}
		if found {
			return t.removeTrees(paths...)
		}
	}
	return fmt.Errorf("%s: %w", t.abs(paths[0]), helix.ErrNotFound)
}

// guardUnchanged commits the writes only while a node is as it was read.
func (t *txn) guardUnchanged(n node) { t.plan.GuardUnchanged(t.abs(n.path), n.stat) }
