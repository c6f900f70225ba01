package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
)

type replica struct {
	Resource  string `json:"resource,omitempty"`
	Partition string `json:"partition,omitempty"`
	Instance  string `json:"instance,omitempty"`
}

func (a *app) reset() *cobra.Command {
	var (
		instance string
		all      bool
		flags    changeFlags
	)
	cmd := &cobra.Command{
		Use:   "reset [RESOURCE [PARTITION...]]",
		Short: "Bring replicas in ERROR back",
		Long: `Send replicas in ERROR back to their initial state, from which the controller brings them up again.
"strand status" shows which are in ERROR.`,
		Example:           examples("reset orders\nreset orders orders_0 --instance a_7001\nreset --all"),
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && instance == "" && !all {
				return usagef("name a resource or an --instance, or pass --all")
			}
			var resource string // Empty stands for every resource.
			var partitions []string
			if len(args) > 0 {
				resource, partitions = args[0], args[1:]
			}
			var sent []admin.Replica
			change := func(ctx context.Context, adm *admin.Admin) (err error) {
				sent, err = adm.Reset(ctx, resource, instance, partitions...)
				return err
			}
			return a.change(cmd.Context(), flags, change, func() { a.printReset(sent) })
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&instance, "instance", "", "reset only on the instance with this `ID`")
	cmd.Flags().BoolVar(&all, "all", false, "reset every replica of the cluster that is in ERROR")
	_ = cmd.RegisterFlagCompletionFunc("instance", a.completing((*admin.Admin).Instances))
	return cmd
}

func (a *app) printReset(sent []admin.Replica) {
	var replicas []replica
	for _, r := range sent {
		replicas = append(replicas, replica(r))
	}
	a.print(map[string][]replica{"reset": replicas}, func() {
		for _, r := range replicas {
			a.out.Linef("Reset %s of %s on %s.", r.Partition, r.Resource, r.Instance)
		}
		if len(replicas) == 0 {
			a.out.Linef("No replica in ERROR is waiting for a reset.")
		}
	})
}
