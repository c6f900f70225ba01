package zkserver

import (
	"bytes"
	"fmt"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The methods in this file work on the tree without a client. They fire watches, ignore ACLs and
// interceptors, are not counted, and work while the server is stopped.

// A Node is a znode as Get returns it and Put takes it.
type Node struct {
	Path  string
	Data  []byte
	Owner int64 // the session of an ephemeral node, else 0
}

// Get returns the node at path.
func (s *Server) Get(path string) (Node, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.tree.nodes[path]
	if n == nil {
		return Node{}, false
	}
	return Node{Path: path, Data: bytes.Clone(n.data), Owner: n.stat.Owner}, true
}

// Children returns the sorted names of the children of path.
func (s *Server) Children(path string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.tree.nodes[path]; n != nil {
		return n.childNames()
	}
	return nil
}

// Put stores all of nodes, with any missing parents, or none of them. A node that exists keeps its
// owner unless another is given. An owner need not be a client's session; then it never times out.
func (s *Server) Put(nodes ...Node) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := s.tree.begin(time.Now())
	for _, n := range nodes {
		if err := tx.put(n); err != nil {
			tx.rollback()
			return err
		}
	}
	s.publish(tx)
	return nil
}

func (tx *txn) put(n Node) error {
	if !validPath(n.Path) {
		return fmt.Errorf("%q is not a valid path", n.Path)
	}
	if old := tx.nodes[n.Path]; old != nil {
		if n.Owner == 0 || n.Owner == old.stat.Owner {
			tx.update(n.Path, bytes.Clone(n.Data))
			return nil
		}
		if len(old.children) > 0 || reserved(n.Path) {
			return fmt.Errorf("%q cannot be made ephemeral", n.Path)
		}
		tx.remove(n.Path)
	}
	dir, _ := split(n.Path)
	if tx.nodes[dir] == nil {
		if err := tx.put(Node{Path: dir}); err != nil {
			return err
		}
	}
	if tx.nodes[dir].stat.Owner != 0 {
		return fmt.Errorf("%q is ephemeral and cannot have children", dir)
	}
	tx.add(n.Path, bytes.Clone(n.Data), zkwire.OpenACL(), n.Owner)
	return nil
}

// Delete removes path and everything under it, except for ZooKeeper's own nodes.
func (s *Server) Delete(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tree.nodes[path] != nil {
		tx := s.tree.begin(time.Now())
		tx.removeAll(path)
		s.publish(tx)
	}
}

func (tx *txn) removeAll(path string) {
	for _, name := range tx.nodes[path].childNames() {
		tx.removeAll(join(path, name))
	}
	if !reserved(path) {
		tx.remove(path)
	}
}
