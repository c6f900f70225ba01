package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/internal/concur"
)

// askAgainEvery paces can-stop --wait, each try of which reads the whole cluster.
const askAgainEvery = time.Second

type stopAnswer struct {
	Safe      bool     `json:"safe"`
	Instances []string `json:"instances"`
	Risks     []risk   `json:"risks"`
}

type risk struct {
	Resource    string   `json:"resource"`
	Partition   string   `json:"partition"`
	Left        int      `json:"left"`
	Needed      int      `json:"needed"`
	Settling    []string `json:"settling"`
	WaitSeconds int      `json:"waitSeconds"`
}

func (a *app) canStop() *cobra.Command {
	var settle, patience time.Duration
	cmd := &cobra.Command{
		Use:   "can-stop INSTANCE...",
		Short: "Say whether instances may stop now, and what would be at risk",
		Long: `Say whether the instances may stop together: yes (exit 0), or no (exit 4) with the partitions that
would lose their last or their minimum active replicas. A replica that came up less than the settle
time ago does not count yet, because routers may not know of it.`,
		Example: `  strand can-stop a_7001
  strand can-stop a_7001 --wait 5m && restart-it && strand wait --live a_7001`,
		Args:              takes(1, many),
		ValidArgsFunction: a.completing((*admin.Admin).Instances),
		RunE: func(cmd *cobra.Command, args []string) error {
			if settle < 0 || patience < 0 {
				return usagef("--settle and --wait cannot be negative")
			}
			instances := sortedSet(splitList(strings.Join(args, ",")))
			if len(instances) == 0 {
				return usagef("no instance is named")
			}
			verdict, err := a.awaitVerdict(cmd.Context(), instances, settle, patience)
			if err != nil {
				return err
			}
			answer := stopAnswerOf(instances, verdict)
			a.print(answer, func() { a.printVerdict(answer) })
			return exitNo.when(!answer.Safe)
		},
	}
	cmd.Flags().DurationVar(&settle, "settle", admin.DefaultSettleTime, "count only replicas that have been up for this `DURATION`")
	cmd.Flags().DurationVar(&patience, "wait", 0, "keep asking for this `DURATION`, until the answer is yes")
	return cmd
}

func (a *app) awaitVerdict(ctx context.Context, instances []string, settle, patience time.Duration) (verdict admin.Verdict, err error) {
	defer a.errOut.Progress("")
	for deadline := time.Now().Add(patience); ; {
		err = a.administer(ctx, func(ctx context.Context, adm *admin.Admin) error {
			verdict, err = adm.CanStop(ctx, settle, instances...)
			return err
		})
		if err != nil || verdict.Safe() || !time.Now().Before(deadline) {
			return verdict, err
		}
		a.errOut.Progress(fmt.Sprintf("Waiting: %s at risk; %s", count(len(verdict.Risks), "partition"), verdict.Risks[0]))
		if err := concur.Sleep(ctx, min(askAgainEvery, time.Until(deadline))); err != nil {
			return verdict, err
		}
	}
}

func stopAnswerOf(instances []string, verdict admin.Verdict) stopAnswer {
	answer := stopAnswer{Safe: verdict.Safe(), Instances: instances}
	for _, r := range verdict.Risks {
		answer.Risks = append(answer.Risks, risk{r.Resource, r.Partition, r.Left, r.Needed, r.Settling, int(math.Ceil(r.Wait.Seconds()))})
	}
	return answer
}

func (a *app) printVerdict(answer stopAnswer) {
	if answer.Safe {
		a.out.Tonef(console.Good, "Yes: %s may stop.", abridge(answer.Instances))
		return
	}
	a.out.Tonef(console.Bad, "No: stopping %s would leave %s with too few replicas.", abridge(answer.Instances), count(len(answer.Risks), "partition"))
	table := console.NewTable("RESOURCE", "PARTITION", "LEFT", "NEEDED", "TOO NEW TO COUNT")
	longest, onlyNew := 0, true
	for i, r := range answer.Risks {
		longest, onlyNew = max(longest, r.WaitSeconds), onlyNew && r.WaitSeconds > 0
		if i < mostRows {
			table.Add(console.Plain, r.Resource, r.Partition, strconv.Itoa(r.Left), strconv.Itoa(r.Needed), listOr(r.Settling, "-"))
		}
	}
	a.out.Table(table, "")
	a.printMore(len(answer.Risks))
	if onlyNew {
		a.out.Linef("Enough will count in %s. --wait waits for that, and --settle changes the time.", time.Duration(longest)*time.Second)
	}
}
