package zkdriver

import (
	"context"
	"errors"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Get returns a node's data. With watch, it watches a node that exists.
func (c *Conn) Get(ctx context.Context, path string, watch bool) ([]byte, zkwire.Stat, error) {
	a, err := c.read(ctx, getData, path, watch)
	return a.data, statOf(a.stat), err
}

// Stat returns a node's metadata, or NoNode. With watch, it watches the node in either case.
func (c *Conn) Stat(ctx context.Context, path string, watch bool) (zkwire.Stat, error) {
	a, err := c.read(ctx, exists, path, watch)
	return statOf(a.stat), err
}

// Children returns the names of a node's children, in no order. With watch, it
// watches the list of a node that exists.
func (c *Conn) Children(ctx context.Context, path string, watch bool) ([]string, zkwire.Stat, error) {
	a, err := c.read(ctx, getChildren, path, watch)
	return a.children, statOf(a.stat), err
}

// An answer is the result of any kind of read.
type answer struct {
	data     []byte
	children []string
	stat     *zk.Stat
}

// A readKind is one kind of read, and the watches that it can arm.
type readKind struct {
	send      func(driver *zk.Conn, path string, arm bool) (answer, error)
	ifFound   watchKind
	ifMissing watchKind
}

var (
	getData     = &readKind{send: sendGetData, ifFound: dataWatch}
	exists      = &readKind{send: sendExists, ifFound: dataWatch, ifMissing: createWatch}
	getChildren = &readKind{send: sendGetChildren, ifFound: childWatch}
)

// The channels that the watching calls return are dropped: events come by the callback.

func sendGetData(driver *zk.Conn, path string, arm bool) (a answer, err error) {
	if arm {
		a.data, a.stat, _, err = driver.GetW(path)
	} else {
		a.data, a.stat, err = driver.Get(path)
	}
	return a, err
}

func sendExists(driver *zk.Conn, path string, arm bool) (a answer, err error) {
	var found bool
	if arm {
		found, a.stat, _, err = driver.ExistsW(path)
	} else {
		found, a.stat, err = driver.Exists(path)
	}
	if err == nil && !found {
		err = zk.ErrNoNode
	}
	return a, err
}

func sendGetChildren(driver *zk.Conn, path string, arm bool) (a answer, err error) {
	if arm {
		a.children, a.stat, _, err = driver.ChildrenW(path)
	} else {
		a.children, a.stat, err = driver.Children(path)
	}
	return a, err
}

// watchFor returns the kind of watch that goes with an outcome of the read, if any does.
func (k *readKind) watchFor(err error) watchKind {
	switch {
	case err == nil:
		return k.ifFound
	case errors.Is(err, zk.ErrNoNode):
		return k.ifMissing
	default:
		return noWatch
	}
}

func (c *Conn) read(ctx context.Context, kind *readKind, path string, watch bool) (answer, error) {
	a, err := call(ctx, c, func() (answer, error) {
		if watch {
			return c.client.readAndWatch(kind, path)
		}
		return kind.send(c.client.driver, path, false)
	})
	if err != nil {
		return answer{}, err
	}
	return a, nil
}

// readAndWatch reads a node so that a watch is armed from the answer on. It asks for a
// watch only if none is known to be armed.
func (c *Client) readAndWatch(kind *readKind, path string) (answer, error) {
	key := watchKey{path: path, children: kind.ifFound == childWatch}
	before := c.watches.begin(key)
	if before.armed != noWatch {
		a, err := kind.send(c.driver, path, false)
		needed := kind.watchFor(err)
		// Events come before later replies. So if the mark has outlasted the read, the
		// watch was still armed when the server answered.
		covered := before.armed&needed != 0 && c.watches.stands(key, before)
		if needed == noWatch || covered {
			return a, err
		}
		before = c.watches.begin(key)
	}
	a, err := kind.send(c.driver, path, true)
	c.watches.finish(key, before, kind.watchFor(err))
	return a, err
}

func statOf(s *zk.Stat) zkwire.Stat {
	if s == nil {
		return zkwire.Stat{}
	}
	return zkwire.Stat{
		Czxid:       s.Czxid,
		Mzxid:       s.Mzxid,
		Ctime:       s.Ctime,
		Mtime:       s.Mtime,
		Version:     s.Version,
		Cversion:    s.Cversion,
		Aversion:    s.Aversion,
		Owner:       s.EphemeralOwner,
		DataLength:  s.DataLength,
		NumChildren: s.NumChildren,
		Pzxid:       s.Pzxid,
	}
}
