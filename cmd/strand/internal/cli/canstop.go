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
	var settle, wait time.Duration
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
			if settle < 0 || wait < 0 {
				return usagef("--settle and --wait cannot be negative")
			}
			instances := sortedSet(splitList(strings.Join(args, ",")))
			if len(instances) == 0 {
				return usagef("no instance is named")
			}
			verdict, err := a.awaitVerdict(cmd.Context(), instances, settle, wait)
			if err != nil {
				return err
			}
			answer := stopAnswerOf(instances, verdict)
			a.print(answer, func() { a.printVerdict(answer) })
			return exitNo.when(!answer.Safe)
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&settle, "settle", admin.DefaultSettleTime,
		"count only replicas that have been up for this `DURATION`")
	flags.DurationVar(&wait, "wait", 0, "keep asking for this `DURATION`, until the answer is yes")
	return cmd
}

// awaitVerdict asks until the answer is yes or the wait is over, and returns the last answer.
func (a *app) awaitVerdict(ctx context.Context, instances []string, settle, wait time.Duration) (admin.Verdict, error) {
	defer a.errOut.Progress("")
	deadline := time.Now().Add(wait)
	for {
		var verdict admin.Verdict
		err := a.administer(ctx, func(ctx context.Context, adm *admin.Admin) (err error) {
			verdict, err = adm.CanStop(ctx, settle, instances...)
			return err
		})
		left := time.Until(deadline)
		if err != nil || verdict.Safe() || left <= 0 {
			return verdict, err
		}
		atRisk := count(len(verdict.Risks), "partition")
		a.errOut.Progress(fmt.Sprintf("Waiting: %s at risk; %s", atRisk, verdict.Risks[0]))
		if err := concur.Sleep(ctx, min(askAgainEvery, left)); err != nil {
			return verdict, err
		}
	}
}

func stopAnswerOf(instances []string, verdict admin.Verdict) stopAnswer {
	answer := stopAnswer{Safe: verdict.Safe(), Instances: instances}
	for _, r := range verdict.Risks {
		answer.Risks = append(answer.Risks, risk{
			Resource:    r.Resource,
			Partition:   r.Partition,
			Left:        r.Left,
			Needed:      r.Needed,
			Settling:    r.Settling,
			WaitSeconds: int(math.Ceil(r.Wait.Seconds())),
		})
	}
	return answer
}

func (a *app) printVerdict(answer stopAnswer) {
	instances := abridge(answer.Instances)
	if answer.Safe {
		a.out.Tonef(console.Good, "Yes: %s may stop.", instances)
		return
	}
	atRisk := count(len(answer.Risks), "partition")
	a.out.Tonef(console.Bad, "No: stopping %s would leave %s with too few replicas.", instances, atRisk)
	table := console.NewTable("RESOURCE", "PARTITION", "LEFT", "NEEDED", "TOO NEW TO COUNT")
	for _, r := range firstRows(answer.Risks) {
		table.Add(console.Plain,
			r.Resource, r.Partition, strconv.Itoa(r.Left), strconv.Itoa(r.Needed), listOr(r.Settling, "-"))
	}
	a.out.Table(table, "")
	a.printMore(len(answer.Risks))
	if wait, enough := waitThatEnds(answer.Risks); enough {
		a.out.Linef("Enough will count in %s. --wait waits for that, and --settle changes the time.", wait)
	}
}

// waitThatEnds returns when all the risks will have passed, or false if time alone
// does not end one of them.
func waitThatEnds(risks []risk) (time.Duration, bool) {
	longest := 0
	for _, r := range risks {
		if r.WaitSeconds <= 0 {
			return 0, false
		}
		longest = max(longest, r.WaitSeconds)
	}
	return time.Duration(longest) * time.Second, true
}
