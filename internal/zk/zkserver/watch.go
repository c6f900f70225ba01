package zkserver

import (
	"maps"

	"github.com/strand/strand/internal/zk/zkwire"
)

type watch struct {
	path string
	kind watchKind
}

type watchKind uint8

const (
	onData     watchKind = iota // once, on a node's data and existence
	onChildren                  // once, on its list of children
	onTree                      // until removed, on the data and existence of a node and all below it
)

// watchLeftBy returns the watch that a read leaves, given its outcome.
func watchLeftBy(req *request, code zkwire.Code) (watch, bool) {
	w := watch{path: req.path}
	if isListing(req.op) {
		w.kind = onChildren
	}
	awaitsCreation := code == zkwire.NoNode && req.op == zkwire.OpExists
	canWatch := code == zkwire.OK || awaitsCreation
	return w, req.watch && canWatch
}

// replay sorts the watches of a returning client into events that it missed and watches to keep.
// Only the present tree is consulted, so a node that came and went leaves no trace.
func (t *tree) replay(r *zkwire.SetWatches) (missed []zkwire.Event, keep []watch) {
	miss := func(kind zkwire.EventType, path string) {
		missed = append(missed, zkwire.Event{Type: kind, Path: path})
	}
	for _, path := range r.Data {
		n := t.nodes[path]
		switch {
		case n == nil:
			miss(zkwire.NodeDeleted, path)
		case n.stat.Mzxid > r.Since:
			miss(zkwire.DataChanged, path)
		default:
			keep = append(keep, watch{path: path})
		}
	}
	for _, path := range r.Missing {
		if t.nodes[path] != nil {
			miss(zkwire.NodeCreated, path)
		} else {
			keep = append(keep, watch{path: path})
		}
	}
	for _, path := range r.Children {
		n := t.nodes[path]
		switch {
		case n == nil:
			miss(zkwire.NodeDeleted, path)
		case n.stat.Pzxid > r.Since:
			miss(zkwire.ChildrenChanged, path)
		default:
			keep = append(keep, watch{path: path, kind: onChildren})
		}
	}
	return missed, keep
}

// A watchTable holds the armed watches. They belong to connections, and end with them.
type watchTable struct {
	conns   setMap[watch, *conn]
	watches setMap[*conn, watch]
}

func newWatchTable() watchTable {
	return watchTable{conns: setMap[watch, *conn]{}, watches: setMap[*conn, watch]{}}
}

func (t watchTable) arm(c *conn, w watch) {
	t.conns.add(w, c)
	t.watches.add(c, w)
}

func (t watchTable) forget(c *conn) {
	for w := range t.watches[c] {
		t.conns.remove(w, c)
	}
	delete(t.watches, c)
}

// remove reports whether c had the watch.
func (t watchTable) remove(c *conn, w watch) bool {
	had := t.watches[c][w]
	t.conns.remove(w, c)
	t.watches.remove(c, w)
	return had
}

// fire returns the connections whose watches e triggers, and removes the one-time ones.
// A connection is told once, however many of its watches that is.
func (t watchTable) fire(e zkwire.Event) map[*conn]bool {
	if e.Type == zkwire.ChildrenChanged {
		return t.take(watch{path: e.Path, kind: onChildren})
	}
	told := map[*conn]bool{}
	maps.Copy(told, t.take(watch{path: e.Path}))
	if e.Type == zkwire.NodeDeleted {
		maps.Copy(told, t.take(watch{path: e.Path, kind: onChildren}))
	}
	for root := e.Path; ; root, _ = split(root) {
		maps.Copy(told, t.conns[watch{path: root, kind: onTree}])
		if root == "/" {
			return told
		}
	}
}

func (t watchTable) take(w watch) map[*conn]bool {
	conns := t.conns[w]
	delete(t.conns, w)
	for c := range conns {
		t.watches.remove(c, w)
	}
	return conns
}

// publish queues the events of a transaction. The lock is still held, so they precede the reply
// to any request that could see its changes.
func (s *Server) publish(tx *txn) {
	tx.countQuotas()
	for _, change := range tx.changes {
		for c := range s.watches.fire(change.Event) {
			if c.who.may(zkwire.PermRead, change.acl) {
				s.notify(c, change.Event, tx.zxid)
			}
		}
	}
}

func (s *Server) restoreWatches(c *conn, r *zkwire.SetWatches) {
	missed, keep := s.tree.replay(r)
	for _, e := range missed {
		const noZxid = -1
		s.notify(c, e, noZxid)
	}
	for _, w := range keep {
		s.arm(c, w)
	}
}

// replacedKinds has the kinds of watch on the same path that a new one ends before 3.9.
var replacedKinds = map[watchKind][]watchKind{
	onData: {onTree},
	onTree: {onData, onChildren},
}

func (s *Server) arm(c *conn, w watch) {
	if s.config.Release == Release38 {
		for _, kind := range replacedKinds[w.kind] {
			s.watches.remove(c, watch{path: w.path, kind: kind})
		}
	}
	s.watches.arm(c, w)
}

// addWatch needs neither the node nor a permission. Events are filtered instead.
func (s *Server) addWatch(c *conn, req *request) (zkwire.Buffer, zkwire.Code) {
	if req.flags != zkwire.PersistentRecursive {
		return nil, zkwire.Unimplemented
	}
	s.arm(c, watch{path: req.path, kind: onTree})
	return zkwire.Buffer{}.Int(int32(zkwire.OK)), zkwire.OK
}

// removedKinds has the kinds of watch that each type of removal takes.
var removedKinds = map[zkwire.WatchType][]watchKind{
	zkwire.DataWatch:  {onData},
	zkwire.ChildWatch: {onChildren},
	zkwire.TreeWatch:  {onTree},
	zkwire.AnyWatch:   {onData, onChildren, onTree},
}

func (s *Server) removeWatches(c *conn, req *request) zkwire.Code {
	removal := zkwire.WatchType(req.flags)
	kinds := removedKinds[removal]
	if s.config.Release == Release38 && removal == zkwire.DataWatch {
		kinds = []watchKind{onData, onTree}
	}
	code := zkwire.NoWatcher
	for _, kind := range kinds {
		if s.watches.remove(c, watch{path: req.path, kind: kind}) {
			code = zkwire.OK
		}
	}
	return code
}

func (s *Server) notify(c *conn, e zkwire.Event, zxid int64) {
	for _, drop := range s.droppers.all() {
		if (*drop)(e.Path) {
			return
		}
	}
	s.reply(c, zkwire.EventXid, zxid, zkwire.OK, e.Encode())
}
