package zkconn

import (
	"context"
	"errors"
	"slices"

	"github.com/go-zookeeper/zk"
)

// readOverhead is what surrounds a path in the packet that restores its watch, which is more than in a read.
const readOverhead = 32

// An answer holds the result of any kind of read.
type answer struct {
	data     []byte
	children []string
	stat     *zk.Stat
}

// A reader is one kind of read.
type reader struct {
	name           string
	found, missing watchKind // what it arms on a node that exists, and on one that does not
	request        func(c *zk.Conn, path string, arm bool, a *answer) error
}

var (
	getReader = &reader{name: "get", found: dataWatch, request: func(c *zk.Conn, path string, arm bool, a *answer) (err error) {
		if arm {
			a.data, a.stat, _, err = c.GetW(path)
		} else {
			a.data, a.stat, err = c.Get(path)
		}
		return err
	}}
	statReader = &reader{name: "stat", found: dataWatch, missing: createWatch, request: func(c *zk.Conn, path string, arm bool, a *answer) (err error) {
		var exists bool
		if arm {
			exists, a.stat, _, err = c.ExistsW(path)
		} else {
			exists, a.stat, err = c.Exists(path)
		}
		if err == nil && !exists {
			return zk.ErrNoNode
		}
		return err
	}}
	listReader = &reader{name: "list", found: childWatch, request: func(c *zk.Conn, path string, arm bool, a *answer) (err error) {
		if arm {
			a.children, a.stat, _, err = c.ChildrenW(path)
		} else {
			a.children, a.stat, err = c.Children(path)
		}
		slices.Sort(a.children)
		return err
	}}
)

func (s *Session) read(ctx context.Context, r *reader, path string, watch bool) (answer, error) {
	var a answer
	err := s.send(ctx, r.name, path, readOverhead+len(s.link.root)+len(path), func(full string) error {
		if !watch {
			return r.request(s.client, full, false, &a)
		}
		return s.watching(watchKey{path, r.found == childWatch}, func(arm bool) (watchKind, error) {
			switch err := r.request(s.client, full, arm, &a); {
			case err == nil:
				return r.found, nil
			case errors.Is(err, zk.ErrNoNode):
				return r.missing, err
			default:
				return 0, err
			}
		})
	})
	if err != nil {
		return answer{}, err
	}
	return a, nil
}

// Get returns a node's data. Nil and empty data are distinct.
func (s *Session) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	a, err := s.read(ctx, getReader, path, false)
	return a.data, statOf(a.stat), err
}

// GetW is Get, and watches the node once for a change or its deletion. It arms nothing on a missing node.
func (s *Session) GetW(ctx context.Context, path string) ([]byte, Stat, error) {
	a, err := s.read(ctx, getReader, path, true)
	return a.data, statOf(a.stat), err
}

// Stat returns a node's metadata, or ErrNotFound.
func (s *Session) Stat(ctx context.Context, path string) (Stat, error) {
	a, err := s.read(ctx, statReader, path, false)
	return statOf(a.stat), err
}

// StatW is Stat, and watches the node once, even if it is missing.
func (s *Session) StatW(ctx context.Context, path string) (Stat, error) {
	a, err := s.read(ctx, statReader, path, true)
	return statOf(a.stat), err
}

// Children returns the sorted names of a node's children.
func (s *Session) Children(ctx context.Context, path string) ([]string, Stat, error) {
	a, err := s.read(ctx, listReader, path, false)
	return a.children, statOf(a.stat), err
}

// ChildrenW is Children, and watches the list once. It arms nothing on a missing node.
func (s *Session) ChildrenW(ctx context.Context, path string) ([]string, Stat, error) {
	a, err := s.read(ctx, listReader, path, true)
	return a.children, statOf(a.stat), err
}

// Sync waits until the session's server has caught up with the leader.
func (s *Session) Sync(ctx context.Context, path string) error {
	return s.send(ctx, "sync", path, readOverhead+len(s.link.root)+len(path), func(full string) error {
		_, err := s.client.Sync(full)
		return err
	})
}
