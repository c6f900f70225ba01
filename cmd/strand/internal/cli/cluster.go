package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

func (a *app) clusterVerbs() *cobra.Command {
	return group("cluster", "List, create, configure, pause and drop clusters",
		a.listClusters(),
		a.createCluster(),
		a.showCluster(),
		a.setCluster(),
		a.pauseCluster(),
		a.resumeCluster(),
		group("maintenance", "Keep FULL_AUTO replicas where they are, while they still fail over",
			a.beginMaintenance(),
			a.endMaintenance(),
		),
		a.dropCluster(),
	)
}

func (a *app) showCluster() *cobra.Command {
	return &cobra.Command{
		Use:     "show",
		Short:   "Show the cluster's config",
		Example: examples("cluster show"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.showRecord(cmd.Context(), func(ctx context.Context, adm *admin.Admin) (*helix.Record, error) {
				return adm.ClusterConfig(ctx)
			})
		},
	}
}

func (a *app) setCluster() *cobra.Command {
	return a.verb(verb{
		use:   "set NAME=VALUE...",
		short: "Set fields of the cluster's config; an empty value removes one",
		long: `Set fields of the cluster's config; an empty value removes one. A setting's name may be in any
letter case, and its value is checked and stored as Java reads it. Write a time as 10m, a list as A,B, a map
as KEY=A,KEY=B, and a throttle as SCOPE=LIMIT or SCOPE:KIND=LIMIT. A list or a map is replaced whole.
A name that is nearly a setting's is refused; for a field of your own, put "custom:" before it.`,
		example: "cluster set allowParticipantAutoJoin=true DELAY_REBALANCE_TIME=10m\n" +
			"cluster set STATE_TRANSITION_THROTTLE_CONFIGS=instance=4,cluster:load_balance=20",
		args: takes(1, many),
		run:  setClusterFields,
	})
}

func (a *app) pauseCluster() *cobra.Command {
	var reason string
	return a.verb(verb{
		use:     "pause",
		short:   "Stop the controller from acting, so that nothing fails over",
		example: "cluster pause --reason 'restoring a backup'",
		args:    takes(0, 0),
		reason:  &reason,
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			return "Paused cluster " + a.cluster, adm.Pause(ctx, reason)
		},
	})
}

func (a *app) resumeCluster() *cobra.Command {
	return a.verb(verb{
		use:     "resume",
		short:   "End a pause",
		example: "cluster resume",
		args:    takes(0, 0),
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			return "Resumed cluster " + a.cluster, adm.Resume(ctx)
		},
	})
}

func (a *app) beginMaintenance() *cobra.Command {
	var reason string
	return a.verb(verb{
		use:     "on",
		short:   "Begin maintenance",
		example: "cluster maintenance on --reason 'kernel upgrade'",
		args:    takes(0, 0),
		reason:  &reason,
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			return "Cluster " + a.cluster + " is in maintenance", adm.EnterMaintenance(ctx, reason)
		},
	})
}

func (a *app) endMaintenance() *cobra.Command {
	return a.verb(verb{
		use:     "off",
		short:   "End maintenance",
		example: "cluster maintenance off",
		args:    takes(0, 0),
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			return "Cluster " + a.cluster + " is out of maintenance", adm.ExitMaintenance(ctx)
		},
	})
}

func (a *app) dropCluster() *cobra.Command {
	return a.naming(a.verb(verb{
		use:     "drop [NAME]",
		short:   "Delete a cluster that has no live instance or controller",
		example: "cluster drop east",
		args:    takes(0, 1),
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			return "Dropped cluster " + a.cluster, adm.DropCluster(ctx)
		},
	}))
}

// naming lets a command's argument stand for --cluster.
func (a *app) naming(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = a.completeClusters
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if cmd.Flags().Changed("cluster") && a.cluster != args[0] {
			return usagef("two clusters are named: %s and %s", args[0], a.cluster)
		}
		a.cluster = args[0]
		return nil
	}
	return cmd
}

func (a *app) listClusters() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the clusters at --zk",
		Example: examples("cluster list"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
			defer cancel()
			found, err := a.clusterNames(ctx)
			if err == nil {
				a.printNames("clusters", found)
			}
			return err
		},
	}
}

func (a *app) createCluster() *cobra.Command {
	var (
		autoJoin bool
		fields   []pair
	)
	cmd := a.naming(a.verb(verb{
		use:     "create [NAME]",
		short:   "Create a cluster with Helix's built-in state models",
		example: "cluster create east --auto-join",
		args:    takes(0, 1),
		run: func(ctx context.Context, adm *admin.Admin, _ []string) (string, error) {
			var opts []admin.ClusterOption
			if autoJoin {
				opts = append(opts, admin.WithAutoJoin())
			}
			for _, field := range fields {
				opts = append(opts, admin.WithClusterField(field.name, field.value))
			}
			return "Created cluster " + a.cluster, adm.CreateCluster(ctx, opts...)
		},
	}))
	cmd.Flags().BoolVar(&autoJoin, "auto-join", false, "let participants join without 'strand instance add'")
	cmd.Flags().Var(repeated(&fields, "NAME=VALUE", parsePair), "field",
		"a field of the cluster's config, as for 'cluster set'; repeatable")
	return cmd
}

func setClusterFields(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
	fields, err := parseAll(args, parsePair)
	if err != nil {
		return "", err
	}
	err = adm.UpdateClusterConfig(ctx, func(config *helix.Record) error {
		for _, field := range fields {
			if err := rules.SetField(rules.ClusterConfig, config, field.name, field.value); err != nil {
				return err
			}
		}
		return nil
	})
	return "Updated cluster " + adm.Cluster().Name(), err
}

// showRecord prints a record as its fields, or with --json as Helix stores it.
func (a *app) showRecord(ctx context.Context, get func(context.Context, *admin.Admin) (*helix.Record, error)) error {
	return a.administer(ctx, func(ctx context.Context, adm *admin.Admin) error {
		if err := adm.Cluster().Check(ctx); err != nil {
			return err
		}
		record, err := get(ctx, adm)
		if err == nil {
			a.print(record, func() { a.out.Table(fieldTable(record), "No fields.") })
		}
		return err
	})
}

func fieldTable(r *helix.Record) *console.Table {
	table := console.NewTable("FIELD", "VALUE")
	for _, name := range sortedKeys(r.Simple) {
		table.Add(console.Plain, name, r.Simple[name])
	}
	for _, name := range sortedKeys(r.Lists) {
		table.Add(console.Plain, name, "["+strings.Join(r.Lists[name], ", ")+"]")
	}
	for _, name := range sortedKeys(r.Maps) {
		var entries []string
		for _, key := range sortedKeys(r.Maps[name]) {
			entries = append(entries, key+"="+r.Maps[name][key])
		}
		table.Add(console.Plain, name, "{"+strings.Join(entries, ", ")+"}")
	}
	return table
}
