package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

const columnHelp = `A column is NAME:TYPE, NAME:TYPE[] if it has many values, or NAME:TYPE:FORMAT if it holds times.`

func (a *app) tableVerbs() *cobra.Command {
	return group("table", "List, add, change and drop Pinot tables",
		a.listing("List the typed and logical tables", "table list", "tables", allTables),
		a.addTable(),
		a.setTable(),
		a.logicalTable(),
		a.setSchema(),
		a.setBrokers(),
		a.setReplicaGroups(),
		a.dropTable(),
	)
}

func (a *app) setSchema() *cobra.Command {
	return a.verb(verb{
		use:      "schema TABLE COLUMN...",
		short:    "Set the columns of a raw, typed or logical table",
		long:     "Set the columns of a table, in place of those it has.\n" + columnHelp,
		example:  "table schema logs day:INT:1:DAYS:EPOCH service:STRING 'labels:STRING[]'",
		args:     takes(2, many),
		complete: allTables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			columns, err := parseAll(args[1:], parseColumn)
			if err != nil {
				return "", err
			}
			if err := mustBeTable(ctx, adm, args[0]); err != nil {
				return "", err
			}
			return "Set the schema of table " + args[0], adm.SetSchema(ctx, args[0], pinot.Schema{Columns: columns})
		},
	})
}

func (a *app) setBrokers() *cobra.Command {
	return a.verb(verb{
		use:      "brokers TABLE [BROKER...]",
		short:    "Set which brokers route a typed or logical table",
		example:  "table brokers logs_OFFLINE Broker_a_8099",
		args:     takes(1, many),
		complete: allTables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			table, brokers := args[0], args[1:]
			err := adm.AssignBrokers(ctx, table, brokers...)
			return fmt.Sprintf("Table %s has %s", table, count(len(brokers), "broker")), err
		},
	})
}

func (a *app) setReplicaGroups() *cobra.Command {
	return a.verb(verb{
		use:   "groups TABLE PARTITION...",
		short: "Set a typed table's replica groups",
		long: `Set a typed table's replica groups. Each argument is one partition: its groups with / between, and each
group's servers with commas between.`,
		example:  "table groups logs_OFFLINE Server_a_8098,Server_b_8098/Server_c_8098,Server_d_8098",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			partitions := make(pinot.InstancePartitions, len(args)-1)
			for i, groups := range args[1:] {
				for servers := range strings.SplitSeq(groups, "/") {
					partitions[i] = append(partitions[i], splitList(servers))
				}
			}
			return "Set the replica groups of table " + args[0], adm.SetInstancePartitions(ctx, args[0], partitions)
		},
	})
}

func (a *app) dropTable() *cobra.Command {
	return a.verb(verb{
		use:      "drop TABLE",
		short:    "Delete a typed table with its segments, or a logical table",
		example:  "table drop logs_OFFLINE",
		args:     takes(1, 1),
		complete: allTables,
		run: onOne("Dropped table %s", func(adm *admin.Admin, ctx context.Context, table string) error {
			if _, kind := pinot.SplitTable(table); kind == "" {
				return adm.DropLogicalTable(ctx, table)
			}
			return adm.DropTable(ctx, table)
		}),
	})
}

var allTables lister = func(adm *admin.Admin, ctx context.Context) ([]string, error) {
	typed, err := adm.Tables(ctx)
	if err != nil {
		return nil, err
	}
	logical, err := adm.LogicalTables(ctx)
	return sortedSet(slices.Concat(typed, logical)), err
}

// mustBeTable keeps a mistyped name from getting a schema that nothing reads.
func mustBeTable(ctx context.Context, adm *admin.Admin, name string) error {
	if err := adm.Cluster().Check(ctx); err != nil {
		return err
	}
	tables, err := allTables(adm, ctx)
	if err != nil {
		return err
	}
	raw, _ := pinot.SplitTable(name)
	for _, table := range tables {
		if other, _ := pinot.SplitTable(table); other == raw {
			return nil
		}
	}
	return fmt.Errorf("table %q: %w", name, helix.ErrNotFound)
}

// parseColumn reads only the form. Package admin checks the types and the format.
func parseColumn(text string) (pinot.Column, error) {
	name, rest, _ := strings.Cut(text, ":")
	dataType, format, _ := strings.Cut(rest, ":")
	column := pinot.Column{Name: strings.TrimSpace(name), Format: strings.TrimSpace(format)}
	column.DataType, column.MultiValue = strings.CutSuffix(strings.TrimSpace(dataType), "[]")
	if column.Name == "" || column.DataType == "" {
		return column, fmt.Errorf("column %q is not NAME:TYPE", text)
	}
	return column, nil
}

