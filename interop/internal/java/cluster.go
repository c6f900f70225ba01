//go:build interop

package java

import (
	"context"
	"errors"
	"fmt"
)

// A Cluster makes admin calls on one Helix cluster through Java's HelixAdmin,
// and starts members in it. The cluster need not have been created by Java.
type Cluster struct {
	peer *Peer
	name string
}

// Cluster names a cluster; it does no I/O.
func (p *Peer) Cluster(name string) Cluster { return Cluster{peer: p, name: name} }

// Name is the cluster's Helix name.
func (c Cluster) Name() string { return c.name }

func (c Cluster) scoped(a args) args {
	a["cluster"] = c.name
	return a
}

func (c Cluster) do(ctx context.Context, op string, a args) error {
	return c.peer.do(ctx, op, c.scoped(a))
}

// Create makes the cluster, with Helix's built-in state models and Pinot's two.
func (c Cluster) Create(ctx context.Context) error { return c.do(ctx, "addCluster", args{}) }

// Drop removes the cluster, which must have no live member.
func (c Cluster) Drop(ctx context.Context) error { return c.do(ctx, "dropCluster", args{}) }

// AddStateModel adds or replaces a state model definition.
func (c Cluster) AddStateModel(ctx context.Context, definition Record) error {
	return c.do(ctx, "addStateModel", args{"record": definition})
}

// SetConfig merges simple fields into the cluster config.
func (c Cluster) SetConfig(ctx context.Context, fields map[string]string) error {
	return c.do(ctx, "setClusterFields", args{"fields": fields})
}

// AggregateCustomizedStates sets the types that the controller folds into customized views.
func (c Cluster) AggregateCustomizedStates(ctx context.Context, types ...string) error {
	return c.do(ctx, "aggregateCustomizedStates", args{"types": types})
}

// SetMaintenance enters or leaves maintenance mode.
func (c Cluster) SetMaintenance(ctx context.Context, on bool) error {
	return c.do(ctx, "setMaintenance", args{"on": on})
}

// SetPaused pauses or resumes the controller.
func (c Cluster) SetPaused(ctx context.Context, on bool) error {
	return c.do(ctx, "setPaused", args{"on": on})
}

// SetFrozen asks for the cluster to be frozen or thawed. ManagementMode shows the progress.
func (c Cluster) SetFrozen(ctx context.Context, on bool) error {
	return c.do(ctx, "setFrozen", args{"on": on})
}

// ManagementMode is the mode and status that a Java controller last published,
// such as "CLUSTER_FREEZE COMPLETED", or "" if there is none.
func (c Cluster) ManagementMode(ctx context.Context) (string, error) {
	return ask[string](ctx, c.peer, "managementMode", c.scoped(args{}))
}

// AwaitConverged waits until Helix's BestPossibleExternalViewVerifier accepts
// the external views of the given resources, or of all if none is given. It
// judges by the instances that are live at the time, and ignores OFFLINE replicas.
func (c Cluster) AwaitConverged(ctx context.Context, resources ...string) error {
	ctx, cancel := c.peer.whileRunning(ctx)
	defer cancel()
	err := Poll(ctx, func() error {
		converged, err := ask[bool](ctx, c.peer, "converged", c.scoped(args{"resources": resources}))
		if err == nil && !converged {
			return errors.New("external views differ from the best possible states")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("await convergence of %s: %w", c.name, err)
	}
	return nil
}

// AddInstance configures an instance. An id of the form host_port gives it its address.
func (c Cluster) AddInstance(ctx context.Context, instance string) error {
	return c.do(ctx, "addInstance", args{"instance": instance})
}

// DropInstance removes an instance that is not live.
func (c Cluster) DropInstance(ctx context.Context, instance string) error {
	return c.do(ctx, "dropInstance", args{"instance": instance})
}

// Instances lists the instances, live or not.
func (c Cluster) Instances(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c.peer, "instances", c.scoped(args{}))
}

// AddInstanceTag tags an instance.
func (c Cluster) AddInstanceTag(ctx context.Context, instance, tag string) error {
	return c.do(ctx, "addInstanceTag", args{"instance": instance, "tag": tag})
}

// EnableInstance enables or disables an instance.
func (c Cluster) EnableInstance(ctx context.Context, instance string, on bool) error {
	return c.do(ctx, "enableInstance", args{"instance": instance, "on": on})
}

// SetInstanceOperation sets an operation that this Helix release knows, such as EVACUATE.
func (c Cluster) SetInstanceOperation(ctx context.Context, instance, operation string) error {
	return c.do(ctx, "setInstanceOperation", args{"instance": instance, "operation": operation})
}

// A Resource is a new resource's settings.
type Resource struct {
	Name       string
	Model      string // such as MasterSlave
	Mode       string // FULL_AUTO, SEMI_AUTO or CUSTOMIZED
	Partitions int
}

// AddResource adds a resource with no replicas; Rebalance or SetIdealState places them.
func (c Cluster) AddResource(ctx context.Context, r Resource) error {
	a := args{"resource": r.Name, "model": r.Model, "mode": r.Mode, "partitions": r.Partitions}
	return c.do(ctx, "addResource", a)
}

// DropResource removes a resource's ideal state and config.
func (c Cluster) DropResource(ctx context.Context, resource string) error {
	return c.do(ctx, "dropResource", args{"resource": resource})
}

// Resources lists the resources that have an ideal state.
func (c Cluster) Resources(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c.peer, "resources", c.scoped(args{}))
}

// SetIdealState creates or replaces the ideal state of the resource that the record's ID names.
func (c Cluster) SetIdealState(ctx context.Context, ideal Record) error {
	return c.do(ctx, "setIdealState", args{"record": ideal})
}

// Rebalance spreads a resource's partitions, named resource_0 and up, over the configured instances.
func (c Cluster) Rebalance(ctx context.Context, resource string, replicas int) error {
	return c.do(ctx, "rebalance", args{"resource": resource, "replicas": replicas})
}

// EnableResource enables or disables a resource.
func (c Cluster) EnableResource(ctx context.Context, resource string, on bool) error {
	return c.do(ctx, "enableResource", args{"resource": resource, "on": on})
}

// EnablePartitions enables or disables partitions on one instance.
func (c Cluster) EnablePartitions(ctx context.Context, instance, resource string, on bool, partitions ...string) error {
	a := args{"instance": instance, "resource": resource, "on": on, "partitions": partitions}
	return c.do(ctx, "enablePartitions", a)
}

// ResetPartitions sends replicas in ERROR to their initial state.
func (c Cluster) ResetPartitions(ctx context.Context, instance, resource string, partitions ...string) error {
	return c.do(ctx, "resetPartitions", args{"instance": instance, "resource": resource, "partitions": partitions})
}
