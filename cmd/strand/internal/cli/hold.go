package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/spectator"
)

type hold struct {
	Cluster  string    `json:"cluster"`
	Name     string    `json:"name"`
	Revision int       `json:"revision"`
	Reason   string    `json:"reason"`
	Since    time.Time `json:"since,omitzero"`
}

func holdOf(cluster string, h capability.Hold) hold {
	return hold{Cluster: cluster, Name: h.Name, Revision: h.Revision, Reason: h.Reason, Since: h.Since.UTC()}
}

func (a *app) holdVerbs() *cobra.Command {
	return group("hold", "Cap a capability, to turn a feature off before a rollback",
		&cobra.Command{
			Use:     "list",
			Short:   "List the holds",
			Example: examples("hold list"),
			Args:    takes(0, 0),
			RunE:    func(cmd *cobra.Command, _ []string) error { return a.administer(cmd.Context(), a.listHolds) },
		},
		a.setHold(),
		a.verb(verb{
			use:      "release NAME",
			short:    "End a hold",
			example:  "hold release FAST_SCAN",
			args:     takes(1, 1),
			complete: heldNames,
			run:      releaseHold,
		}),
	)
}

func (a *app) setHold() *cobra.Command {
	var reason string
	return a.verb(verb{
		use:   "set NAME=REVISION",
		short: "Cap a capability at a revision, which may be 0",
		long: `Cap a capability at a revision, which may be 0, whatever the instances advertise. To roll a build back
safely: set a hold, let the work already sent end, and then roll back.`,
		example: "hold set FAST_SCAN=0 --reason 'rolling 2.0 back'",
		args:    takes(1, 1),
		reason:  &reason,
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			limit, pairErr := parsePair(args[0])
			revision, countErr := parseCount(limit.value)
			if pairErr != nil || countErr != nil {
				return "", usagef("%q is not NAME=REVISION", args[0])
			}
			if _, err := parseCapabilityName(limit.name); err != nil {
				return "", usageError{err}
			}
			if err := adm.SetHold(ctx, limit.name, revision, reason); err != nil {
				return "", err
			}
			a.warnUnlessAdvertised(ctx, adm.Cluster(), limit.name)
			return fmt.Sprintf("Holding %s at revision %d", limit.name, revision), nil
		},
	})
}

// warnUnlessAdvertised keeps a mistyped hold from passing for a closed gate before a rollback.
// It is no error, since a hold may be set ahead of the build that brings the capability.
func (a *app) warnUnlessAdvertised(ctx context.Context, cluster *helix.Cluster, name string) {
	snap, err := spectator.New(cluster).Read(ctx, capability.Topic())
	if err != nil {
		a.warnf("cannot tell whether any instance advertises %s: %v", name, err)
		return
	}
	reading := capability.Read(snap)
	var advertised []string
	for _, kind := range instanceTypes {
		advertised = append(advertised, reading.Names(kind)...)
	}
	if !slices.Contains(advertised, name) {
		a.warnf("no instance advertises %s; those advertised are: %s", name, listOr(sortedSet(advertised), "none"))
	}
}

var heldNames lister = func(adm *admin.Admin, ctx context.Context) (held []string, err error) {
	holds, err := adm.Holds(ctx)
	for _, h := range holds {
		held = append(held, h.Name)
	}
	return held, err
}

// releaseHold is safe to repeat, but does not let a mistyped name pass for a release.
func releaseHold(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
	holds, err := adm.Holds(ctx)
	if err == nil && !slices.ContainsFunc(holds, func(h capability.Hold) bool { return h.Name == args[0] }) {
		return "There is no hold on " + args[0], nil
	}
	return "Released the hold on " + args[0], adm.ReleaseHold(ctx, args[0])
}

func (a *app) listHolds(ctx context.Context, adm *admin.Admin) error {
	stored, err := adm.Holds(ctx)
	if err != nil {
		return err
	}
	var holds []hold
	table := console.NewTable("CAPABILITY", "REVISION", "SINCE", "REASON")
	for _, h := range stored {
		holds = append(holds, holdOf(a.cluster, h))
		table.Add(console.Plain, h.Name, strconv.Itoa(h.Revision), h.Since.UTC().Format(time.RFC3339), h.Reason)
	}
	a.print(map[string][]hold{"holds": holds}, func() { a.out.Table(table, "No holds.") })
	return nil
}