// A tableEdit is what one flag does to a table's config.
type tableEdit = func(*pinot.TableConfig)

// setting is a flag that parses its value now, and sets it in a table's config later.
func setting[T any](
	edits *[]tableEdit, kind string, parse func(string) (T, error), set func(*pinot.TableConfig, T),
) *value {
	trimmed := func(text string) (T, error) { return parse(strings.TrimSpace(text)) }
	return option(edits, kind, trimmed, func(parsed T) tableEdit {
		return func(c *pinot.TableConfig) { set(c, parsed) }
	})
}

// tableFlags adds the flags of add and set.
func tableFlags(cmd *cobra.Command, edits *[]tableEdit) {
	setTimeColumn := func(c *pinot.TableConfig, name string) { c.TimeColumn = name }
	setTenant := func(c *pinot.TableConfig, name string) { c.ServerTenant = name }
	setSelector := func(c *pinot.TableConfig, selector pinot.Selector) { c.Selector = selector }
	setReplicas := func(c *pinot.TableConfig, n int) { c.Replicas = n }
	setPruners := func(c *pinot.TableConfig, pruners []pinot.Pruner) { c.Pruners = pruners }

	flags := cmd.Flags()
	flags.Var(setting(edits, "NAME", verbatim, setTimeColumn), "time-column", "the column that bounds segments")
	flags.Var(setting(edits, "NAME", verbatim, setTenant), "tenant", "the tenant of its servers")
	flags.Var(setting(edits, "NAME", pinot.ParseSelector, setSelector), "selector",
		"how to choose among replicas: balanced, replicaGroup, strictReplicaGroup or multiStageReplicaGroup")
	flags.Var(setting(edits, "N", parseAboveZero, setReplicas), "replicas",
		"the number of replicas of each new segment")
	flags.Var(setting(edits, "A,B", parsePruners, setPruners), "pruners",
		"how to leave segments out: any of time, partition and empty")
	flags.Var(partitionings(edits), "partition-by",
		"how a column is partitioned, such as service:Murmur:8; repeatable")
}

func parseAboveZero(text string) (int, error) {
	n, err := parseCount(text)
	if err != nil || n == 0 {
		return 0, errors.New("want a whole number from 1 up")
	}
	return n, nil
}

func parsePruners(text string) ([]pinot.Pruner, error) {
	return parseAll(splitList(text), func(name string) (pinot.Pruner, error) { return pinot.Pruner(name), nil })
}

// partitionings is a flag whose values together replace a table's partitioned columns.
func partitionings(edits *[]tableEdit) *value {
	given := map[string]pinot.Partitioning{}
	return &value{kind: "COLUMN:FUNCTION:N", set: func(text string) error {
		parts := strings.Split(text, ":")
		if len(parts) != 3 {
			return errors.New("want COLUMN:FUNCTION:N")
		}
		n, err := parseAboveZero(parts[2])
		if len(given) == 0 {
			*edits = append(*edits, func(c *pinot.TableConfig) { c.Partitioning = keepOptions(given, c.Partitioning) })
		}
		given[strings.TrimSpace(parts[0])] = pinot.Partitioning{Function: strings.TrimSpace(parts[1]), Count: n}
		return err
	}}
}

// keepOptions lets a column whose function stays keep what no flag can give, such as a seed.
func keepOptions(given, stored map[string]pinot.Partitioning) map[string]pinot.Partitioning {
	merged := maps.Clone(given)
	for column, p := range given {
		if kept := stored[column]; strings.EqualFold(kept.Function, p.Function) {
			kept.Count = p.Count
			merged[column] = kept
		}
	}
	return merged
}

func applyAll(edits []tableEdit, config *pinot.TableConfig) {
	for _, edit := range edits {
		edit(config)
	}
}

