package helix

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Cluster is a handle on one Helix cluster. Every role is built from one. It
// holds nothing that needs closing.
type Cluster core.Cluster

func (c *Cluster) core() *core.Cluster { return (*core.Cluster)(c) }

// Name returns the cluster's Helix name.
func (c *Cluster) Name() string { return c.core().Name() }

// Client returns the client that the cluster is reached through.
func (c *Cluster) Client() *Client { return (*Client)(c.core().Client()) }

// PropertyStore returns the subtree that Helix leaves to applications.
func (c *Cluster) PropertyStore() *Store {
	return (*Store)(c.core().Store(c.core().Link(), "PROPERTYSTORE"))
}

// Store returns all of the cluster's records. Package admin changes Helix's own
// records more safely.
func (c *Cluster) Store() *Store {
	return (*Store)(c.core().Store(c.core().Link(), ""))
}

// Check returns an [ErrNoCluster] unless the cluster has every node that Java
// Helix demands of one.
func (c *Cluster) Check(ctx context.Context) error {
	if err := CheckName(c.Name()); err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	return zkconn.Retry(ctx, c.core().Link(), func(s *zkconn.Session) error {
		if _, err := s.Stat(ctx, c.core().Root()); errors.Is(err, ErrNotFound) {
			return fmt.Errorf("%w: %s", ErrNoCluster, c.Name())
		}
		var checks errgroup.Group
		for _, path := range core.RequiredNodes(c.Name()) {
			checks.Go(func() error {
				_, err := s.Stat(ctx, core.Join(c.core().Root(), path))
				if errors.Is(err, ErrNotFound) {
					return fmt.Errorf("%w: %s lacks %s", ErrNoCluster, c.Name(), path)
				}
				return err
			})
		}
		return checks.Wait()
	})
}
