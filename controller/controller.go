package controller

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/lifecycle"
)

// A Controller stands for election in one cluster, and runs it while it leads.
// It never stops unasked. It is safe for concurrent use.
type Controller struct {
	cluster  *core.Cluster
	name     string
	settings settings
	board    *board
	life     *lifecycle.Life
}

// New returns a controller of cluster. The name is what Helix shows as the
// leader's, and should differ from that of the other controllers.
func New(cluster *helix.Cluster, name string, opts ...Option) (*Controller, error) {
	if cluster == nil {
		return nil, fmt.Errorf("controller: %w: no cluster", helix.ErrInvalid)
	}
	if err := helix.CheckName(cluster.Name()); err != nil {
		return nil, fmt.Errorf("controller: cluster: %w", err)
	}
	if err := helix.CheckName(name); err != nil {
		return nil, fmt.Errorf("controller: %w", err)
	}
	s, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("controller: %w", err)
	}
	c := &Controller{cluster: (*core.Cluster)(cluster), name: name, settings: s}
	c.board = newBoard(c.cluster, name, s.hooks)
	c.life = lifecycle.New(c.board.outage)
	return c, nil
}

// Start returns once the controller has stood for election, whether it won or
// not. It fails with [helix.ErrNoCluster] if the cluster is not set up. A failed
// Start leaves nothing behind, and may be tried again.
func (c *Controller) Start(ctx context.Context) error {
	if err := c.life.Start(ctx, c.start); err != nil {
		return fmt.Errorf("start controller %s: %w", c.name, err)
	}
	return nil
}

func (c *Controller) start(ctx context.Context) error {
	own := c.cluster.Fork()
	c.board.connect(own)
	candidate := newCandidate(own, c.name, c.settings, offer.PaceOf(ctx), c.board)
	won, err := candidate.enter(ctx)
	if err != nil {
		candidate.withdraw()
		return err
	}
	c.life.Go(func(ctx context.Context) {
		defer candidate.withdraw()
		candidate.run(ctx, won)
	})
	return nil
}

// Close stops the controller. A leader resigns at once, so that another need not
// wait for its session to time out. Replicas keep their states.
func (c *Controller) Close() error { return c.life.Close(c.board.hooks.monitor.Finish) }

// Status describes the controller at this moment.
func (c *Controller) Status() Status {
	s := c.board.read()
	if c.life.Closed() {
		s.Err = helix.ErrClosed
	}
	return s
}
