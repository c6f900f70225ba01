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
	tables := (*admin.Admin).Tables
	return group("table", "List, add, change and drop Pinot tables",
		a.listing("List the typed and logical tables", "table list", "tables", allTables),
		a.addTable(), a.setTable(), a.logicalTable(),
		a.verb(verb{
			use: "schema TABLE COLUMN...", short: "Set the columns of a raw, typed or logical table", long: "Set the columns of a table, in place of those it has.\n" + columnHelp,
			example: "table schema logs day:INT:1:DAYS:EPOCH service:STRING 'labels:STRING[]'", args: takes(2, many), complete: allTables,
			ask: askOf("replace the columns of table %s"),
			run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
				columns, err := parseAll(args[1:], parseColumn)
				if err != nil {
					return "", err
				}
				return "Set the schema of table " + args[0], adm.SetSchema(ctx, args[0], pinot.Schema{Columns: columns})
			},
		}),
		a.verb(verb{
			use: "brokers TABLE [BROKER...]", short: "Set which brokers route a typed or logical table",
			example: "table brokers logs_OFFLINE Broker_a_8099", args: takes(1, many), complete: allTables,
			run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
				return fmt.Sprintf("Table %s has %s", args[0], count(len(args)-1, "broker")), adm.AssignBrokers(ctx, args[0], args[1:]...)
			},
		}),
		a.verb(verb{
			use: "groups TABLE PARTITION...", short: "Set a typed table's replica groups",
			long:    "Set a typed table's replica groups. Each argument is one partition: its groups with / between, and each\ngroup's servers with commas between.",
			example: "table groups logs_OFFLINE Server_a_8098,Server_b_8098/Server_c_8098,Server_d_8098", args: takes(2, many), complete: tables,
			run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
				partitions := make(pinot.InstancePartitions, len(args)-1)
				for i, groups := range args[1:] {
					for servers := range strings.SplitSeq(groups, "/") {
						partitions[i] = append(partitions[i], splitList(servers))
					}
				}
				return "Set the replica groups of table " + args[0], adm.SetInstancePartitions(ctx, args[0], partitions)
			},
		}),
		a.verb(verb{
			use: "drop TABLE", short: "Delete a typed table with its segments, or a logical table", example: "table drop logs_OFFLINE", args: takes(1, 1), complete: allTables,
			ask: askOf("drop table %s"),
			run: onOne("Dropped table %s", func(adm *admin.Admin, ctx context.Context, table string) error {
				if _, kind := pinot.SplitTable(table); kind == "" {
					return adm.DropLogicalTable(ctx, table)
				}
				return adm.DropTable(ctx, table)
			}),
		}))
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

func tableFlags(cmd *cobra.Command, edits *[]tableEdit) {
	flags := cmd.Flags()
	text := func(name, kind, usage string, set func(*pinot.TableConfig, string)) {
		flags.Var(option(edits, kind, verbatim, func(v string) tableEdit { return func(c *pinot.TableConfig) { set(c, v) } }), name, usage)
	}
	text("time-column", "NAME", "the column that bounds segments", func(c *pinot.TableConfig, v string) { c.TimeColumn = v })
	text("tenant", "NAME", "the tenant of its servers", func(c *pinot.TableConfig, v string) { c.ServerTenant = v })
	text("selector", "NAME", "how to choose among replicas: balanced, replicaGroup, strictReplicaGroup or multiStageReplicaGroup",
		func(c *pinot.TableConfig, v string) { c.Selector = pinot.Selector(v) })
	flags.Var(option(edits, "N", parseCount, func(n int) tableEdit { return func(c *pinot.TableConfig) { c.Replicas = n } }),
		"replicas", "the number of replicas of each new segment")
	flags.Var(repeated(edits, "A,B", func(text string) (tableEdit, error) {
		pruners, err := parseAll(splitList(text), oneOf(pinot.PruneTime, pinot.PrunePartition, pinot.PruneEmpty))
		return func(c *pinot.TableConfig) { c.Pruners = pruners }, err
	}), "pruners", "how to leave segments out: any of time, partition and empty")
	flags.Var(repeated(edits, "COLUMN:FUNCTION:N", parsePartitioning), "partition-by", "how a column is partitioned, such as service:Murmur:8")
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
		use: "add TABLE", short: "Add a typed table with no segments", long: "Add a table, whose name ends in _OFFLINE or _REALTIME, with no segments.\n" + columnHelp,
		example: "table add logs_OFFLINE --column day:INT:1:DAYS:EPOCH --column service:STRING --time-column day --pruners time", args: takes(1, 1),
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
		use: "set TABLE", short: "Change a typed table's config", example: "table set logs_OFFLINE --selector replicaGroup",
		args: takes(1, 1), complete: (*admin.Admin).Tables,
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
		use: "logical NAME TABLE...", short: "Add or replace a logical table over typed ones",
		long:    "Add or replace a logical table. The first member of each type lends its config to the others.\n" + columnHelp,
		example: "table logical events clicks_OFFLINE views_OFFLINE", args: takes(2, many), complete: (*admin.Admin).Tables,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (_ string, err error) {
			if len(schema.Columns) == 0 {
				if err = adm.Cluster().Check(ctx); err != nil {
					return "", err
				}
				if schema, err = helix.Get(ctx, adm.Cluster().PropertyStore(), pinot.SchemaPath(args[1]), pinot.ParseSchema); err != nil {
					return "", err
				}
			}
			return "Set logical table " + args[0], adm.SetLogicalTable(ctx, logicalOver(args[0], args[1:]), schema)
		},
	})
	cmd.Flags().Var(repeated(&schema.Columns, "COLUMN", parseColumn), "column", "a column of its schema; repeatable (default: the first member's)")
	return cmd
}

func logicalOver(name string, members []string) pinot.LogicalTable {
	logical := pinot.LogicalTable{Name: name, Tables: sortedSet(members)}
	for _, member := range slices.Backward(members) {
		if _, kind := pinot.SplitTable(member); kind == pinot.Realtime {
			logical.RefRealtime = member
		} else {
			logical.RefOffline, logical.BoundaryTables = member, append(logical.BoundaryTables, member)
		}
	}
	if logical.RefRealtime == "" {
		logical.BoundaryTables = nil
	}
	return logical
}
