package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// SetLogicalTable adds or replaces a logical table, with its schema. Each member must exist,
// unless it is among the table's MultiCluster. See [pinot.LogicalTable.Normalize] for what
// may be left out.
func (a *Admin) SetLogicalTable(ctx context.Context, table pinot.LogicalTable, schema pinot.Schema) error {
	return a.change(ctx, named("set logical table", table.Name), func(t *txn) error {
		if err := checkTableName(table.Name); err != nil {
			return err
		}
		table, err := table.Normalize()
		if err != nil {
			return err
		}
		for _, kind := range []pinot.TableType{pinot.Offline, pinot.Realtime} { // They would share a schema.
			if err := t.mustBeFree(property(pinot.TableConfigPath(kind.Table(table.Name)))); err != nil {
				return err
			}
		}
		if err := t.mustDifferBeyondCase(table.Name); err != nil {
			return err
		}
		if err := t.checkMembers(table); err != nil {
			return err
		}
		if err := t.setSchema(table.Name, schema); err != nil {
			return err
		}
		return t.upsert(property(pinot.LogicalTablePath(table.Name)), table.Apply)
	})
}

func (t *txn) checkMembers(table pinot.LogicalTable) error {
	for _, member := range table.Tables {
		if slices.Contains(table.MultiCluster, member) {
			continue
		}
		_, err := t.readGuarded(property(pinot.TableConfigPath(member)))
		if errors.Is(err, helix.ErrNotFound) {
			known, _ := t.children(property(pinot.TableConfigsDir)) // They are only for the hint.
			return fmt.Errorf("member %q: %w%s", member, helix.ErrNotFound, orMeant(member, known))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DropLogicalTable deletes a logical table and its schema, and leaves its members.
func (a *Admin) DropLogicalTable(ctx context.Context, name string) error {
	return a.Allowing(AnyHarm).change(ctx, named("drop logical table", name), func(t *txn) error {
		if err := t.drop(property(pinot.LogicalTablePath(name))); err != nil {
			return err
		}
		if err := t.unassignBrokers(name); err != nil {
			return err
		}
		return t.removeTrees(property(pinot.SchemaPath(name)))
	})
}

// keepMembers returns an [ErrInUse] if a logical table has one of some tables that are
// being dropped. Its queries would go on, and silently lack that table's rows.
func (t *txn) keepMembers(dropped []string) error {
	if len(dropped) == 0 {
		return nil
	}
	names, err := t.children(property(pinot.LogicalTablesDir))
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound)
	}
	for _, name := range names {
		n, err := t.readOrNew(property(pinot.LogicalTablePath(name)))
		if zkconn.Ignore(err, helix.ErrBadRecord) != nil {
			return err
		}
		if err != nil {
			continue // Nothing can route one that cannot be read.
		}
		logical, _ := pinot.ParseLogicalTable(n.record)
		for _, member := range logical.Tables {
			if slices.Contains(dropped, member) {
				return fmt.Errorf("%w: %s is a member of logical table %q: take it out of that first, or drop that",
					ErrInUse, member, name)
			}
		}
	}
	return nil
}
