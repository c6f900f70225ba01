package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
)

func (a *app) instanceVerbs() *cobra.Command {
	instances := (*admin.Admin).Instances
	return group("instance", "List, add, tag, disable, evacuate, swap and drop instances",
		a.listing("List the instances that have a config", "instance list", "instances", instances),
		a.showing("show ID", "Show an instance's config", "instance show a_7001", instances, layout.InstanceConfigs),
		a.addInstance(),
		a.setInstance(),
		a.disableInstance(),
		a.enableInstance(),
		a.evacuateInstance(),
		a.instanceOperation(),
		a.completeSwap(),
		a.dropInstance(),
	)
}

func (a *app) addInstance() *cobra.Command {
	var e instanceEdits
	cmd := a.verb(verb{
		use:     "add ID",
		short:   "Add an instance, whose host and port come from an id such as a_7001",
		example: "instance add a_7001 --tag ssd --domain zone=a,host=h1",
		args:    takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			id := args[0]
			if err := adm.AddInstance(ctx, id, e.edits()...); err != nil {
				return "", err
			}
			done := "Added instance " + id
			config, err := instanceconfig.Get(ctx, adm.Cluster(), id) // It only adds to the message.
			if err == nil && config.Operation() == instanceconfig.Unknown {
				done += " with the operation UNKNOWN, so it gets no replicas until it is swapped in or enabled"
			}
			return done, nil
		},
	})
	e.flags(cmd)
	return cmd
}

func (a *app) setInstance() *cobra.Command {
	var e instanceEdits
	cmd := a.verb(verb{
		use:      "set ID",
		short:    "Change an instance's tags, address, domain, capacity or fields",
		example:  "instance set a_7001 --tag ssd --untag hdd",
		args:     takes(1, 1),
		complete: (*admin.Admin).Instances,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			return "Updated instance " + args[0], adm.UpdateInstance(ctx, args[0], e.edits()...)
		},
	})
	e.flags(cmd)
	cmd.Flags().Var(names(&e.untags, "TAG"), "untag", "a tag to remove; repeatable")
	cmd.MarkFlagsOneRequired("host", "port", "domain", "tag", "untag", "capacity", "field")
	return cmd
}

func (a *app) disableInstance() *cobra.Command {
	var reason string
	return a.verb(verb{
		use:      "disable ID [RESOURCE PARTITION...]",
		short:    "Hold an instance's replicas, or some of them, in their initial state",
		example:  "instance disable a_7001 --reason 'new disk'\ninstance disable a_7001 orders orders_0",
		args:     instanceOrPartitions,
		complete: (*admin.Admin).Instances,
		reason:   &reason,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			id := args[0]
			if len(args) == 1 {
				if err := adm.DisableInstance(ctx, id, reason); err != nil {
					return "", err
				}
				return unlessOverruled(ctx, adm, id, instanceconfig.Disable, "Disabled instance "+id), nil
			}
			resource, partitions := args[1], args[2:]
			err := adm.DisablePartitions(ctx, id, resource, partitions...)
			return fmt.Sprintf("Disabled %s on %s", abridge(partitions), id), err
		},
	})
}

func (a *app) enableInstance() *cobra.Command {
	return a.verb(verb{
		use:      "enable ID [RESOURCE PARTITION...]",
		short:    "Undo disable, evacuate or another operation",
		example:  "instance enable a_7001",
		args:     instanceOrPartitions,
		complete: (*admin.Admin).Instances,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			id := args[0]
			if len(args) == 1 {
				return "Enabled instance " + id, adm.EnableInstance(ctx, id)
			}
			resource, partitions := args[1], args[2:]
			err := adm.EnablePartitions(ctx, id, resource, partitions...)
			return fmt.Sprintf("Enabled %s on %s", abridge(partitions), id), err
		},
	})
}

func (a *app) evacuateInstance() *cobra.Command {
	var reason string
	return a.verb(verb{
		use:      "evacuate ID",
		short:    "Move an instance's FULL_AUTO replicas away, while it goes on serving",
		example:  "instance evacuate a_7001",
		args:     takes(1, 1),
		complete: (*admin.Admin).Instances,
		reason:   &reason,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			id := args[0]
			if err := adm.SetOperation(ctx, id, instanceconfig.Evacuate, reason); err != nil {
				return "", err
			}
			return unlessOverruled(ctx, adm, id, instanceconfig.Evacuate, "Evacuating instance "+id), nil
		},
	})
}

// unlessOverruled returns the message done if an operation that was just recorded is in
// effect. An earlier DISABLE, or another source's operation, can outweigh it.
func unlessOverruled(
	ctx context.Context,
	adm *admin.Admin,
	id string,
	op instanceconfig.Operation,
	done string,
) string {
	config, err := instanceconfig.Get(ctx, adm.Cluster(), id)
	switch {
	case err != nil:
		return fmt.Sprintf("Recorded %s for instance %s, but cannot read which operation is in effect: %v", op, id, err)
	case config.Operation() == op:
		return done
	default:
		overrule := fmt.Sprintf("strand instance operation %s %s --source ADMIN", id, op)
		return fmt.Sprintf("Recorded %s for instance %s, but %s is in effect. To overrule that, run %q",
			op, id, config.Operation(), overrule)
	}
}