func (a *app) addTable() *cobra.Command {
	var (
		edits  []tableEdit
		schema pinot.Schema
	)
	cmd := a.verb(verb{
		use:   "add TABLE",
		short: "Add a typed table with no segments",
		long: "Add a table, whose name ends in _OFFLINE or _REALTIME, with no segments. The second half of a\n" +
			"hybrid table shares the first's schema and time column, and needs only the columns that are new.\n" +
			columnHelp,
		example: "table add logs_OFFLINE --column day:INT:1:DAYS:EPOCH --column service:STRING " +
			"--time-column day --pruners time",
		args: takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			if len(schema.Columns) == 0 {
				_, err := storedSchema(ctx, adm.Cluster(), args[0])
				if errors.Is(err, helix.ErrNotFound) {
					return "", usagef("the table has no schema yet, so it needs --column")
				}
			}
			config := pinot.TableConfig{Name: args[0], Replicas: 1}
			applyAll(edits, &config)
			return "Added table " + args[0], adm.AddTable(ctx, config, schema)
		},
	})
	tableFlags(cmd, &edits)
	cmd.Flags().Var(repeated(&schema.Columns, "COLUMN", parseColumn), "column", "a column of its schema; repeatable")
	return cmd
}

func (a *app) setTable() *cobra.Command {
	var edits []tableEdit
	cmd := a.verb(verb{
		use:      "set TABLE",
		short:    "Change a typed table's config",
		example:  "table set logs_OFFLINE --selector replicaGroup",
		args:     takes(1, 1),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			if len(edits) == 0 {
				return "", usagef("no flag says what to change")
			}
			return "Updated table " + args[0], adm.UpdateTable(ctx, args[0], func(config *pinot.TableConfig) error {
				applyAll(edits, config)
				return nil
			})
		},
	})
	tableFlags(cmd, &edits)
	return cmd
}

func (a *app) logicalTable() *cobra.Command {
	var (
		given        pinot.Schema
		multiCluster []string
	)
	cmd := a.verb(verb{
		use:   "logical NAME TABLE...",
		short: "Add a logical table over typed ones, or set its members",
		long: "Add a logical table, or set its members.\n" +
			"The first member of each type lends its config to the others.\n" + columnHelp,
		example:  "table logical events clicks_OFFLINE views_OFFLINE",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			name, members := args[0], args[1:]
			store := adm.Cluster().PropertyStore()
			stored, err := helix.Get(ctx, store, pinot.LogicalTablePath(name), pinot.ParseLogicalTable)
			isNew := errors.Is(err, helix.ErrNotFound)
			if err != nil && !isNew && !errors.Is(err, helix.ErrBadRecord) {
				return "", err
			}
			logical := withMembers(stored, members, multiCluster)
			logical.Name = name
			schema := given
			if isNew && len(given.Columns) == 0 {
				schema, err = firstSchema(ctx, adm.Cluster(), members, multiCluster)
				if err != nil {
					return "", err
				}
			}
			return "Set logical table " + name, adm.SetLogicalTable(ctx, logical, schema)
		},
	})
	cmd.Flags().Var(repeated(&given.Columns, "COLUMN", parseColumn), "column",
		"a column of its schema; repeatable (default: those it has, or else the first member's)")
	cmd.Flags().Var(names(&multiCluster, "TABLE"), "multi-cluster",
		"a member that need not exist in this cluster; repeatable")
	return cmd
}

// firstSchema returns the schema of the first member that is in this cluster.
func firstSchema(ctx context.Context, cluster *helix.Cluster, members, multiCluster []string) (pinot.Schema, error) {
	for _, member := range members {
		if !slices.Contains(multiCluster, member) {
			return storedSchema(ctx, cluster, member)
		}
	}
	return pinot.Schema{}, usagef("no member is sure to be in this cluster, so it needs --column")
}

func storedSchema(ctx context.Context, cluster *helix.Cluster, table string) (pinot.Schema, error) {
	if err := cluster.Check(ctx); err != nil {
		return pinot.Schema{}, err
	}
	return helix.Get(ctx, cluster.PropertyStore(), pinot.SchemaPath(table), pinot.ParseSchema)
}

// withMembers returns a logical table with other members, and its other settings as they are.
// The first member of each type is left to become that type's reference.
func withMembers(logical pinot.LogicalTable, members, multiCluster []string) pinot.LogicalTable {
	if !slices.Equal(logical.Tables, sortedSet(members)) {
		logical.BoundaryTables = nil
	}
	gone := func(table string) bool { return !slices.Contains(members, table) }
	logical.MultiCluster = append(slices.DeleteFunc(logical.MultiCluster, gone), multiCluster...)
	logical.Tables = members
	logical.RefOffline, logical.RefRealtime = "", ""
	return logical
}
