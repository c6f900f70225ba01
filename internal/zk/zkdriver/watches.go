package zkdriver

import (
	"context"
	"math"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkwire"
)

// This file has the requests that add and remove watches. All of them bypass the driver.
//
// Before ZooKeeper 3.9, a connection has only one watch on a path among its data watches,
// and one among its child watches, and the last request decides its mode. A tree is put
// in both tables, and does its work from the first. So on a tree's own path:
//
//   - A one-time data watch is never sent, nor removed, as either would end the tree.
//     It is only recorded, and the tree's events serve it.
//   - Adding the tree ends a child watch, whose users are told to read again.
//   - The tree is removed with every watch on the path, whose users are told likewise.

// removalsInFlight leaves most of the session's slots to calls that somebody waits for.
const removalsInFlight = 16

// readAndWatch sends a read that leaves the one-time watch w, and returns its reply.
func (c *Conn) readAndWatch(ctx context.Context, op zkwire.Op, w watch) (*zkwire.Reader, error) {
	table := c.client.watches
	var servedBy *tree
	body, err := c.bypass(ctx, bypassRequest{
		op: op,
		encode: func() zkwire.Buffer {
			if w.kind == zkwire.DataWatch {
				servedBy = table.treeAt(w.path)
			}
			return zkwire.Buffer{}.Text(w.path).Bool(servedBy == nil)
		},
		answered: func(code zkwire.Code) {
			missing := code == zkwire.NoNode && op == zkwire.OpExists
			// The server has armed the watch even if we skip its reply.
			found := code == zkwire.OK || code == replyTooLarge
			switch {
			case !found && !missing:
			case servedBy != nil && !table.isAdded(servedBy):
				c.client.config.Hooks.Event(w.event()) // Nothing watches the node, so it must be read again.
			default:
				table.arm(w, missing, func() bool { return ctx.Err() != nil })
			}
		},
	})
	return zkwire.NewReader(body), err
}

// WatchChildren arms the one-time watch on a node's children without listing them. If
// the node is missing, the server sends NodeDeleted instead.
func (c *Conn) WatchChildren(ctx context.Context, path string) error {
	// It passes for the restoring of a watch that cannot have missed anything.
	request := zkwire.SetWatches{Since: math.MaxInt64, Children: []string{path}}
	_, err := c.bypass(ctx, bypassRequest{
		op:     zkwire.OpSetWatches,
		encode: request.Encode,
		answered: func(code zkwire.Code) {
			if code == zkwire.OK {
				c.client.watches.arm(childWatch(path), false, func() bool { return ctx.Err() != nil })
			}
		},
	})
	return err
}

// WatchTree watches a node and all below it, until [Client.UnwatchTree] has been called
// once for each call that succeeded. It reports whether it had to ask the server.
func (c *Conn) WatchTree(ctx context.Context, path string) (asked bool, err error) {
	table := c.client.watches
	held := table.holdTree(path)
	if table.isAdded(held) {
		return false, nil
	}
	_, err = c.bypass(ctx, bypassRequest{
		op: zkwire.OpAddWatch,
		encode: func() zkwire.Buffer {
			if table.treeAt(path) != held {
				return nil // The caller has given up, and the removal is already sent.
			}
			return addTree(path)
		},
		answered: func(code zkwire.Code) {
			if code != zkwire.OK {
				return
			}
			table.noteAdded(held)
			// A newer server still has the child watch, so it stays in the table.
			if w := childWatch(path); table.isArmed(w) {
				c.client.config.Hooks.Event(w.event())
			}
		},
	})
	if err != nil {
		table.releaseTree(path)
	}
	return true, err
}

func addTree(path string) zkwire.Buffer {
	return zkwire.Buffer{}.Text(path).Int(zkwire.PersistentRecursive)
}

// UnwatchTree undoes one [Conn.WatchTree]. [Conn.RemoveUnwanted] tells the server.
func (c *Client) UnwatchTree(path string) { c.watches.releaseTree(path) }

// Unwatch gives up the one-time watch on a node's data or on its children, if it is
// armed. [Conn.RemoveUnwanted] tells the server.
func (c *Client) Unwatch(path string, children bool) {
	if children {
		c.watches.unwatch(childWatch(path))
	} else {
		c.watches.unwatch(dataWatch(path))
	}
}

// RemoveUnwanted removes watches as they are given up, and returns when the connection
// or the session has ended. A one-time watch goes with an event, as if it had fired.
func (c *Conn) RemoveUnwanted() {
	table := c.client.watches
	for {
		unwanted := table.condemned()
		_ = concur.ForEach(len(unwanted), removalsInFlight, func(i int) error {
			c.remove(unwanted[i])
			return c.ctx.Err()
		})
		if !table.wake.Await(c.ctx) {
			return
		}
	}
}

// remove heeds no refusal. Mostly it means that the watch has just fired, and at worst
// the server keeps one until the connection ends.
func (c *Conn) remove(w watch) {
	table := c.client.watches
	var servedByTree bool
	_, err := c.bypass(c.ctx, bypassRequest{
		op: zkwire.OpRemoveWatches,
		encode: func() zkwire.Buffer {
			servedByTree = w.kind == zkwire.DataWatch && table.treeAt(w.path) != nil
			if servedByTree || !table.beginRemoval(w) {
				return nil
			}
			return zkwire.Buffer{}.Text(w.path).Int(int32(w.kind))
		},
		answered: func(zkwire.Code) {
			if w.kind != zkwire.ChildWatch {
				c.client.spend(dataWatch(w.path))
			}
			if w.kind != zkwire.DataWatch {
				c.client.spend(childWatch(w.path))
			}
		},
	})
	if err == nil && servedByTree {
		c.client.discard(w)
	}
}

// discard removes a watch that is still unwanted, without telling the server.
func (c *Client) discard(w watch) {
	if c.watches.beginRemoval(w) {
		c.spend(w)
	}
}

// spend ends a one-time watch, if it is armed, and tells its users to read again.
func (c *Client) spend(w watch) {
	if c.watches.spend(w) {
		c.config.Hooks.Event(w.event())
	}
}
