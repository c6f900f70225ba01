package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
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
// and ideal state. The schema's name is ignored. A name that is taken is a
// [helix.ErrExists], in any letter case unless the cluster's queries tell cases apart.
//
// The halves of a hybrid table share a schema and a time column. The second half may
// leave both out. Its columns are added to the first's, and may not contradict them.
//
// Like all methods for Pinot's records, it stores names as Pinot spells them, and returns
// a [helix.ErrInvalid] for what Pinot would refuse. Where a Pinot controller belongs
// to the cluster, the error is an [ErrPinotOwned].
func (a *Admin) AddTable(ctx context.Context, config pinot.TableConfig, schema pinot.Schema) error {
	config.Replicas = cmp.Or(config.Replicas, 1)
	return a.change(ctx, named("add table", config.Name), func(t *txn) error { return t.addTable(config, schema) })
}

func (t *txn) addTable(config pinot.TableConfig, schema pinot.Schema) error {
	if err := cmp.Or(mustBeTyped(config.Name), checkTableName(config.Name)); err != nil {
		return err
	}
	raw, _ := pinot.SplitTable(config.Name)
	path := property(pinot.TableConfigPath(config.Name))
	ideal := newIdealState(config.Name, pinot.SegmentModel().Name(), helix.Customized)
	logical := property(pinot.LogicalTablePath(raw)) // They would share a schema.
	for _, needed := range []helix.Path{path, ideal.head.path, logical} {
		if err := t.mustBeFree(needed); err != nil {
			return err
		}
	}
	if err := t.mustDifferBeyondCase(raw); err != nil {
		return err
	}
	if err := t.ensureModel(pinot.SegmentModel()); err != nil {
		return err
	}
	other, err := t.readTable(otherHalf(config.Name))
	switch {
	case errors.Is(err, helix.ErrNotFound):
		err = t.setSchema(raw, withTimestampAsTime(schema, config.TimeColumn))
	case err == nil:
		config.TimeColumn = cmp.Or(config.TimeColumn, other.TimeColumn)
		err = t.joinHalf(other, config.TimeColumn, schema)
	}
	if err != nil {
		return err
	}
	if err := t.writeTable(missing(path), pinot.TableConfig{}, config); err != nil {
		return err
	}
	if err := t.makeDir(property(pinot.SegmentsDir(config.Name))); err != nil {
		return err
	}
	ideal.merged.Simple[field.Replicas] = strconv.Itoa(config.Replicas)
	return t.writeWhole(ideal)
}

// joinHalf readies a table for a second half, which comes with a time column and a schema.
func (t *txn) joinHalf(first pinot.TableConfig, timeColumn string, schema pinot.Schema) error {
	if first.TimeColumn != "" && first.TimeColumn != timeColumn {
		return fmt.Errorf("%w: the halves of a table share a time column, and that of %s is %q",
			helix.ErrInvalid, first.Name, first.TimeColumn)
	}
	if err := t.extendSchema(first.Name, withTimestampAsTime(schema, timeColumn)); err != nil {
		return err
	}
	return t.setTimeColumn(first.Name, timeColumn)
}

func checkTableName(name string) error {
	stored, err := pinot.StoredName(name)
	switch {
	case err != nil:
		return err
	case stored != name:
		return fmt.Errorf("%w: a table of the default database is stored without its prefix, as %q",
			helix.ErrInvalid, stored)
	case strings.ContainsFunc(name, unicode.IsSpace):
		return fmt.Errorf("%w: a table's name cannot hold a space", helix.ErrInvalid)
	}
	if raw, _ := pinot.SplitTable(name); strings.Contains(raw, "__") {
		return fmt.Errorf("%w: a table's name cannot hold __, which parts the fields of a segment's name",
			helix.ErrInvalid)
	}
	return nil
}

// mustDifferBeyondCase returns a [helix.ErrExists] for a new raw name that a query could not tell
// from that of a typed or logical table.
func (t *txn) mustDifferBeyondCase(raw string) error {
	config, err := t.readOrBlank(t.admin.configPath())
	if err != nil || !config.Bool(field.CaseInsensitive, true) {
		return err
	}
	var taken []string
	for _, dir := range []helix.Path{pinot.TableConfigsDir, pinot.LogicalTablesDir} {
		tables, err := t.children(property(dir))
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return err
		}
		for _, table := range tables {
			name, _ := pinot.SplitTable(table)
			taken = append(taken, name)
		}
	}
	twin := slices.IndexFunc(taken, func(name string) bool { return strings.EqualFold(name, raw) })
	if twin < 0 || slices.Contains(taken, raw) {
		return nil
	}
	return fmt.Errorf("table %q: %w, and %q differs from it only in letter case, which queries ignore",
		taken[twin], helix.ErrExists, raw)
}

