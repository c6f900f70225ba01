//go:build interop

package java

import "context"

// A Record is a ZNRecord. It is not Strand's own type, so that a fault in
// Strand's codec cannot hide on both sides of a comparison.
type Record struct {
	ID     string                       `json:"id"`
	Simple map[string]string            `json:"simpleFields"`
	Lists  map[string][]string          `json:"listFields"`
	Maps   map[string]map[string]string `json:"mapFields"`
}

// A Reading is a record as one of Helix's typed classes sees it.
type Reading struct {
	Record Record
	// Valid is the class's isValid. Some classes throw instead, which Read returns as its error.
	Valid bool
	// Values holds each getter's result, as Java's String.valueOf prints it.
	Values map[string]string
}

// Read reads the record at a path under the cluster, such as "IDEALSTATES/db",
// through a class of org.apache.helix.model, such as "IdealState", and calls
// the named getters on it. An empty class reads a plain record.
func (c Cluster) Read(ctx context.Context, class, path string, getters ...string) (Reading, error) {
	return ask[Reading](ctx, c.peer, "read", c.scoped(args{"class": class, "path": path, "getters": getters}))
}

// ExternalView maps a resource's partitions to instances to states. It is nil if there is no view.
func (c Cluster) ExternalView(ctx context.Context, resource string) (map[string]map[string]string, error) {
	return ask[map[string]map[string]string](ctx, c.peer, "externalView", c.scoped(args{"resource": resource}))
}

// InstanceConfig reads an instance's config through Helix's InstanceConfig.
func (c Cluster) InstanceConfig(ctx context.Context, instance string) (Record, error) {
	return ask[Record](ctx, c.peer, "instanceConfig", c.scoped(args{"instance": instance}))
}

// SetInstanceConfig overwrites, whole and with no version check, the config of
// the instance that the record's ID names.
func (c Cluster) SetInstanceConfig(ctx context.Context, config Record) error {
	return c.do(ctx, "setInstanceConfig", args{"record": config})
}

// SetProperty writes a record at a path under the property store.
func (c Cluster) SetProperty(ctx context.Context, path string, record Record) error {
	return c.do(ctx, "setProperty", args{"path": path, "record": record})
}
