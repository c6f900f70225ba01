//go:build interop

package java

import "context"

// PutRecord creates or replaces a record in a folder of the cluster, such as
// CONFIGS/RESOURCE, without Helix's checks.
func (c Cluster) PutRecord(ctx context.Context, folder string, record Record) error {
	return c.do(ctx, "putRecord", args{"folder": folder, "record": record})
}

// AddConfiguredInstance adds an instance with the given config, and operation unless that is "".
func (c Cluster) AddConfiguredInstance(ctx context.Context, config Record, operation string) error {
	return c.do(ctx, "addConfiguredInstance", args{"record": config, "operation": operation})
}

// ClearOperation takes an instance's operation back, in any Helix release.
func (c Cluster) ClearOperation(ctx context.Context, instance string) error {
	return c.do(ctx, "clearOperation", args{"instance": instance})
}

// UntagInstance removes a tag from an instance.
func (c Cluster) UntagInstance(ctx context.Context, instance, tag string) error {
	return c.do(ctx, "untagInstance", args{"instance": instance, "tag": tag})
}

// ForceSwap makes the writes that complete a swap, whether or not the incoming
// instance has caught up. It needs Helix 1.4 or later.
func (c Cluster) ForceSwap(ctx context.Context, out, in string) error {
	return c.do(ctx, "forceSwap", args{"out": out, "in": in})
}
