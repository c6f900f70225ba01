package zkdriver

import (
	"context"
	"fmt"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkwire"
)

// restorePacketSize is the most that goes in one request to restore watches, as in Java's client.
const restorePacketSize = 128 << 10

// A TreeError is the failure to restore a tree watch.
type TreeError struct{ Err error }

func (e *TreeError) Error() string { return "watch a tree: " + e.Err.Error() }

func (e *TreeError) Unwrap() error { return e.Err }

// RestoreWatches sets the session's watches on a new connection, but for those that were
// given up. Call it before any other use of watches. By its return, each one-time watch
// has fired for what it missed. Trees replay nothing.
//
// The order is for servers before 3.9, where the last watch on a path replaces the others:
// a data watch gets its replay and then gives way to the tree, which serves it, and a
// child watch comes after the tree, which does not need its place.
func (c *Conn) RestoreWatches(ctx context.Context) error {
	for _, w := range c.client.watches.condemned() {
		c.client.discard(w)
	}
	paths := c.client.watches.paths()
	since := c.client.watchedZxid.Load()
	if err := c.setWatches(ctx, zkwire.SetWatches{Since: since, Data: paths.data, Missing: paths.missing}); err != nil {
		return err
	}
	err := concur.ForEach(len(paths.trees), MaxInFlight, func(i int) error {
		_, err := c.Request(ctx, zkwire.OpAddWatch, addTree(paths.trees[i]))
		return err
	})
	if err != nil {
		return &TreeError{Err: err}
	}
	// The events so far may have spent some child watches.
	children := c.client.watches.paths().children
	if err := c.setWatches(ctx, zkwire.SetWatches{Since: since, Children: children}); err != nil {
		return err
	}
	c.socket.restored.Store(true)
	return nil
}

func (c *Conn) setWatches(ctx context.Context, all zkwire.SetWatches) error {
	for _, part := range all.Split(min(restorePacketSize, c.client.config.MaxPacket)) {
		if _, err := c.Request(ctx, zkwire.OpSetWatches, part.Encode()); err != nil {
			return fmt.Errorf("set one-time watches: %w", err)
		}
	}
	return nil
}
