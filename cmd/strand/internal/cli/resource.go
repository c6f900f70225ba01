package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

func (a *app) resourceVerbs() *cobra.Command {
	resources := (*admin.Admin).Resources
	return group("resource", "List, add, change, rebalance and drop resources",
		a.listing("List the resources", "resource list", "resources", resources),
		a.showResource(),
		a.addResource(),
		a.setResource(),
		a.rebalance(),
		a.verb(verb{
			use:      "disable NAME",
			short:    "Hold all of a resource's replicas in their initial state",
			example:  "resource disable orders",
			args:     takes(1, 1),
			complete: resources,
			run:      onOne("Disabled resource %s", (*admin.Admin).DisableResource),
		}),
		a.verb(verb{
			use:      "enable NAME",
			short:    "Undo disable",
			example:  "resource enable orders",
			args:     takes(1, 1),
			complete: resources,
			run:      onOne("Enabled resource %s", (*admin.Admin).EnableResource),
		}),
		a.verb(verb{
			use:      "drop NAME",
			short:    "Delete a resource, and with it all its replicas",
			example:  "resource drop orders",
			args:     takes(1, 1),
			complete: resources,
			run:      onOne("Dropped resource %s", (*admin.Admin).DropResource),
		}))
}

func (a *app) showResource() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a resource's ideal state and weights",
		Example:           examples("resource show orders"),
		Args:              takes(1, 1),
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.administer(cmd.Context(), func(ctx context.Context, adm *admin.Admin) error {
				return a.printResource(ctx, adm, args[0])
			})
		},
	}
}

// printResource leaves the weights out of its JSON, which is the ideal state as Helix stores it.
func (a *app) printResource(ctx context.Context, adm *admin.Admin, name string) error {
	if err := adm.Cluster().Check(ctx); err != nil {
		return err
	}
	ideal, err := adm.IdealState(ctx, name)
	if err != nil {
		return err
	}
	weights, err := readWeights(ctx, adm, name)
	if errors.Is(err, helix.ErrBadRecord) || zkconn.Forbidden(err) {
		weights, err = map[string]string{field.OtherPartitions: "unknown: " + err.Error()}, nil
	}
	if err != nil {
		return err
	}
	record := ideal.Record()
	a.print(record, func() {
		table := fieldTable(record)
		addWeights(table, weights)
		a.out.Table(table, "No fields.")
	})
	return nil
}

func (a *app) addResource() *cobra.Command {
	var (
		opts   []admin.ResourceOption
		placed placedOn
		model  string
		mode   = helix.FullAuto
	)
	cmd := a.verb(verb{
		use:   "add NAME",
		short: "Add a resource",
		long: `Add a resource. In FULL_AUTO mode the controller places its replicas; in SEMI_AUTO preference lists do,
which are spread over the present instances unless --prefer gives them; in CUSTOMIZED --place does.`,
		example: "resource add orders --partitions 6 --replicas 2\n" +
			"resource add locks --model LeaderStandby --mode SEMI_AUTO --prefer locks_0=a_7001,b_7001",
		args: takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			if err := placed.check(ctx, adm); err != nil {
				return "", err
			}
			err := adm.AddResource(ctx, args[0], model, mode, opts...)
			return fmt.Sprintf("Added resource %s (%s, %s)", args[0], model, mode), err
		},
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		given := cmd.Flags().Changed
		placedByHand := mode == helix.Customized || given("prefer")
		sized := given("partitions") && given("replicas")
		if !placedByHand && !sized { // Helix would take the resource, and silently place nothing.
			return usagef("a %s resource needs --partitions and --replicas", mode)
		}
		return nil
	}
	cmd.Flags().StringVar(&model, "model", "MasterSlave", "the state model's `NAME`; 'strand model list' shows them")
	_ = cmd.RegisterFlagCompletionFunc("model", a.completing((*admin.Admin).StateModels))
	choice(cmd, &mode, "mode", "who places replicas", helix.FullAuto, helix.SemiAuto, helix.Customized)
	resourceFlags(cmd, &opts, &placed)
	return cmd
}

