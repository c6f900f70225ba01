// Package core holds what lies behind helix's handles. Each of helix.Client,
// helix.Cluster and helix.Store is defined as its namesake here, so that
// sibling packages reach the connection by a conversion and users cannot.
package core

import (
	"strconv"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Client is a link to one ensemble, and the settings that go with it.
type Client struct {
	link  *zkconn.Link
	life  *lifecycle.Life
	codec Codec
	log   *zap.Logger
}

// NewClient takes ownership of link.
func NewClient(link *zkconn.Link, codec Codec, log *zap.Logger) *Client {
	return &Client{link: link, life: lifecycle.New(link.Outage), codec: codec, log: log}
}

// Link returns the session that the client's spectators share.
func (c *Client) Link() *zkconn.Link { return c.link }

// Life returns the life cycle behind the client's Start and Close.
func (c *Client) Life() *lifecycle.Life { return c.life }

// Cluster returns a handle on the named cluster.
func (c *Client) Cluster(name string) *Cluster {
	return &Cluster{client: c, name: name}
}

// A Cluster is one Helix cluster as reached through a client.
type Cluster struct {
	client *Client
	name   string
	memo   Memo
}

// Name returns the cluster's Helix name.
func (c *Cluster) Name() string { return c.name }

// Client returns the client that the cluster is reached through.
func (c *Cluster) Client() *Client { return c.client }

// Link returns the client's link.
func (c *Cluster) Link() *zkconn.Link { return c.client.link }

// Codec returns the client's size limits.
func (c *Cluster) Codec() Codec { return c.client.codec }

// Memo returns what the spectators of this very handle need not read.
func (c *Cluster) Memo() *Memo { return &c.memo }

// Log returns the logger of one component of this cluster.
func (c *Cluster) Log(component string) *zap.Logger {
	return c.client.log.Named(component).With(zap.String("cluster", c.name))
}

// Root returns the cluster's absolute path.
func (c *Cluster) Root() string { return "/" + Segment(c.name) }

// Fork returns the same cluster on a link of its own, which the caller closes.
func (c *Cluster) Fork() *Cluster {
	return NewClient(c.Link().Fork(), c.client.codec, c.client.log).Cluster(c.name)
}

// Store returns the records under dir, a path within the cluster, as reached
// through src. With a session for src, nothing is written once it has ended.
func (c *Cluster) Store(src zkconn.Source, dir string) *Store {
	return &Store{src: src, root: Join(c.Root(), dir), codec: c.client.codec}
}

// A Store is a subtree of records.
type Store struct {
	src   zkconn.Source
	root  string
	codec Codec
}

// Source returns where the store gets its sessions.
func (s *Store) Source() zkconn.Source { return s.src }

// Root returns the subtree's absolute path.
func (s *Store) Root() string { return s.root }

// Codec returns the store's size limits.
func (s *Store) Codec() Codec { return s.codec }

// SessionName returns a ZooKeeper session id as Helix writes it.
func SessionName(id int64) string { return strconv.FormatUint(uint64(id), 16) }
