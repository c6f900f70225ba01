package cli

import (
	"context"
	"errors"
	"fmt"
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

func parseColumn(text string) (pinot.Column, error) {
	name, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	dataType, format, _ := strings.Cut(rest, ":")
	column := pinot.Column{Name: name, Format: format}
	column.DataType, column.MultiValue = strings.CutSuffix(strings.ToUpper(dataType), "[]")
	if column.Name == "" || column.DataType == "" {
		return column, fmt.Errorf("column %q is not NAME:TYPE", text)
	}
	if format == "" {
		return column, nil
	}
	_, err := pinot.ParseTimeFormat(format)
	if size, _, found := strings.Cut(format, ":EPOCH"); found {
		column.Granularity = size
	}
	return column, err
}

// A tableEdit is what one flag does to a table's config.
type tableEdit = func(*pinot.TableConfig)

// setting is a flag that parses its value now, and sets it in a table's config later.
func setting[T any](
	edits *[]tableEdit, kind string, parse func(string) (T, error), set func(*pinot.TableConfig, T),
) *value {
	return option(edits, kind, parse, func(parsed T) tableEdit {
		return func(c *pinot.TableConfig) { set(c, parsed) }
	})
}

// tableFlags adds the flags of add and set.
func tableFlags(cmd *cobra.Command, edits *[]tableEdit) {
	setTimeColumn := func(c *pinot.TableConfig, name string) { c.TimeColumn = name }
	setTenant := func(c *pinot.TableConfig, name string) { c.ServerTenant = name }
	setSelector := func(c *pinot.TableConfig, name string) { c.Selector = pinot.Selector(name) }
	setReplicas := func(c *pinot.TableConfig, n int) { c.Replicas = n }
	setPruners := func(c *pinot.TableConfig, pruners []pinot.Pruner) { c.Pruners = pruners }

	flags := cmd.Flags()
	flags.Var(setting(edits, "NAME", verbatim, setTimeColumn), "time-column", "the column that bounds segments")
	flags.Var(setting(edits, "NAME", verbatim, setTenant), "tenant", "the tenant of its servers")
	flags.Var(setting(edits, "NAME", verbatim, setSelector), "selector",
		"how to choose among replicas: balanced, replicaGroup, strictReplicaGroup or multiStageReplicaGroup")
	flags.Var(setting(edits, "N", parseCount, setReplicas), "replicas", "the number of replicas of each new segment")
	flags.Var(setting(edits, "A,B", parsePruners, setPruners), "pruners",
		"how to leave segments out: any of time, partition and empty")
	flags.Var(repeated(edits, "COLUMN:FUNCTION:N", parsePartitioning), "partition-by",
		"how a column is partitioned, such as service:Murmur:8")
}

func parsePruners(text string) ([]pinot.Pruner, error) {
	return parseAll(splitList(text), oneOf(pinot.PruneTime, pinot.PrunePartition, pinot.PruneEmpty))
}

func parsePartitioning(text string) (tableEdit, error) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 {
		return nil, errors.New("want COLUMN:FUNCTION:N")
	}
	n, err := parseCount(parts[2])
	return func(c *pinot.TableConfig) {
		c.Partitioning = map[string]pinot.Partitioning{parts[0]: {Function: parts[1], Count: n}}
	}, err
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
		long:  "Add a table, whose name ends in _OFFLINE or _REALTIME, with no segments.\n" + columnHelp,
		example: "table add logs_OFFLINE --column day:INT:1:DAYS:EPOCH --column service:STRING " +
			"--time-column day --pruners time",
		args: takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			config := pinot.TableConfig{Name: args[0], Replicas: 1}
			applyAll(edits, &config)
			return "Added table " + args[0], adm.AddTable(ctx, config, schema)
		},
	})
	tableFlags(cmd, &edits)
	cmd.Flags().Var(repeated(&schema.Columns, "COLUMN", parseColumn), "column", "a column of its schema; repeatable")
	_ = cmd.MarkFlagRequired("column")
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
	var schema pinot.Schema
	cmd := a.verb(verb{
		use:   "logical NAME TABLE...",
		short: "Add or replace a logical table over typed ones",
		long: "Add or replace a logical table. The first member of each type lends its config to the others.\n" +
			columnHelp,
		example:  "table logical events clicks_OFFLINE views_OFFLINE",
		args:     takes(2, many),
		complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			name, members := args[0], args[1:]
			if len(schema.Columns) == 0 {
				first, err := storedSchema(ctx, adm.Cluster(), members[0])
				if err != nil {
					return "", err
				}
				schema = first
			}
			return "Set logical table " + name, adm.SetLogicalTable(ctx, logicalOver(name, members), schema)
		},
	})
	cmd.Flags().Var(repeated(&schema.Columns, "COLUMN", parseColumn), "column",
		"a column of its schema; repeatable (default: the first member's)")
	return cmd
}

func storedSchema(ctx context.Context, cluster *helix.Cluster, table string) (pinot.Schema, error) {
	if err := cluster.Check(ctx); err != nil {
		return pinot.Schema{}, err
	}
	return helix.Get(ctx, cluster.PropertyStore(), pinot.SchemaPath(table), pinot.ParseSchema)
}

// logicalOver makes the first member of each type that type's reference, by going
// through them backward. Only a table with both types has a time boundary.
func logicalOver(name string, members []string) pinot.LogicalTable {
	logical := pinot.LogicalTable{Name: name, Tables: sortedSet(members)}
	for _, member := range slices.Backward(members) {
		if _, kind := pinot.SplitTable(member); kind == pinot.Realtime {
			logical.RefRealtime = member
		} else {
			logical.RefOffline = member
			logical.BoundaryTables = append(logical.BoundaryTables, member)
		}
	}
	if logical.RefRealtime == "" {
		logical.BoundaryTables = nil
	}
	return logical
}
