package roster

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// A Check puts one attempt at a change to the rules of package operation. It reads what
// they need, and gathers the guards that keep their answer true until the change is
// stored. Each refusal is a [helix.ErrInvalid]. A Check is for one goroutine.
type Check struct {
	cluster  *core.Cluster
	reader   Reader
	topology *operation.Topology // Nil until it has been read.
	// The answer holds while the records in relied are unchanged, and fences can be raised.
	relied []version
	fences []zktxn.Write
}

// A Reader is a session of the cluster's link, or a [zktxn.Plan] of one.
type Reader interface {
	Sync(ctx context.Context, path string) error
	Get(ctx context.Context, path string) ([]byte, zkconn.Stat, error)
	GetMany(ctx context.Context, paths []string) []zkconn.Read
	Stat(ctx context.Context, path string) (zkconn.Stat, error)
	Children(ctx context.Context, path string) ([]string, zkconn.Stat, error)
}

// A version is a node as it was read.
type version struct {
	path string
	stat zkconn.Stat
}

// NewCheck returns a check that has read nothing yet.
func NewCheck(cluster *core.Cluster, reader Reader) *Check {
	return &Check{cluster: cluster, reader: reader}
}

// Guards returns the operations that must go into the change's transaction. If one fails
// it, the change is to be checked anew.
func (c *Check) Guards() []zkconn.Op {
	var guards []zkconn.Op
	for _, node := range c.relied {
		guards = append(guards, zkconn.CheckOp(node.path, node.stat.Version))
	}
	for _, fence := range c.fences {
		guards = append(guards, fence.Op())
	}
	return guards
}

// Guard adds to a plan what [Check.Guards] returns. A plan can take those of many checks.
func (c *Check) Guard(plan *zktxn.Plan) {
	for _, node := range c.relied {
		plan.GuardUnchanged(node.path, node.stat)
	}
	for _, fence := range c.fences {
		plan.Add(fence)
	}
}

func (c *Check) relyOn(path helix.Path, read zkconn.Stat) {
	c.relied = append(c.relied, version{path: c.abs(path), stat: read})
}

// Admit checks the config of a new instance, and completes its DOMAIN. If it may not have
// the operation that it asks for, Admit sets that to UNKNOWN, as Java's admin does.
func (c *Check) Admit(ctx context.Context, id string, config *helix.Record) error {
	if err := c.CompleteDomain(ctx, id, config); err != nil {
		return err
	}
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
	if err := c.checkLocated(ctx, config); err != nil {
		return err
	}
	return c.checkUnderstood(ctx, helix.NewRecord(id), config)
}

// Change checks an edit of an instance's config. Most edits cost it no read. It completes
// the DOMAIN in after if that is new or comes into use, which may leave nothing to write.
func (c *Check) Change(ctx context.Context, id string, before, after *helix.Record) error {
	entersTree := operation.EntersTree(Operation(before), Operation(after)) ||
		operation.EntersTree(listedOperation(before), listedOperation(after))
	if entersTree || relocated(before, after) {
		if err := c.CompleteDomain(ctx, id, after); err != nil {
			return err
		}
		if err := c.checkLocated(ctx, after); err != nil {
			return err
		}
	}
	if err := c.checkAmongTwins(ctx, id, before, after); err != nil {
		return err
	}
	return c.checkUnderstood(ctx, before, after)
}

// checkAmongTwins checks a change of operation or of place.
func (c *Check) checkAmongTwins(ctx context.Context, id string, before, after *helix.Record) error {
	from, to := Operation(before), Operation(after)
	// A tool of Helix 1.3 ends an operation only in its own field. For later versions the
	// instance returns to work when the list is brought into line with that.
	listedFrom := listedOperation(before)
	returns := operation.BecomesAssignable(listedFrom, listedOperation(after))
	moved, err := c.moved(ctx, id, before, after)
	if err != nil {
		return err
	}
	var twins []operation.Twin
	if moved || returns || operation.DependsOnTwins(from, to) {
		twins, err = c.Twins(ctx, id, after)
		if err != nil {
			return err
		}
	}
	why := operation.CheckChange(from, to, twins)
	if why == nil && returns {
		from = listedFrom
		why = operation.CheckWayIsFree(from, twins)
	}
	if why != nil {
		return fmt.Errorf("%w: its operation cannot change from %s to %s: %w", helix.ErrInvalid, from, to, why)
	}
	if !moved {
		return nil
	}
	if err := c.checkNewTwins(ctx, twins); err != nil {
		return err
	}
	if err := operation.CheckMove(asTwin(after), twins); err != nil {
		domain := after.Simple[field.Domain]
		return fmt.Errorf("%w: its %s cannot be %q: %w", helix.ErrInvalid, field.Domain, domain, err)
	}
	return nil
}

// moved reports whether an edit takes an instance to another place.
func (c *Check) moved(ctx context.Context, id string, before, after *helix.Record) (bool, error) {
	if !relocated(before, after) {
		return false, nil
	}
	topology, err := c.readTopology(ctx)
	if err != nil {
		return false, err
	}
	return topology.Place(domainOf(before), id) != topology.Place(domainOf(after), id), nil
}

// checkNewTwins refuses to bring instances together under Helix 1.3, which has no UNKNOWN
// to keep one of them idle. It fails on two in one zone. Two in different zones it places,
// but any later version takes those for twins too, and so would fail after an upgrade.
func (c *Check) checkNewTwins(ctx context.Context, twins []operation.Twin) error {
	if len(twins) == 0 {
		return nil
	}
	version, err := c.javaInCharge(ctx)
	if err != nil || !operation.Helix13(version) {
		return err
	}
	return fmt.Errorf("%w: %s has the same place, the last level of its %s, "+
		"and the cluster's Java controller runs %s, which cannot keep a twin idle; "+
		"Helix 1.4 would fail on the pair after an upgrade, even in different zones, "+
		"so give this one a place of its own", helix.ErrInvalid, twins[0].ID, field.Domain, version)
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
