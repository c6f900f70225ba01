//go:build interop

package java

import (
	"context"
	"time"
)

// A Rebalancer is Helix's WagedRebalancer with its default preferences, on MasterSlave resources
// whose records it is handed. It uses no ZooKeeper, and runs one cluster at a time.
type Rebalancer struct{ peer *Peer }

// StartRebalancer starts a rebalancer, which runs until it is closed.
func StartRebalancer(ctx context.Context, opts ...Option) (Rebalancer, error) {
	peer, err := StartPeer(ctx, "", opts...)
	return Rebalancer{peer}, err
}

// PID is the process id.
func (r Rebalancer) PID() int { return r.peer.PID() }

// Close kills the rebalancer. It is safe to repeat.
func (r Rebalancer) Close() error { return r.peer.Close() }

// Begin starts on a new cluster, in which nothing is placed.
func (r Rebalancer) Begin(ctx context.Context, config, model Record, ideals, resourceConfigs []Record) error {
	records := args{"record": config, "model": args{"record": model}, "ideals": ideals, "configs": resourceConfigs}
	return r.peer.do(ctx, "wagedBegin", records)
}

// SetInstances replaces the instances. One that is not live no longer reports its replicas.
func (r Rebalancer) SetInstances(ctx context.Context, configs []Record, live []string) error {
	return r.peer.do(ctx, "wagedSetInstances", args{"configs": configs, "live": live})
}

// Compute calls computeNewIdealStates, and returns how much of that time its algorithm took.
func (r Rebalancer) Compute(ctx context.Context) (time.Duration, error) {
	nanos, err := ask[int64](ctx, r.peer, "wagedCompute", nil)
	return time.Duration(nanos), err
}

// Lists returns the last computation's preference lists, by partition.
func (r Rebalancer) Lists(ctx context.Context) (map[string][]string, error) {
	return ask[map[string][]string](ctx, r.peer, "wagedLists", nil)
}

// CarryOut sets the current states to those lists.
func (r Rebalancer) CarryOut(ctx context.Context) error { return r.peer.do(ctx, "wagedCarryOut", nil) }
