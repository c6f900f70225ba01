package zkconn

import (
	"context"
	"slices"

	"github.com/strand/strand/internal/zk/zkdriver"
)

// readSize is the room that a read of path needs: that of the request which restores
// its watch after a reconnect, since that is the larger of the two.
func (e *ensemble) readSize(path string) int {
	const aroundThePath = 32
	return aroundThePath + len(e.root) + len(path)
}

// Get returns a node's data. Nil and empty data are distinct.
func (s *Session) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	return s.get(ctx, path, false)
}

// GetW is Get, and watches the node once for a change or its deletion. It arms nothing on a missing node.
func (s *Session) GetW(ctx context.Context, path string) ([]byte, Stat, error) {
	return s.get(ctx, path, true)
}

func (s *Session) get(ctx context.Context, path string, watch bool) (data []byte, stat Stat, err error) {
	err = s.callOn(ctx, "get", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		data, stat, err = conn.Get(ctx, serverPath, watch)
		return err
	})
	return data, stat, err
}

// Stat returns a node's metadata, or ErrNotFound.
func (s *Session) Stat(ctx context.Context, path string) (Stat, error) {
	return s.stat(ctx, path, false)
}

// StatW is Stat, and watches the node once, even if it is missing.
func (s *Session) StatW(ctx context.Context, path string) (Stat, error) {
	return s.stat(ctx, path, true)
}

func (s *Session) stat(ctx context.Context, path string, watch bool) (stat Stat, err error) {
	err = s.callOn(ctx, "stat", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		stat, err = conn.Stat(ctx, serverPath, watch)
		return err
	})
	return stat, err
}

// Children returns the sorted names of a node's children.
func (s *Session) Children(ctx context.Context, path string) ([]string, Stat, error) {
	return s.children(ctx, path, false)
}

// ChildrenW is Children, and watches the list once. It arms nothing on a missing node.
func (s *Session) ChildrenW(ctx context.Context, path string) ([]string, Stat, error) {
	return s.children(ctx, path, true)
}

func (s *Session) children(ctx context.Context, path string, watch bool) (names []string, stat Stat, err error) {
	err = s.callOn(ctx, "list", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		names, stat, err = conn.Children(ctx, serverPath, watch)
		return err
	})
	slices.Sort(names)
	return names, stat, err
}

// Sync waits until the session's server has caught up with the leader.
func (s *Session) Sync(ctx context.Context, path string) error {
	return s.callOn(ctx, "sync", path, s.link.readSize(path), func(conn *zkdriver.Conn, serverPath string) error {
		return conn.Sync(ctx, serverPath)
	})
}
