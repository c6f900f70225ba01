package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
)

// A recovered is a partition that waits for its holders no longer.
type recovered struct {
	Resource  string   `json:"resource"`
	Partition string   `json:"partition"`
	GivenUp   []string `json:"givenUp"`
	// From is the instance whose copy it goes on from, or "" if it starts empty.
	From string `json:"from"`
}

func (a *app) recover() *cobra.Command {
	var (
		accepted bool
		flags    changeFlags
	)
	cmd := &cobra.Command{
		Use:   "recover RESOURCE [PARTITION...] --accept-data-loss",
		Short: "Stop waiting for lost holders of a partition's data",
		Long: `Stop waiting for the instances that hold the current copies of some partitions, or of all of a
resource's. Each goes on from the best copy that a live, enabled instance has, or else from nothing. What only
the holders had is lost for good, even if they return. "strand status" shows whom each partition waits for.`,
		Example: examples(`recover orders orders_3 --accept-data-loss
recover orders --accept-data-loss --yes`),
		Args:              takes(1, many),
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !accepted && !flags.dryRun {
				return usagef("recovering loses whatever only the lost holders had, so pass --accept-data-loss")
			}
			var givenUp []admin.Awaiting
			change := func(ctx context.Context, adm *admin.Admin) (err error) {
				givenUp, err = adm.AcceptDataLoss(ctx, args[0], args[1:]...)
				return err
			}
			return a.change(cmd.Context(), flags, change, func() { a.printRecovered(givenUp) })
		},
	}
	cmd.Flags().BoolVar(&accepted, "accept-data-loss", false, "say that the loss is meant (required)")
	flags.add(cmd)
	return cmd
}

func (a *app) printRecovered(givenUp []admin.Awaiting) {
	all := []recovered{}
	for _, p := range givenUp {
		all = append(all, recovered{Resource: p.Resource, Partition: p.Partition, GivenUp: p.Holders, From: p.Fallback})
	}
	a.print(map[string][]recovered{"recovered": all}, func() {
		for _, p := range all {
			from := "nothing"
			if p.From != "" {
				from = "the stale copy on " + p.From
			}
			a.out.Linef("%s of %s no longer waits for %s, and goes on from %s.",
				p.Partition, p.Resource, abridge(p.GivenUp), from)
		}
		if len(all) == 0 {
			a.out.Linef("No such partition is waiting for a holder, so nothing was changed.")
		}
	})
}
