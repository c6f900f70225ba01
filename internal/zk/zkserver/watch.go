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
	awaitsCreation := code == zkwire.NoNode && req.op == zkwire.OpExists
	canWatch := code == zkwire.OK || awaitsCreation
	return w, req.watch && canWatch
}

// replay sorts the watches of a returning client into events that it missed and watches to keep.
// Only the present tree is consulted, so a node that came and went leaves no trace.
func (t *tree) replay(r *restoredWatches) (missed []zkwire.Event, keep []watch) {
	miss := func(kind zkwire.EventType, path string) {
		missed = append(missed, zkwire.Event{Type: kind, Path: path})
	}
	for _, path := range r.data {
		n := t.nodes[path]
		switch {
		case n == nil:
			miss(zkwire.NodeDeleted, path)
		case n.stat.Mzxid > r.since:
			miss(zkwire.DataChanged, path)
		default:
			keep = append(keep, watch{path: path})
		}
	}
	for _, path := range r.exists {
		if t.nodes[path] != nil {
			miss(zkwire.NodeCreated, path)
		} else {
			keep = append(keep, watch{path: path})
		}
	}
	for _, path := range r.children {
		n := t.nodes[path]
		switch {
		case n == nil:
			miss(zkwire.NodeDeleted, path)
		case n.stat.Pzxid > r.since:
			miss(zkwire.ChildrenChanged, path)
		default:
			keep = append(keep, watch{path: path, children: true})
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
		const noZxid = -1
		s.notify(c, e, noZxid)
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
	c.out.reply(zkwire.EventXid, zxid, zkwire.OK, e.Encode())
}
