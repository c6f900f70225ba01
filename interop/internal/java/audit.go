//go:build interop

package java

import "context"

// Objections has Java's admin read and validate the cluster's config, instances, resources,
// state models, maintenance records and property store. It returns what is not accepted.
func (c Cluster) Objections(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c.peer, "objections", c.scoped(args{}))
}

// InstanceOperation is the operation in effect as this Helix release reads it. Helix 1.3
// has no ENABLE or DISABLE, and gives "" for those.
func (c Cluster) InstanceOperation(ctx context.Context, instance string) (string, error) {
	return ask[string](ctx, c.peer, "instanceOperation", c.scoped(args{"instance": instance}))
}

// EndInstanceOperation ends an evacuation in the way of this Helix release.
func (c Cluster) EndInstanceOperation(ctx context.Context, instance string) error {
	return c.do(ctx, "endInstanceOperation", args{"instance": instance})
}

// ForceKillInstance calls forceKillInstance, which came with Helix 1.4.
func (c Cluster) ForceKillInstance(ctx context.Context, instance string) error {
	return c.do(ctx, "forceKillInstance", args{"instance": instance})
}
