package zkserver

import (
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

type node struct {
	data     []byte // replaced, never changed in place
	acl      []zkwire.ACL
	stat     zkwire.Stat
	children map[string]bool
	created  int32 // children ever created, which is the next sequence number
}

func (n *node) childNames() []string { return slices.Sorted(maps.Keys(n.children)) }

// A tree is the data of a server. It knows nothing of locks, connections or watches.
type tree struct {
	nodes      map[string]*node
	ephemerals setMap[int64, string]    // paths by owner
	quotas     map[string]*subtreeQuota // by path
	zxid       int64
}

func newTree() *tree {
	t := &tree{nodes: map[string]*node{"/": {acl: zkwire.OpenACL()}}, ephemerals: setMap[int64, string]{}}
	t.quotas = map[string]*subtreeQuota{}
	for _, path := range reservedPaths[1:] {
		t.link(path, &node{acl: zkwire.OpenACL()})
	}
	return t
}

func (t *tree) parent(path string) *node {
	parent, _ := split(path)
	return t.nodes[parent]
}

func (t *tree) link(path string, n *node) {
	dir, name := split(path)
	parent := t.nodes[dir]
	if parent.children == nil {
		parent.children = map[string]bool{}
	}
	parent.children[name] = true
	parent.stat.NumChildren++
	t.nodes[path] = n
	if n.stat.Owner != 0 {
		t.ephemerals.add(n.stat.Owner, path)
	}
}

func (t *tree) unlink(path string) {
	dir, name := split(path)
	parent := t.nodes[dir]
	delete(parent.children, name)
	parent.stat.NumChildren--
	t.ephemerals.remove(t.nodes[path].stat.Owner, path)
	delete(t.nodes, path)
}

// A change is an event with the ACL that says who may hear of it.
type change struct {
	zkwire.Event
	acl []zkwire.ACL
}

// A txn is a group of changes under one zxid. They are made at once, and can be taken back.
// Its methods check nothing.
type txn struct {
	*tree
	millis  int64
	changes []change
	undo    []func()
}

// begin uses up a zxid even if the transaction is rolled back, as ZooKeeper does.
func (t *tree) begin(now time.Time) *txn {
	t.zxid++
	return &txn{tree: t, millis: now.UnixMilli()}
}

func (tx *txn) rollback() {
	for _, undo := range slices.Backward(tx.undo) {
		undo()
	}
	tx.undo = nil
	tx.changes = nil
}

// save has a rollback restore the fields of n. Its children are restored by link and unlink.
func (tx *txn) save(n *node) {
	saved := *n
	tx.undo = append(tx.undo, func() {
		saved.children = n.children
		*n = saved
	})
}

func (tx *txn) announce(kind zkwire.EventType, path string, n *node) {
	tx.changes = append(tx.changes, change{Event: zkwire.Event{Type: kind, Path: path}, acl: n.acl})
}

func (tx *txn) add(path string, data []byte, acl []zkwire.ACL, owner int64) *node {
	n := &node{data: data, acl: acl, stat: zkwire.Stat{
		Czxid:      tx.zxid,
		Mzxid:      tx.zxid,
		Pzxid:      tx.zxid,
		Ctime:      tx.millis,
		Mtime:      tx.millis,
		Owner:      owner,
		DataLength: int32(len(data)),
	}}
	tx.announce(zkwire.NodeCreated, path, n)
	parent := tx.touchParent(path)
	parent.created++
	tx.link(path, n)
	tx.undo = append(tx.undo, func() { tx.unlink(path) })
	return n
}

func (tx *txn) remove(path string) {
	n := tx.nodes[path]
	tx.announce(zkwire.NodeDeleted, path, n)
	tx.touchParent(path)
	tx.unlink(path)
	tx.undo = append(tx.undo, func() { tx.link(path, n) })
}

func (tx *txn) touchParent(path string) *node {
	dir, _ := split(path)
	parent := tx.nodes[dir]
	tx.save(parent)
	parent.stat.Cversion++
	parent.stat.Pzxid = tx.zxid
	tx.announce(zkwire.ChildrenChanged, dir, parent)
	return parent
}

func (tx *txn) update(path string, data []byte) {
	n := tx.nodes[path]
	tx.save(n)
	n.data = data
	n.stat.DataLength = int32(len(data))
	n.stat.Version++
	n.stat.Mzxid = tx.zxid
	n.stat.Mtime = tx.millis
	tx.announce(zkwire.DataChanged, path, n)
}

// A setMap maps keys to sets, and holds no empty set.
type setMap[K, V comparable] map[K]map[V]bool

func (m setMap[K, V]) add(key K, value V) {
	if m[key] == nil {
		m[key] = map[V]bool{}
	}
	m[key][value] = true
}

func (m setMap[K, V]) remove(key K, value V) {
	delete(m[key], value)
	if len(m[key]) == 0 {
		delete(m, key)
	}
}
