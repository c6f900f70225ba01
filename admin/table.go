package admin

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

func property(path helix.Path) helix.Path { return layout.PropertyStore + "/" + path }

// Tables returns the sorted typed names of the cluster's Pinot tables.
func (a *Admin) Tables(ctx context.Context) ([]string, error) {
	return a.listProperties(ctx, "tables", pinot.TableConfigsDir)
}

// LogicalTables returns the sorted names of the cluster's logical tables.
func (a *Admin) LogicalTables(ctx context.Context) ([]string, error) {
	return a.listProperties(ctx, "logical tables", pinot.LogicalTablesDir)
}

func (a *Admin) listProperties(ctx context.Context, what string, dir helix.Path) ([]string, error) {
	names, err := a.list(ctx, what, property(dir))
	return names, zkconn.Ignore(err, helix.ErrNotFound)
}

// AddTable adds a Pinot table with no segments: its state model, schema, config
// and ideal state. The schema's name is ignored. It replaces that of the table's
// other half, unless it has no columns. A name that is taken is a
// [helix.ErrExists].
//
// Like all methods for Pinot's records it sends no refresh message. Strand's
// routers watch the records; Pinot's own brokers see changes only with the
// table's next ideal state.
func (a *Admin) AddTable(ctx context.Context, config pinot.TableConfig, schema pinot.Schema) error {
	config.Replicas = max(config.Replicas, 1)
	return a.change(ctx, named("add table", config.Name), func(t *txn) error {
		if err := checkTableName(config.Name); err != nil {
			return err
		}
		path := property(pinot.TableConfigPath(config.Name))
		if err := t.mustBeFree(path); err != nil {
			return err
		}
		ideal := newIdealState(config.Name, pinot.SegmentModel().Name(), helix.Customized)
		if err := t.mustBeFree(ideal.head.path); err != nil {
			return err
		}
		if err := t.ensureModel(pinot.SegmentModel()); err != nil {
			return err
		}
		if err := t.setSchema(config.Name, schema); err != nil {
			return err
		}
		if err := t.edit(missing(path), config.Apply); err != nil {
			return err
		}
		if err := t.makeDir(property(pinot.SegmentsDir(config.Name))); err != nil {
			return err
		}
		ideal.merged.Simple[field.Replicas] = strconv.Itoa(config.Replicas)
		return t.writeWhole(ideal)
	})
}

func checkTableName(name string) error {
	stored, err := pinot.StoredName(name)
	if err == nil && stored != name {
		return fmt.Errorf("%w: a table of the default database is stored without its prefix, as %q",
			helix.ErrInvalid, stored)
	}
	return err
}

// ensureModel stores a model unless the cluster has its own under that name.
func (t *txn) ensureModel(model *helix.StateModel) error {
	path := layout.StateModels.Child(model.Name())
	found, err := t.exists(path)
	if found || err != nil {
		return err
	}
	return t.write(missing(path), model.Record())
}

func (t *txn) setSchema(table string, schema pinot.Schema) error {
	schema.Name, _ = pinot.SplitTable(table)
	n, err := t.readOrNew(property(pinot.SchemaPath(table)))
	if err != nil {
		return err
	}
	if !n.missing && len(schema.Columns) == 0 {
		return nil
	}
	return t.edit(n, schema.Apply)
}

// SetSchema sets the schema of a raw, typed or logical table. One with no columns
// replaces none.
func (a *Admin) SetSchema(ctx context.Context, table string, schema pinot.Schema) error {
	return a.change(ctx, named("set schema of", table), func(t *txn) error { return t.setSchema(table, schema) })
}

// UpdateTable edits a typed table's config. Change may run several times, and
// cannot rename the table.
func (a *Admin) UpdateTable(ctx context.Context, table string, change func(*pinot.TableConfig) error) error {
	return a.change(ctx, named("update table", table), func(t *txn) error {
		return t.update(property(pinot.TableConfigPath(table)), func(r *helix.Record) error {
			config, err := pinot.ParseTableConfig(r)
			if err != nil {
				return err
			}
			if err := change(&config); err != nil {
				return err
			}
			config.Name = table
			return config.Apply(r)
		})
	})
}

// DropTable deletes a typed table, or what an earlier drop left of it, and its
// schema unless its other half remains. It takes several transactions, and
// removes the ideal state first. The controller then drops its replicas, live ones too.
func (a *Admin) DropTable(ctx context.Context, table string) error {
	return a.failed(ctx, named("drop table", table), a.Allowing(AnyHarm).dropTable(ctx, table))
}

