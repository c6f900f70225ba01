//go:build interop

package java

import "context"

// InstanceStable is Helix's check that the external views show an instance's replicas as
// the ideal states' maps have them. It fails if a partition has no map.
func (c Cluster) InstanceStable(ctx context.Context, instance string) (bool, error) {
	return ask[bool](ctx, c.peer, "instanceStable", c.scoped(args{"instance": instance}))
}