func mustBeTyped(table string) error {
	if _, kind := pinot.SplitTable(table); kind == "" {
		return fmt.Errorf("%w: the name ends in neither _OFFLINE nor _REALTIME", helix.ErrInvalid)
	}
	return nil
}

// writeTable checks what a config changes of the stored one, and stages it.
func (t *txn) writeTable(n node, stored, config pinot.TableConfig) error {
	config, err := config.Normalize(stored)
	if err != nil {
		return err
	}
	if err := t.checkTableColumns(stored, config); err != nil {
		return err
	}
	return t.edit(n, config.Apply)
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

// UpdateTable edits a typed table's config. Change may run several times, and
// cannot rename the table. A new time column is also set in the table's other half.
func (a *Admin) UpdateTable(ctx context.Context, table string, change func(*pinot.TableConfig) error) error {
	return a.change(ctx, named("update table", table), func(t *txn) error {
		before, after, err := t.editTable(table, change)
		if err != nil {
			return err
		}
		if err := t.checkSelector(before, after); err != nil {
			return err
		}
		if after.TimeColumn != before.TimeColumn {
			err := t.setTimeColumn(otherHalf(table), after.TimeColumn)
			if zkconn.Ignore(err, helix.ErrNotFound) != nil {
				return err
			}
		}
		if after.Replicas == before.Replicas || after.Replicas == 0 {
			return nil
		}
		ideal, err := t.readIdealState(table)
		if err != nil {
			return err
		}
		ideal.merged.Simple[field.Replicas] = strconv.Itoa(after.Replicas)
		return t.writeWhole(ideal)
	})
}

// checkSelector refuses a change to the selector that routes by replica groups, while the table has
// none. Every route would fail. A new table may have that selector, since its groups can only follow.
func (t *txn) checkSelector(before, after pinot.TableConfig) error {
	const byGroups = pinot.MultiStageReplicaGroup
	if before.Selector == byGroups || !strings.EqualFold(strings.TrimSpace(string(after.Selector)), string(byGroups)) {
		return nil
	}
	hasGroups, err := t.exists(property(pinot.InstancePartitionsPath(after.Name)))
	if hasGroups || err != nil {
		return err
	}
	return fmt.Errorf("%w: selector %s routes by replica groups, and the table has none: set those first",
		helix.ErrInvalid, byGroups)
}

func (t *txn) editTable(
	table string, change func(*pinot.TableConfig) error,
) (before, after pinot.TableConfig, err error) {
	if err := mustBeTyped(table); err != nil {
		return before, after, err
	}
	n, err := t.read(property(pinot.TableConfigPath(table)))
	if err != nil {
		return before, after, err
	}
	before, err = pinot.ParseTableConfig(n.record)
	if err != nil {
		return before, after, err
	}
	after = before
	after.Pruners = slices.Clone(before.Pruners)
	after.Partitioning = maps.Clone(before.Partitioning)
	if err := change(&after); err != nil {
		return before, after, t.plan.Abort(err)
	}
	after.Name = table
	return before, after, t.writeTable(n, before, after)
}

func (t *txn) setTimeColumn(table, column string) error {
	_, _, err := t.editTable(table, func(c *pinot.TableConfig) error {
		c.TimeColumn = column
		return nil
	})
	return err
}

// DropTable deletes a typed table, or what an earlier drop left of it, and its
// schema unless its other half remains. It takes several transactions, and
// removes the ideal state first. The controller then drops its replicas, live ones too.
// A member of a logical table is an [ErrInUse].
func (a *Admin) DropTable(ctx context.Context, table string) error {
	return a.failed(ctx, named("drop table", table), a.Allowing(AnyHarm).dropTable(ctx, table))
}

// dropTable deletes the config last, since that is what shows a later call that
// something is left to drop.
func (a *Admin) dropTable(ctx context.Context, table string) error {
	if err := mustBeTyped(table); err != nil {
		return err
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
	config := property(pinot.TableConfigPath(table))
	err := t.dropResource(table)
	if errors.Is(err, helix.ErrNotFound) {
		_, err = t.children(config)
	}
	if err != nil {
		return err
	}
	// The config goes in a later transaction, when it would be too late to refuse.
	return t.guardPinot([]Change{{Path: config, Before: missing(config).record}})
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

// SetInstancePartitions sets the replica groups that route a typed table, and that its
// new segments go to. A partition names a server once, and each of its groups has one.
func (a *Admin) SetInstancePartitions(ctx context.Context, table string, partitions pinot.InstancePartitions) error {
	return a.change(ctx, named("set instance partitions of", table), func(t *txn) error {
		if _, err := t.readTable(table); err != nil {
			return err
		}
		var all []string
		for i, groups := range partitions {
			servers := slices.Concat(groups...)
			isEmpty := func(group []string) bool { return len(group) == 0 }
			if len(groups) == 0 || slices.ContainsFunc(groups, isEmpty) {
				return fmt.Errorf("%w: partition %d has a replica group with no server", helix.ErrInvalid, i)
			}
			if len(distinct(servers)) < len(servers) {
				return fmt.Errorf("%w: partition %d names a server twice", helix.ErrInvalid, i)
			}
			all = append(all, servers...)
		}
		if err := t.checkGroupMembers(table, all); err != nil {
			return err
		}
		return t.upsert(property(pinot.InstancePartitionsPath(table)), partitions.Apply)
	})
}

// AssignBrokers sets which brokers route a typed or logical table, as
// participants of [pinot.BrokerResource]. A broker that only spectates needs none.
// To name no broker is to ask for an [Outage], and needs no further consent.
func (a *Admin) AssignBrokers(ctx context.Context, table string, brokers ...string) error {
	if len(brokers) == 0 {
		a = a.Allowing(Outage | Unforeseen)
	}
	return a.change(ctx, named("assign brokers to", table), func(t *txn) error {
		definition := pinot.TableConfigPath(table)
		if _, kind := pinot.SplitTable(table); kind == "" {
			definition = pinot.LogicalTablePath(table)
		}
		if _, err := t.readGuarded(property(definition)); err != nil {
			return err
		}
		if err := mustBeOfType(capability.Broker, brokers); err != nil {
			return err
		}
		if err := t.ensureModel(pinot.BrokerModel()); err != nil {
			return err
		}
		stored, err := t.readIdealState(pinot.BrokerResource)
		if errors.Is(err, helix.ErrNotFound) {
			stored = newIdealState(pinot.BrokerResource, pinot.BrokerModel().Name(), helix.Customized)
		} else if err != nil {
			return err
		}
		return t.changeResource(stored, []ResourceOption{WithPlacement(table, allIn(helix.Online, brokers))})
	})
}

// mustBeOfType refuses an id that Pinot takes for another kind of instance.
func mustBeOfType(kind capability.Type, ids []string) error {
	for _, id := range ids {
		if is := capability.PinotType(id); is != kind {
			return fmt.Errorf("%w: by the start of its id, %q is a %s and not a %s", helix.ErrInvalid, id, is, kind)
		}
	}
	return nil
}

// checkGroupMembers holds the servers of replica groups to the rule for those of an ideal state.
func (t *txn) checkGroupMembers(table string, servers []string) error {
	known, err := t.children(layout.InstanceConfigs)
	if err != nil {
		return err
	}
	config, err := t.readOrBlank(t.admin.configPath())
	if err != nil {
		return err
	}
	return cmp.Or(
		settingsIn(config).CheckPlaced(rules.IdealState, table, allIn("replica groups", servers), known),
		mustBeOfType(capability.Server, servers),
	)
}

// orMeant ends an error about an unknown name with the nearest known one, if any is near.
func orMeant(typed string, known []string) string {
	if nearest, found := spelling.Nearest(typed, known); found {
		return fmt.Sprintf("; did you mean %s?", nearest)
	}
	return ""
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
	if err := mustBeTyped(table); err != nil {
		return pinot.TableConfig{}, err
	}
	r, err := t.readGuarded(property(pinot.TableConfigPath(table)))
	if err != nil {
		return pinot.TableConfig{}, err
	}
	return pinot.ParseTableConfig(r)
}

// readGuarded reads a record, and commits the writes only while it stays the same.
func (t *txn) readGuarded(path helix.Path) (*helix.Record, error) {
	n, err := t.read(path)
	if err != nil {
		return nil, err
	}
	t.guardUnchanged(n)
	return n.record, nil
}

func allIn(state string, instances []string) map[string]string {
	states := make(map[string]string, len(instances))
	for _, instance := range instances {
		states[instance] = state
	}
	return states
}
