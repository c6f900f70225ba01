package zkconn

import (
	"context"
	"errors"

	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// WatchTree watches a node, which need not exist, and all below it. Each creation,
// deletion and change of data is one event with that node's path; a tree sends no
// ChildrenChanged. Each call that succeeds takes one UnwatchTree.
//
// The watch is back before SessionResumed, but what happened during the outage is not
// replayed. From ZooKeeper 3.8.4 and 3.9.2 on, there are no events for a node that the
// session may not read. The error is [errors.ErrUnsupported] if the server has no such watches.
func (s *Session) WatchTree(ctx context.Context, path string) error {
	return s.callOn(ctx, "watch", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		if !s.WatchesTrees() {
			return zkwire.Unimplemented
		}
		asked, err := conn.WatchTree(ctx, serverPath)
		if asked {
			s.learnTrees(conn, err)
		}
		if err != nil && !s.WatchesTrees() {
			return zkwire.Unimplemented
		}
		return err
	})
}

// UnwatchTree undoes one WatchTree, without waiting. After the last, the watch is removed
// in the background, and the one-time watches on the same path go as by Unwatch.
func (s *Session) UnwatchTree(path string) { s.driver.UnwatchTree(s.link.root.add(path)) }

// Unwatch has the one-time watch on a node's data or existence, or on its children,
// removed in the background. The session has one such watch for all its users, so it goes
// as if it had fired, with NodeChanged or ChildrenChanged, and whoever still wants it reads
// again. Nothing happens if it is not armed, or is armed again before its turn comes.
func (s *Session) Unwatch(path string, children bool) {
	s.driver.Unwatch(s.link.root.add(path), children)
}

// StatChildrenW is Stat, and watches the list of the node's children once, without
// fetching it. The stat is from after the watch was armed. It arms nothing on a missing node.
func (s *Session) StatChildrenW(ctx context.Context, path string) (Stat, error) {
	// The server would answer the watch on a missing node with NodeDeleted.
	if _, err := s.Stat(ctx, path); err != nil {
		return Stat{}, err
	}
	err := s.callOn(ctx, "watch", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		return conn.WatchChildren(ctx, serverPath)
	})
	if err != nil {
		return Stat{}, err
	}
	stat, err := s.Stat(ctx, path)
	if err != nil {
		s.Unwatch(path, true)
	}
	return stat, err
}

// restoreWatches sets the session's watches on a new connection. If the server has no
// tree watches, as during an upgrade from 3.5, the session ends: its users would wait
// for events that never come, while with a new session they watch node by node.
func (s *Session) restoreWatches(conn *zkdriver.Conn) error {
	err := conn.RestoreWatches(s.ctx)
	if _, atTrees := errors.AsType[*zkdriver.TreeError](err); !atTrees {
		s.restoresCut = 0
		return err
	}
	s.learnTrees(conn, err)
	if s.hungUp(conn, err) {
		s.restoresCut++
	}
	if s.restoresCut >= hangUpsOfAnOldServer {
		s.link.noteOldServer()
	}
	if !s.WatchesTrees() {
		s.end(ErrExpired)
	}
	return err
}
