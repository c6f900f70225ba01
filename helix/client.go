package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Client reaches the clusters of one ZooKeeper ensemble. It connects when
// first used, and keeps a session until it is closed. It is safe for concurrent
// use.
type Client core.Client

// NewClient returns a client for Java's connect string, such as
// "zk1:2181,zk2:2181/prod". It does no I/O.
func NewClient(connect string, opts ...Option) (*Client, error) {
	s, err := newSettings(connect, opts)
	if err != nil {
		return nil, err
	}
	link, err := zkconn.NewLink(s.link)
	if err != nil {
		return nil, err
	}
	return (*Client)(core.NewClient(link, s.codec, s.link.Log)), nil
}

func (c *Client) link() *zkconn.Link { return (*core.Client)(c).Link() }

func (c *Client) life() *lifecycle.Life { return (*core.Client)(c).Life() }

// Start waits until the client has a session. Calling it is optional, and if it
// fails the client goes on trying until it is closed. A Start after a success
// does nothing, even while ZooKeeper is away.
func (c *Client) Start(ctx context.Context) error {
	err := c.life().Start(ctx, func(ctx context.Context) error {
		_, err := c.link().Connected(ctx)
		return err
	})
	if errors.Is(err, ErrClosed) {
		return fmt.Errorf("connect to %s: %w", c.link().Config().Connect, ErrClosed)
	}
	return err
}

// Close ends the client's session. Close what was built on it first.
// Participants and controllers have sessions of their own, which it leaves open.
func (c *Client) Close() error {
	return c.life().Close(func() error {
		err := c.link().Close()
		return errors.Join(err, c.link().Hooks().Finish())
	})
}

// Cluster returns a handle on the named cluster, which need not exist yet.
func (c *Client) Cluster(name string) *Cluster {
	return (*Cluster)((*core.Client)(c).Cluster(name))
}

// Status describes the session that the client's spectators and stores share.
func (c *Client) Status() Status {
	status := statusOf(c.link().Status())
	status.Err = cmp.Or(c.link().Hooks().Err(), status.Err)
	return status
}

// A Connection is the state of a link to ZooKeeper.
type Connection string

// The states of a link to ZooKeeper.
const (
	Idle       Connection = "idle"       // Not used yet.
	Connecting Connection = "connecting" // No session: not yet, or no longer.
	Connected  Connection = "connected"
	Suspended  Connection = "suspended" // Out of reach; the session may live on.
	Closed     Connection = "closed"
)

// Status describes a link to ZooKeeper.
type Status struct {
	Connection Connection
	// Since is when Connection last changed.
	Since time.Time
	// Session is the session's id as Helix writes it, or empty.
	Session string
	// Sessions counts the sessions established so far.
	Sessions int
	// Err is the last error met, kept after recovery. While a hook of the client's
	// is blocked, and only then, it is an [ErrStuck].
	Err error
}

var connections = map[zkconn.State]Connection{
	zkconn.Idle:       Idle,
	zkconn.Connecting: Connecting,
	zkconn.Connected:  Connected,
	zkconn.Suspended:  Suspended,
	zkconn.Closed:     Closed,
}

func statusOf(s zkconn.Status) Status {
	status := Status{Connection: connections[s.State], Since: s.Since, Sessions: s.Sessions, Err: s.Err}
	if s.Session != 0 {
		status.Session = core.SessionName(s.Session)
	}
	return status
}
