package roster

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Check puts one attempt at a change to the rules of package operation. It reads what
// they need, and gathers the guards that keep their answer true until the change is
// stored. Each refusal is a [helix.ErrInvalid]. A Check is for one goroutine.
type Check struct {
	cluster  *core.Cluster
	session  *zkconn.Session
	topology *topology // Nil until it has been read.
	guards   []zkconn.Op
}

// NewCheck returns a check that reads through a session of the cluster's link.
func NewCheck(cluster *core.Cluster, session *zkconn.Session) *Check {
	return &Check{cluster: cluster, session: session}
}

// Guards returns the operations that must go into the change's transaction. If one fails
// it, the change is to be checked anew.
func (c *Check) Guards() []zkconn.Op { return c.guards }

func (c *Check) guard(op zkconn.Op) { c.guards = append(c.guards, op) }

// Admit checks the config of a new instance. If that may not have the operation that it
// asks for, Admit sets it to UNKNOWN, as Java's admin does.
func (c *Check) Admit(ctx context.Context, id string, config *helix.Record) error {
	twins, err := c.Twins(ctx, id, config)
	if err != nil {
		return err
	}
	if err := operation.CheckRoom(twins); err != nil {
		return fmt.Errorf("%w: %w", helix.ErrInvalid, err)
	}
	if why := operation.CheckArrival(Operation(config), twins); why != nil {
		if err := SetOperation(config, operation.Unknown, ByUser, why.Error()); err != nil {
			return err
		}
	}
	if err := c.checkNewTwins(ctx, twins); err != nil {
		return err
	}
	return c.checkUnderstood(ctx, helix.NewRecord(id), config)
}

// Change checks an edit of an instance's config. Most edits cost it no read.
func (c *Check) Change(ctx context.Context, id string, before, after *helix.Record) error {
	from, to := Operation(before), Operation(after)
	moved, err := c.moved(ctx, id, before, after)
	if err != nil {
		return err
	}
	var twins []operation.Twin
	if moved || operation.DependsOnTwins(from, to) {
		twins, err = c.Twins(ctx, id, after)
		if err != nil {
			return err
		}
	}
	if err := operation.CheckChange(from, to, twins); err != nil {
		return fmt.Errorf("%w: its operation cannot change from %s to %s: %w", helix.ErrInvalid, from, to, err)
	}
	if moved {
		if err := operation.CheckMove(asTwin(after), twins); err != nil {
			domain := after.Simple[field.Domain]
			return fmt.Errorf("%w: its %s cannot be %q: %w", helix.ErrInvalid, field.Domain, domain, err)
		}
		if err := c.checkNewTwins(ctx, twins); err != nil {
			return err
		}
	}
	return c.checkUnderstood(ctx, before, after)
}

// moved reports whether an edit takes an instance to another place.
func (c *Check) moved(ctx context.Context, id string, before, after *helix.Record) (bool, error) {
	if before.Simple[field.Domain] == after.Simple[field.Domain] {
		return false, nil
	}
	topology, err := c.readTopology(ctx)
	if err != nil {
		return false, err
	}
	return topology.placeOf(id, before) != topology.placeOf(id, after), nil
}

// checkNewTwins refuses to bring instances together under a controller that cannot bear it.
func (c *Check) checkNewTwins(ctx context.Context, twins []operation.Twin) error {
	if len(twins) == 0 {
		return nil
	}
	return c.RefuseUnderHelix13(ctx, "an instance in the same place of the topology as "+twins[0].ID)
}

// checkUnderstood refuses an edit that the controller in charge would pass over.
func (c *Check) checkUnderstood(ctx context.Context, before, after *helix.Record) error {
	if to := Operation(after); !operation.Helix13Follows(Operation(before), to) {
		return c.RefuseUnderHelix13(ctx, "the operation "+to)
	}
	if disablesAll(after) && !disablesAll(before) {
		return c.RefuseUnderHelix13(ctx, "disabling "+field.AllResources)
	}
	return nil
}

func disablesAll(config *helix.Record) bool {
	_, all := config.Maps[field.DisabledPartitions][field.AllResources]
	return all
}

// ChangeTopology checks an edit of the cluster's config, which must not make twins of
// instances that could not have become so one by one. It adds no guards.
func (c *Check) ChangeTopology(ctx context.Context, before, after *helix.Record) error {
	old, next := topologyOf(before), topologyOf(after)
	if old == next {
		return nil
	}
	configs, err := c.readAll(ctx, layout.InstanceConfigs)
	if err != nil {
		return err
	}
	holders := map[string]stored{} // The assignable instance of each new place.
	for _, config := range configs {
		if !operation.RoleOf(asTwin(config.record)).Assignable {
			continue
		}
		place := next.placeOf(config.name, config.record)
		holder, taken := holders[place]
		if taken && old.placeOf(holder.name, holder.record) != old.placeOf(config.name, config.record) {
			return fmt.Errorf("%w: %s and %s would both have the place %q in the topology",
				helix.ErrInvalid, holder.name, config.name, place)
		}
		holders[place] = config
	}
	return nil
}