func (a *app) completeSwap() *cobra.Command {
	return a.verb(verb{
		use:   "complete-swap ID",
		short: "Have a SWAP_IN instance that has caught up take its twin's place",
		long: `Have a SWAP_IN instance take the place of its twin, the instance with the same place in the topology.
ID names either. The twin becomes UNKNOWN, and can then be stopped and dropped. Until the new instance has
caught up, and while a preference list or a CUSTOMIZED map names the twin and not the new instance, this
fails with the code in_use. Pause the cluster, change those, complete the swap, and resume.`,
		example:  "instance operation b_7001 SWAP_IN\ninstance complete-swap b_7001",
		args:     takes(1, 1),
		complete: (*admin.Admin).Instances,
		run:      onOne("Completed the swap of instance %s", (*admin.Admin).CompleteSwap),
	})
}

func (a *app) dropInstance() *cobra.Command {
	return a.verb(verb{
		use:   "drop ID",
		short: "Delete an instance that is not live",
		long: `Delete an instance that is not live. A partition that waits for this instance alone then goes on
without its data, as after "strand recover".`,
		example:  "instance drop a_7001",
		args:     takes(1, 1),
		complete: (*admin.Admin).Instances,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			id := args[0]
			progress, _ := adm.Progress(ctx) // It only adds to the message.
			done := "Dropped instance " + id
			if lost := heldOnlyBy(id, progress.Awaiting); len(lost) > 0 {
				done += ", and with it the latest data of " + abridge(lost)
			}
			return done, adm.DropInstance(ctx, id)
		},
	})
}

func heldOnlyBy(instance string, waiting []admin.Awaiting) (partitions []string) {
	for _, p := range waiting {
		if slices.Equal(p.Holders, []string{instance}) {
			partitions = append(partitions, p.Partition)
		}
	}
	return partitions
}

func instanceOrPartitions(cmd *cobra.Command, args []string) error {
	if len(args) == 1 {
		return nil
	}
	return takes(3, many)(cmd, args)
}

// showing is a command that shows the named record of a directory.
func (a *app) showing(use, short, example string, complete lister, dir helix.Path) *cobra.Command {
	return &cobra.Command{
		Use:               use,
		Short:             short,
		Example:           examples(example),
		Args:              takes(1, 1),
		ValidArgsFunction: a.completing(complete),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showRecord(cmd.Context(), func(ctx context.Context, adm *admin.Admin) (*helix.Record, error) {
				return adm.Cluster().Store().Get(ctx, dir.Child(args[0]))
			})
		},
	}
}

// instanceEdits is the flags of add and set.
type instanceEdits struct {
	address      address
	domain       string
	tags, untags []string
	capacity     []instanceconfig.Edit
	fields       []pair
}

func (e *instanceEdits) flags(cmd *cobra.Command) {
	e.address.flags(cmd, "")
	flags := cmd.Flags()
	flags.StringVar(&e.domain, "domain", "", "its `PLACE` in the topology, such as zone=a,host=h1")
	flags.Var(names(&e.tags, "TAG"), "tag", "a tag to add; repeatable")
	flags.Var(list(&e.capacity, "KEY=N", parseCapacity), "capacity",
		"its capacity for one of the cluster's keys, or with no number the default; repeatable")
	flags.Var(repeated(&e.fields, "NAME=VALUE", parsePair), "field",
		"a simple field to set, or with no value to remove; repeatable")
}

func (e *instanceEdits) edits() []instanceconfig.Edit {
	edits := e.address.edits()
	if e.domain != "" {
		edits = append(edits, instanceconfig.Domain(e.domain))
	}
	if len(e.untags) > 0 {
		edits = append(edits, instanceconfig.RemoveTags(e.untags...))
	}
	if len(e.tags) > 0 {
		edits = append(edits, instanceconfig.AddTags(e.tags...))
	}
	edits = append(edits, e.capacity...)
	for _, field := range e.fields {
		edits = append(edits, func(config *helix.Record) error {
			return rules.SetField(rules.InstanceConfig, config, field.name, field.value)
		})
	}
	return edits
}

var parseOperation = oneOf(
	instanceconfig.Enable,
	instanceconfig.Disable,
	instanceconfig.Evacuate,
	instanceconfig.SwapIn,
	instanceconfig.Unknown,
)

func (a *app) instanceOperation() *cobra.Command {
	var reason string
	source := instanceconfig.ByUser
	cmd := a.verb(verb{
		use:      "operation ID OPERATION",
		short:    "Set an instance's operation: ENABLE, DISABLE, EVACUATE, SWAP_IN or UNKNOWN",
		example:  "instance operation a_7001 ENABLE --source ADMIN",
		args:     takes(2, 2),
		complete: (*admin.Admin).Instances,
		reason:   &reason,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			op, err := parseOperation(args[1])
			if err != nil {
				return "", usageError{err}
			}
			id := args[0]
			if err := adm.UpdateInstance(ctx, id, instanceconfig.SetOperation(op, source, reason)); err != nil {
				return "", err
			}
			return unlessOverruled(ctx, adm, id, op, fmt.Sprintf("Set operation %s on instance %s", op, id)), nil
		},
	})
	choice(cmd, &source, "source", "who asks, ADMIN overruling the others",
		instanceconfig.ByUser, instanceconfig.ByAutomation, instanceconfig.ByAdmin)
	return cmd
}
