package zkdriver

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/strand/strand/internal/zk/zkwire"
)

// A Conn is one connection of a session. Paths are the server's own, and are not checked.
//
// A call fails with the [zkwire.Code] that the server gave, with ErrTooLarge, or with
// [zkwire.ConnectionLoss] if its context, the connection or the session ended first.
// After ConnectionLoss a write may still be applied, until [Client.Accept] next returns.
type Conn struct {
	client *Client
	server string
	socket *socket

	// ctx ends the waits of calls. It ends with the session, or once the owner has been
	// told that the connection is lost, which is always before the next one is dialed.
	ctx      context.Context
	endCalls context.CancelFunc

	identifying sync.Mutex // held while Hooks.Identify runs
	identifyErr atomic.Pointer[error]
}

func newConn(client *Client, server string, socket *socket) *Conn {
	c := &Conn{client: client, server: server, socket: socket}
	c.ctx, c.endCalls = context.WithCancel(client.ctx)
	return c
}

// Server returns the name that was dialed.
func (c *Conn) Server() string { return c.server }

// HadSession reports whether the connection's handshake succeeded.
func (c *Conn) HadSession() bool { return c.socket.established.Load() }

// Err returns why the connection ended, or nil while it lasts.
// It is [zkwire.AuthRequired] if the server ended it for want of a login.
func (c *Conn) Err() error {
	if err := c.identifyErr.Load(); err != nil {
		return *err
	}
	return context.Cause(c.socket.ctx)
}

// Drop ends the connection, but not its session. The first cause is the one that Err returns.
func (c *Conn) Drop(cause error) { c.socket.fail(cause) }

// Sync waits until the server has caught up with the leader.
func (c *Conn) Sync(ctx context.Context, path string) error {
	return c.do(ctx, func() error {
		_, err := c.client.driver.Sync(path)
		return err
	})
}

// do is call for a request that has no result.
func (c *Conn) do(ctx context.Context, request func() error) error {
	_, err := call(ctx, c, func() (struct{}, error) { return struct{}{}, request() })
	return err
}

// call runs request, which may block in the driver, for as long as ctx and the connection last.
func call[T any](ctx context.Context, c *Conn, request func() (T, error)) (T, error) {
	if !c.takeSlot(ctx) {
		var none T
		return none, zkwire.ConnectionLoss
	}
	return runInSlot(c.client.slots, ctx.Done(), c.ctx.Done(), request)
}

func (c *Conn) takeSlot(ctx context.Context) bool {
	slots := c.client.slots
	if !slots.take(ctx.Done(), c.ctx.Done()) {
		return false
	}
	// Accept may have drained the slots for the next connection just before we took
	// ours. Our request would then land after the owner was told that all had settled.
	if c.ctx.Err() != nil {
		slots.release()
		return false
	}
	return true
}
