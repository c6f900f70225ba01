package zkserver

import "github.com/strand/strand/internal/zk/zkwire"

// A watch is on a node's data and existence, or on its children.
type watch struct {
	path     string
	children bool
}

// watchLeftBy returns the watch that a read leaves, given its outcome.
func watchLeftBy(req *request, code zkwire.Code) (watch, bool) {
	w := watch{path: req.path, children: req.op == zkwire.OpGetChildren || req.op == zkwire.OpGetChildren2}
	return w, req.watch && (code == zkwire.OK || code == zkwire.NoNode && req.op == zkwire.OpExists)
}

// replay sorts the watches of a returning client into events that it missed and watches to keep.
// Only the present tree is consulted, so a node that came and went leaves no trace.
func (t *tree) replay(r *restoredWatches) (missed []zkwire.Event, keep []watch) {
	sort := func(w watch, changed func(*node) bool, kind zkwire.EventType) {
		switch n := t.nodes[w.path]; {
		case n == nil && kind != zkwire.NodeCreated:
			missed = append(missed, zkwire.Event{Type: zkwire.NodeDeleted, Path: w.path})
		case n != nil && changed(n):
			missed = append(missed, zkwire.Event{Type: kind, Path: w.path})
		default:
			keep = append(keep, w)
		}
	}
	for _, path := range r.data {
		sort(watch{path: path}, func(n *node) bool { return n.stat.Mzxid > r.since }, zkwire.DataChanged)
	}
	for _, path := range r.exists {
		sort(watch{path: path}, func(*node) bool { return true }, zkwire.NodeCreated)
	}
	for _, path := range r.children {
		sort(watch{path: path, children: true}, func(n *node) bool { return n.stat.Pzxid > r.since }, zkwire.ChildrenChanged)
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

// fire removes the watches that e triggers and returns their connections.
// A connection with both kinds of watch on a deleted node is told once.
func (t watchTable) fire(e zkwire.Event) map[*conn]bool {
	told := t.take(watch{path: e.Path, children: e.Type == zkwire.ChildrenChanged})
	if e.Type != zkwire.NodeDeleted {
		return told
	}
	others := t.take(watch{path: e.Path, children: true})
	if others == nil {
		return told
	}
	for c := range told {
		others[c] = true
	}
	return others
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
	for _, change := range tx.changes {
		for c := range s.watches.fire(change.Event) {
			if c.who.may(zkwire.PermRead, change.acl) {
				s.notify(c, change.Event, tx.zxid)
			}
		}
	}
}

func (s *Server) restoreWatches(c *conn, r *restoredWatches) {
	missed, keep := s.tree.replay(r)
	for _, e := range missed {
		s.notify(c, e, -1)
	}
	for _, w := range keep {
		s.watches.arm(c, w)
	}
}

func (s *Server) notify(c *conn, e zkwire.Event, zxid int64) {
	for _, drop := range s.droppers.all() {
		if (*drop)(e.Path) {
			return
		}
	}
	c.out.reply(zkwire.EventXid, zxid, zkwire.OK, zkwire.Buffer{}.Int(int32(e.Type)).Int(zkwire.StateConnected).Text(e.Path))
}