// dropTable deletes the config last, since that is what shows a later call that
// something is left to drop.
func (a *Admin) dropTable(ctx context.Context, table string) error {
	if _, kind := pinot.SplitTable(table); kind == "" {
		return fmt.Errorf("%w: the name ends in neither _OFFLINE nor _REALTIME", helix.ErrInvalid)
	}
	if err := a.transact(ctx, func(t *txn) error { return t.dropTableResource(table) }); err != nil {
		return err
	}
	if err := a.deleteTree(ctx, property(pinot.SegmentsDir(table))); err != nil {
		return err
	}
	return a.transact(ctx, func(t *txn) error { return t.removeTableRecords(table) })
}

// dropTableResource returns a [helix.ErrNotFound] only if the table has no config either.
func (t *txn) dropTableResource(table string) error {
	if err := t.unassignBrokers(table); err != nil {
		return err
	}
	err := t.dropResource(table)
	if errors.Is(err, helix.ErrNotFound) {
		_, err = t.children(property(pinot.TableConfigPath(table)))
	}
	return err
}

func (t *txn) removeTableRecords(table string) error {
	paths := []helix.Path{
		property(pinot.LineagePath(table)),
		property(pinot.InstancePartitionsPath(table)),
		property(pinot.TableConfigPath(table)),
	}
	hybrid, err := t.exists(property(pinot.TableConfigPath(otherHalf(table))))
	if err != nil {
		return err
	}
	if !hybrid {
		paths = append(paths, property(pinot.SchemaPath(table)))
	}
	return t.removeTrees(paths...)
}

// otherHalf returns the typed table that would make a hybrid one with table.
func otherHalf(table string) string {
	raw, kind := pinot.SplitTable(table)
	if kind == pinot.Offline {
		return pinot.Realtime.Table(raw)
	}
	return pinot.Offline.Table(raw)
}

// SetLogicalTable adds or replaces a logical table, with its schema.
func (a *Admin) SetLogicalTable(ctx context.Context, table pinot.LogicalTable, schema pinot.Schema) error {
	return a.change(ctx, named("set logical table", table.Name), func(t *txn) error {
		if err := checkTableName(table.Name); err != nil {
			return err
		}
		for _, kind := range []pinot.TableType{pinot.Offline, pinot.Realtime} { // They would share a schema.
			if err := t.mustBeFree(property(pinot.TableConfigPath(kind.Table(table.Name)))); err != nil {
				return err
			}
		}
		if err := t.setSchema(table.Name, schema); err != nil {
			return err
		}
		return t.upsert(property(pinot.LogicalTablePath(table.Name)), table.Apply)
	})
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

// SetInstancePartitions sets the replica groups that route a typed table.
func (a *Admin) SetInstancePartitions(ctx context.Context, table string, partitions pinot.InstancePartitions) error {
	return a.change(ctx, named("set instance partitions of", table), func(t *txn) error {
		if _, err := t.readTable(table); err != nil {
			return err
		}
		return t.upsert(property(pinot.InstancePartitionsPath(table)), partitions.Apply)
	})
}

// AssignBrokers sets which brokers route a typed or logical table, as
// participants of [pinot.BrokerResource]. A broker that only spectates needs none.
func (a *Admin) AssignBrokers(ctx context.Context, table string, brokers ...string) error {
	operation := named("assign brokers to", table)
	// The model is stored first and apart, since changing a resource reads it back.
	ensureModel := func(t *txn) error { return t.ensureModel(pinot.BrokerModel()) }
	if err := a.change(ctx, operation, ensureModel); err != nil {
		return err
	}
	return a.change(ctx, operation, func(t *txn) error {
		stored, err := t.readIdealState(pinot.BrokerResource)
		if errors.Is(err, helix.ErrNotFound) {
			stored = newIdealState(pinot.BrokerResource, pinot.BrokerModel().Name(), helix.Customized)
		} else if err != nil {
			return err
		}
		return t.changeResource(stored, []ResourceOption{WithPlacement(table, allIn(helix.Online, brokers))})
	})
}

func (t *txn) unassignBrokers(table string) error {
	stored, err := t.readIdealState(pinot.BrokerResource)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound)
	}
	return t.changeResource(stored, []ResourceOption{WithoutPartitions(table)})
}

// readTable also guards the transaction against the table's being dropped.
func (t *txn) readTable(table string) (pinot.TableConfig, error) {
	n, err := t.read(property(pinot.TableConfigPath(table)))
	if err != nil {
		return pinot.TableConfig{}, err
	}
	t.guardUnchanged(n)
	return pinot.ParseTableConfig(n.record)
}

func allIn(state string, instances []string) map[string]string {
	states := make(map[string]string, len(instances))
	for _, instance := range instances {
		states[instance] = state
	}
	return states
}