func (a *app) setResource() *cobra.Command {
	var (
		opts    []admin.ResourceOption
		placed  placedOn
		dropped []string
		mode    helix.Mode
	)
	cmd := a.verb(verb{
		use:      "set NAME",
		short:    "Change a resource",
		example:  "resource set orders --replicas 3 --min-active 2",
		args:     takes(1, 1),
		complete: (*admin.Admin).Resources,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			opts := slices.Clone(opts)
			if mode != "" { // It comes first, so that --prefer and --place are for the new mode.
				opts = slices.Insert(opts, 0, admin.WithMode(mode))
			}
			if len(dropped) > 0 {
				opts = append(opts, admin.WithoutPartitions(dropped...))
			}
			if len(opts) == 0 {
				return "", usagef("no flag says what to change")
			}
			if err := placed.check(ctx, adm); err != nil {
				return "", err
			}
			return "Updated resource " + args[0], adm.UpdateResource(ctx, args[0], opts...)
		},
	})
	resourceFlags(cmd, &opts, &placed)
	choice(cmd, &mode, "mode", "who is to place replicas, starting from where they are",
		helix.FullAuto, helix.SemiAuto, helix.Customized)
	cmd.Flags().Var(names(&dropped, "PARTITION"), "drop-partition", "a partition to drop, with its data; repeatable")
	cmd.MarkFlagsMutuallyExclusive("partitions", "drop-partition")
	return cmd
}

// resourceFlags adds the flags of add and set, each of which is one option.
func resourceFlags(cmd *cobra.Command, opts *[]admin.ResourceOption, placed *placedOn) {
	withField := func(p pair) admin.ResourceOption { return admin.WithResourceField(p.name, p.value) }
	// Each such option replaces the list, so it repeats what the earlier flags gave.
	var required []capability.Capability
	parseRequired := func(text string) (admin.ResourceOption, error) {
		needs, err := parseAll(splitList(text), capability.Parse)
		required = append(required, needs...)
		return admin.WithRequiredCapabilities(required...), err
	}

	flags := cmd.Flags()
	flags.Var(option(opts, "N", parseCount, admin.WithPartitions), "partitions",
		"the number of partitions, which can only grow")
	flags.Var(option(opts, "N", parseCount, admin.WithReplicas), "replicas",
		"the number of replicas of each partition")
	flags.Var(option(opts, "N", parseCount, admin.WithMinActiveReplicas), "min-active",
		"how many of those must stay up, which can-stop guards")
	flags.Var(option(opts, "TAG", verbatim, admin.WithGroupTag), "group-tag",
		"use only the instances with this tag")
	flags.Var(option(opts, "DURATION", parseSpan, admin.WithRebalanceDelay), "delay",
		"how long a lost instance keeps its place; without --min-active, it sets that to a majority")
	flags.Var(option(opts, "BOOL", parseBool, admin.WithWarmUp), "warm-up",
		"warm a replica up before promoting it: true or false")
	flags.Lookup("warm-up").NoOptDefVal = "true"
	flags.Var(option(opts, "KIND", parseStorage, admin.WithStorage), "storage",
		"where the data is kept: local, rebuildable, or declared to go by each participant")
	flags.Var(option(opts, "NAME=VALUE", parsePair, withField), "field",
		"a simple field of the ideal state to set, or with no value to remove; repeatable")
	flags.Var(option(opts, "PARTITION=A,B", parsePair, placed.prefer), "prefer",
		"a SEMI_AUTO partition's instances, best first; repeatable")
	flags.Var(repeated(opts, "PARTITION=A:STATE,B:STATE", placed.place), "place",
		"a CUSTOMIZED partition's replicas; repeatable")
	flags.Var(repeated(opts, "[PARTITION:]KEY=N", parseWeight), "weight",
		"the capacity that a replica uses, as DISK=10,CPU=1 or db_3,db_4:DISK=400; with no keys, none; repeatable")
	flags.Var(repeated(opts, "NAME=REVISION", parseRequired), "require",
		`give new replicas only to instances with this capability; repeatable; "" for none`)
}

func parseStorage(text string) (admin.Storage, error) {
	const declared = "DECLARED"
	storage, err := oneOf(admin.LocalStorage, admin.RebuildableStorage, declared)(text)
	if storage == declared {
		return admin.DeclaredStorage, nil
	}
	return storage, err
}

func (a *app) rebalance() *cobra.Command {
	var replicas int
	cmd := a.verb(verb{
		use:   "rebalance NAME",
		short: "Spread a SEMI_AUTO resource over the present instances",
		long: `Spread a SEMI_AUTO resource evenly over the assignable instances, moving as little as that allows.
Strand's controller drops a replica that leaves its list once the new one serves, and Java's at once.
FULL_AUTO resources rebalance by themselves.`,
		example:  "resource rebalance orders --replicas 3",
		args:     takes(1, 1),
		complete: (*admin.Admin).Resources,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			return "Rebalanced resource " + args[0], adm.Rebalance(ctx, args[0], replicas)
		},
	})
	cmd.Flags().Var(one(&replicas, "N", parseCount), "replicas",
		"the number of replicas of each partition (default: unchanged)")
	return cmd
}
