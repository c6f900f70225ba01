//go:build interop

package main

import (
	"context"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/weighted"
)

// A javaPlacer is Helix's WagedRebalancer.
type javaPlacer struct{ java.Rebalancer }

func (p javaPlacer) begin(ctx context.Context, c weighted.Cluster) error {
	ideals, configs := c.Resources()
	shared := forJava(c.Config(), helix.MasterSlave().Record())
	return p.Begin(ctx, shared[0], shared[1], forJava(ideals...), forJava(configs...))
}

func (p javaPlacer) setInstances(ctx context.Context, c weighted.Cluster) error {
	var live []string
	for _, instance := range c.Live() {
		live = append(live, instance.Name)
	}
	return p.SetInstances(ctx, forJava(c.InstanceConfigs()...), live)
}

func (p javaPlacer) compute(ctx context.Context) (time.Duration, error) { return p.Compute(ctx) }
func (p javaPlacer) lists(ctx context.Context) (weighted.Lists, error)  { return p.Lists(ctx) }
func (p javaPlacer) carryOut(ctx context.Context) error                 { return p.CarryOut(ctx) }

func forJava(records ...*helix.Record) (converted []java.Record) {
	for _, r := range records {
		converted = append(converted, java.Record{ID: r.ID, Simple: r.Simple, Lists: r.Lists, Maps: r.Maps})
	}
	return converted
}
