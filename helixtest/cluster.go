package helixtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
)

// patience bounds the waits that a test would otherwise sit in until it is killed.
const patience = time.Minute

// A Cluster is a Helix cluster that lets any participant join, with a running
// controller. It is safe for concurrent use.
type Cluster struct {
	config     clusterConfig
	helix      *helix.Cluster
	controller *controller.Controller

	mu      sync.Mutex
	closers []func() error // In the order of opening.
	closed  bool
}

// A ClusterOption configures a [Cluster].
type ClusterOption func(*clusterConfig)

type clusterConfig struct {
	name       string
	server     *Server
	client     []helix.Option
	admin      []admin.ClusterOption
	controller []controller.Option
}

// WithClusterName sets the cluster's Helix name. The default is "test".
func WithClusterName(name string) ClusterOption {
	return func(c *clusterConfig) { c.name = name }
}

// WithServer puts the cluster on a server that stays the caller's to close. By
// default it gets one of its own.
func WithServer(server *Server) ClusterOption {
	return func(c *clusterConfig) { c.server = server }
}

// WithClientOptions configures each of the cluster's clients, the controller's too.
func WithClientOptions(opts ...helix.Option) ClusterOption {
	return func(c *clusterConfig) { c.client = append(c.client, opts...) }
}

// WithSetup passes options, such as [admin.WithStateModels], to the cluster's creation.
func WithSetup(opts ...admin.ClusterOption) ClusterOption {
	return func(c *clusterConfig) { c.admin = append(c.admin, opts...) }
}

// WithControllerOptions configures the controller.
func WithControllerOptions(opts ...controller.Option) ClusterOption {
	return func(c *clusterConfig) { c.controller = append(c.controller, opts...) }
}

// NewCluster starts a cluster that is closed when the test ends.
func NewCluster(t TB, opts ...ClusterOption) *Cluster {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c, err := StartCluster(ctx, opts...)
	if err != nil {
		t.Fatalf("%v", err)
		return nil
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Fatalf("%v", err)
		}
	})
	return c
}

// StartCluster starts a cluster that the caller must close. The context bounds
// this call only.
func StartCluster(ctx context.Context, opts ...ClusterOption) (*Cluster, error) {
	c := &Cluster{config: clusterConfig{name: "test", admin: []admin.ClusterOption{admin.WithAutoJoin()}}}
	for _, opt := range opts {
		opt(&c.config)
	}
	if err := c.start(ctx); err != nil {
		closeErr := c.Close()
		return nil, errors.Join(fmt.Errorf("start cluster %q: %w", c.config.name, err), closeErr)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if c.config.server == nil {
		server, err := StartServer()
		if err != nil {
			return err
		}
		c.config.server = server
		c.closers = append(c.closers, server.Close)
	}
	var err error
	c.helix, err = c.Connect()
	if err != nil {
		return err
	}
	if err := c.Admin().CreateCluster(ctx, c.config.admin...); err != nil {
		return err
	}
	c.controller, err = controller.New(c.helix, "controller", c.config.controller...)
	if err != nil {
		return err
	}
	c.closers = append(c.closers, c.controller.Close)
	return c.controller.Start(ctx)
}

// Close stops the controller and the cluster's clients, and the server if it is
// the cluster's own. Close participants first. It is safe to repeat.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, closer := range slices.Backward(c.closers) {
		errs = append(errs, closer())
	}
	c.closers = nil
	c.closed = true
	return errors.Join(errs...)
}

// Helix returns the handle to build participants, spectators and routers on.
func (c *Cluster) Helix() *helix.Cluster { return c.helix }

// Admin returns the cluster's admin.
func (c *Cluster) Admin() *admin.Admin { return admin.New(c.helix) }

// Server returns the ZooKeeper server, for its address and its faults.
func (c *Cluster) Server() *Server { return c.config.server }

// Controller returns the running controller.
func (c *Cluster) Controller() *controller.Controller { return c.controller }

// Connect returns a handle on a new client, as another process would have. The
// client is closed with the cluster.
func (c *Cluster) Connect(opts ...helix.Option) (*helix.Cluster, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fmt.Errorf("connect to cluster %q: %w", c.config.name, helix.ErrClosed)
	}
	client, err := helix.NewClient(c.Server().Addr(), slices.Concat(c.config.client, opts)...)
	if err != nil {
		return nil, err
	}
	c.closers = append(c.closers, client.Close)
	return client.Cluster(c.config.name), nil
}

// WaitConverged is [admin.Admin.WaitConverged]. Where ctx has no deadline it
// gives up after a minute, so that a test fails saying what has not converged.
func (c *Cluster) WaitConverged(ctx context.Context, resources ...string) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	return c.Admin().WaitConverged(ctx, resources...)
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, bounded := ctx.Deadline(); bounded {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}

// ExpireSession ends a live instance's session as if it had timed out. The instance is
// down on return, and a running participant then rejoins by itself.
func (c *Cluster) ExpireSession(instance string) error {
	session := c.session(instance)
	if session == 0 {
		return fmt.Errorf("expire instance %q: it is not live: %w", instance, helix.ErrNotFound)
	}
	c.Server().ExpireSession(session)
	return nil
}

// WaitLive waits until the instances are live, as after [Cluster.ExpireSession]. It
// gives up like [Cluster.WaitConverged].
func (c *Cluster) WaitLive(ctx context.Context, instances ...string) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	for _, instance := range instances {
		for c.session(instance) == 0 {
			if err := concur.Sleep(ctx, 5*time.Millisecond); err != nil {
				return fmt.Errorf("wait for instance %q to be live: %w", instance, err)
			}
		}
	}
	return nil
}

func (c *Cluster) session(instance string) int64 {
	return c.Server().Owner(layout.Abs((*core.Cluster)(c.helix), layout.LiveInstances.Child(instance)))
}
