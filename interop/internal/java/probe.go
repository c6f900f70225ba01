//go:build interop

package java

import "context"

// Queues describes the message queues of some instances.
type Queues struct {
	Pending int
	// Changes counts every message that was ever created or deleted in them.
	Changes int
}

// Queues looks at the queues of the given instances, one after another.
func (c Cluster) Queues(ctx context.Context, instances ...string) (Queues, error) {
	return ask[Queues](ctx, c.peer, "queues", c.scoped(args{"instances": instances}))
}

// A Survey is what a controller has made of a cluster, with buckets merged.
type Survey struct {
	Views, IdealStates map[string]Record
	// CurrentStates maps each live instance to its resources' records.
	CurrentStates map[string]map[string]Record
	// Maintenance is the signal, or nil.
	Maintenance *Record
	// MaintenanceHistory has a JSON object for each of the last entries and exits.
	MaintenanceHistory []string
}

// Survey reads the cluster, record by record.
func (c Cluster) Survey(ctx context.Context) (Survey, error) {
	return ask[Survey](ctx, c.peer, "survey", c.scoped(args{}))
}
