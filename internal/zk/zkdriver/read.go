package zkdriver

import (
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"
)

// A read that sets a watch bypasses the driver, which is to know of none. Other reads go
// through its queue, where they stay behind the writes that were made before them.

// Get returns a node's data. With watch, it watches a node that exists.
func (c *Conn) Get(ctx context.Context, path string, watch bool) ([]byte, zkwire.Stat, error) {
	if watch {
		reply, err := c.readAndWatch(ctx, zkwire.OpGetData, dataWatch(path))
		return withStat(reply.Bytes(), reply, err)
	}
	return read(ctx, c, func() ([]byte, *zk.Stat, error) { return c.client.driver.Get(path) })
}

// Stat returns a node's metadata, or NoNode. With watch, it watches the node in either case.
func (c *Conn) Stat(ctx context.Context, path string, watch bool) (zkwire.Stat, error) {
	if watch {
		reply, err := c.readAndWatch(ctx, zkwire.OpExists, dataWatch(path))
		_, stat, err := withStat(struct{}{}, reply, err)
		return stat, err
	}
	found, stat, err := read(ctx, c, func() (bool, *zk.Stat, error) { return c.client.driver.Exists(path) })
	if err == nil && !found {
		return zkwire.Stat{}, zkwire.NoNode
	}
	return stat, err
}

// Children returns the names of a node's children, in no order. With watch, it
// watches the list of a node that exists.
func (c *Conn) Children(ctx context.Context, path string, watch bool) ([]string, zkwire.Stat, error) {
	if watch {
		reply, err := c.readAndWatch(ctx, zkwire.OpGetChildren2, childWatch(path))
		return withStat(reply.Texts(), reply, err)
	}
	return read(ctx, c, func() ([]string, *zk.Stat, error) { return c.client.driver.Children(path) })
}

// withStat completes a value that was taken from reply with the stat that follows it.
// A failure gives zero values.
func withStat[T any](value T, reply *zkwire.Reader, err error) (T, zkwire.Stat, error) {
	stat := reply.Stat()
	if err == nil && reply.Short() {
		err = ErrNotZooKeeper
	}
	if err != nil {
		var none T
		return none, zkwire.Stat{}, err
	}
	return value, stat, nil
}

// read is call for a request that returns a value and a stat. A failure gives zero values.
func read[T any](ctx context.Context, c *Conn, request func() (T, *zk.Stat, error)) (T, zkwire.Stat, error) {
	type answer struct {
		value T
		stat  zkwire.Stat
	}
	a, err := call(ctx, c, func() (answer, error) {
		value, stat, err := request()
		if err != nil {
			return answer{}, err
		}
		return answer{value: value, stat: statOf(stat)}, nil
	})
	return a.value, a.stat, err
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
