package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/spectator"
)

var severityTones = map[diagnose.Severity]console.Tone{
	diagnose.Warning:  console.Warning,
	diagnose.Critical: console.Bad,
}

func (a *app) status() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is wrong with a cluster, the worst first",
		Long: `Show a cluster's leader and its problems, the worst first: partitions not served, replicas in ERROR,
stuck messages, instances down, resources not converged and capability blockers. Then list its
instances, their use of each capacity key if there are any, and its resources.`,
		Example: examples("status\nstatus --check --json"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := a.examine(cmd.Context())
			if err != nil {
				return err
			}
			a.print(report, func() { a.printReport(report) })
			return exitNo.when(check && report.Health >= diagnose.Warning)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 4 if there is a warning or a critical problem")
	return cmd
}

func (a *app) examine(ctx context.Context) (report *diagnose.Report, err error) {
	err = a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		snap, err := spectator.New(cluster).Read(ctx, diagnose.Topic())
		if err != nil {
			return err
		}
		report = diagnose.Cluster(snap, time.Now())
		report.AddQuotas(diagnose.FullQuotas(ctx, cluster))
		return nil
	})
	return report, err
}

func (a *app) printReport(r *diagnose.Report) {
	tone := cmp.Or(severityTones[r.Health], console.Good)
	instances := count(len(r.Instances), "instance")
	resources := count(len(r.Resources), "resource")
	a.out.Tonef(tone, "Cluster %s: %s. Leader: %s. %d of %s live, %s.",
		r.Cluster, r.Health, cmp.Or(r.Leader, "none"), r.Live(), instances, resources)
	if len(r.Problems) > 0 {
		a.out.Blank()
	}
	for _, p := range r.Problems {
		a.out.Tonef(severityTones[p.Severity], "%-9s %s", p.Severity, p.Summary)
		for _, example := range p.Examples {
			a.out.Linef("%11s %s", "", example)
		}
		if p.More() > 0 {
			a.out.Linef("%11s and %d more", "", p.More())
		}
		if advice := adviceOn(p); advice != "" {
			a.out.Linef("%11s try: strand %s", "", advice)
		}
	}
	a.out.Blank()
	a.out.Table(instanceTable(r.Instances), "No instances. 'strand participant' runs one.")
	a.out.Blank()
	if slices.ContainsFunc(r.Instances, func(i diagnose.Instance) bool { return len(i.Use) > 0 }) {
		a.out.Table(useTable(r.Instances), "")
		a.out.Blank()
	}
	a.out.Table(resourceTable(r.Resources), "No resources. 'strand resource add' adds one.")
}

// adviceOn returns the command that mends a problem or says more of it, or "".
func adviceOn(p diagnose.Problem) string {
	switch p.Kind {
	case diagnose.NoLeader:
		return "controller"
	case diagnose.Paused:
		return "cluster resume"
	case diagnose.ErrorReplicas:
		return "reset " + shellWord(p.Resource)
	case diagnose.GateBlocked, diagnose.GateHeld:
		return "capabilities " + shellWord(p.Capability)
	}
	return ""
}

func instanceTable(instances []diagnose.Instance) *console.Table {
	table := console.NewTable("INSTANCE", "STATE", "VERSION", "REPLICAS", "ERRORS", "MESSAGES", "TAGS")
	for _, i := range instances {
		table.Add(toneIf(!i.Live || i.Errors > 0, console.Warning), i.ID, i.Standing(), cmp.Or(i.Version, "-"),
			strconv.Itoa(i.Replicas), strconv.Itoa(i.Errors), strconv.Itoa(i.Messages), listOr(i.Tags, "-"))
	}
	return table
}

func useTable(instances []diagnose.Instance) *console.Table {
	table := console.NewTable("INSTANCE", "KEY", "USED", "CAPACITY", "USE")
	for _, i := range instances {
		for _, use := range i.Use {
			capacity, shown := "-", use.Standing
			if use.Capacity != nil {
				capacity = strconv.FormatInt(*use.Capacity, 10)
				shown = console.Bar(use.Percent, 100) + " " + use.Standing
			}
			table.Add(severityTones[use.Health], i.ID, use.Key, strconv.FormatInt(use.Used, 10), capacity, shown)
		}
	}
	return table
}

func resourceTable(resources []diagnose.Resource) *console.Table {
	table := console.NewTable("RESOURCE", "MODEL", "MODE", "PARTITIONS", "CONVERGED", "REPLICAS")
	for _, r := range resources {
		var states []string
		for _, state := range sortedKeys(r.States) {
			states = append(states, fmt.Sprintf("%d %s", r.States[state], state))
		}
		table.Add(severityTones[r.Health],
			r.Name, r.Model, string(r.Mode), strconv.Itoa(r.Partitions), yesNo(r.Converged), listOr(states, "-"))
	}
	return table
}
