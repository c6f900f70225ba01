//go:build interop

package java

import (
	"context"
	"encoding/json"
)

// WagedRebalancer is the REBALANCER_CLASS_NAME of a resource that Java places by weight.
const WagedRebalancer = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"

// Amounts is a capacity or a weight, by key.
type Amounts = map[string]int

func asText[T Amounts | map[string]Amounts](amounts T) string {
	text, _ := json.Marshal(amounts) // Numbers cannot fail.
	return string(text)
}

// SetCapacityDefaults sets the cluster's default capacity and weight. Their keys become its capacity keys.
func (c Cluster) SetCapacityDefaults(ctx context.Context, capacity, weight Amounts) error {
	return c.do(ctx, "setCapacityDefaults", args{"capacity": asText(capacity), "weight": asText(weight)})
}

// SetCapacity sets an instance's own capacity.
func (c Cluster) SetCapacity(ctx context.Context, instance string, capacity Amounts) error {
	return c.do(ctx, "setCapacity", args{"instance": instance, "capacity": asText(capacity)})
}

// SetWeights replaces a resource's config by one with weights by partition. It must have one for DEFAULT.
func (c Cluster) SetWeights(ctx context.Context, resource string, weights map[string]Amounts) error {
	return c.do(ctx, "setWeights", args{"resource": resource, "weights": asText(weights)})
}

// Capacity is that of an instance as WAGED takes it, with the cluster's defaults.
func (c Cluster) Capacity(ctx context.Context, instance string) (Amounts, error) {
	return ask[Amounts](ctx, c.peer, "capacity", c.scoped(args{"instance": instance}))
}

// Weight is that of a partition as WAGED takes it, with the resource's and the cluster's defaults.
func (c Cluster) Weight(ctx context.Context, resource, partition string) (Amounts, error) {
	return ask[Amounts](ctx, c.peer, "weight", c.scoped(args{"resource": resource, "partition": partition}))
}

// An Assignment holds states by resource, partition and instance.
type Assignment = map[string]map[string]map[string]string

// StoredAssignment reads WAGED's BASELINE or its BEST_POSSIBLE.
func (c Cluster) StoredAssignment(ctx context.Context, kind string) (Assignment, error) {
	return ask[Assignment](ctx, c.peer, "storedAssignment", c.scoped(args{"kind": kind}))
}
