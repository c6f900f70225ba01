package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/spectator"
)

// checkPause keeps a large, busy cluster from being checked on every change.
const checkPause = 50 * time.Millisecond

// A goal is what wait waits for.
type goal struct {
	resources, live []string
	needs           []capability.Capability
}

type waitAnswer struct {
	Done       bool `json:"done"`
	Converged  int  `json:"convergedPartitions"`
	Partitions int  `json:"partitions"`
	// Waiting has all that is missing; problems have the partitions' share of it.
	Waiting  []string     `json:"waiting"`
	Problems []difference `json:"problems"`
}

type difference struct {
	replica
	State  string `json:"state,omitempty"`
	Reason string `json:"reason"`
}

func (a *app) wait() *cobra.Command {
	var (
		g       goal
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "wait [RESOURCE...]",
		Short: "Wait until the cluster, or some resources, have converged",
		Long: `Wait until every replica of the named resources, or else of all, is in the state that it should be in
(exit 0). If the time runs out first, say what is not (exit 4).

A cluster also converges without the instances that are down. So after a restart, name the instance
with --live. A process that was killed stays live until its session times out, so then wait only once
the new one has joined.`,
		Example:           examples("wait orders\nwait --live a_7001 --timeout 10m\nwait --require FAST_SCAN=1"),
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, resources []string) error {
			g.resources = sortedSet(resources)
			// This command's own --timeout bounds the whole wait, and hides the common one.
			a.timeout = min(timeout, defaultTimeout)
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			answer, err := a.await(ctx, g)
			if err != nil {
				return err
			}
			a.print(answer, func() { a.printWait(answer, timeout) })
			return exitNo.when(!answer.Done)
		},
	}
	cmd.Flags().Var(positive(&timeout, 5*time.Minute), "timeout", "how long to wait")
	cmd.Flags().Var(names(&g.live, "INSTANCE"), "live", "also wait until this instance is live; repeatable")
	cmd.Flags().Var(list(&g.needs, "NAME=REVISION", capability.Parse), "require",
		"also wait until every server has this capability; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("live", a.completing((*admin.Admin).Instances))
	return cmd
}

// await returns the last answer before ctx ended, or the first that is done.
func (a *app) await(ctx context.Context, g goal) (answer waitAnswer, err error) {
	cluster, err := a.reach(ctx)
	if err != nil {
		return answer, err
	}
	listener := spectator.New(cluster).Listen(inputs.TopicWithViews(g.resources...))
	a.closeLater(listener)
	if err := listener.Start(ctx); err != nil {
		return answer, a.withAdvice(ctx, cluster, err)
	}
	if _, err := listener.Sync(ctx); err != nil {
		return answer, a.withAdvice(ctx, cluster, err)
	}
	defer a.errOut.Progress("")
	// Other resources' records may be many and large, so they are watched only once they matter.
	watchOthers := sync.OnceFunc(func() { listener.Add(admin.Topic(g.resources...)) })
	for snap := range listener.Watch(ctx) {
		answer, err = g.check(snap)
		switch {
		case errors.Is(err, helix.ErrNotReady) && !snap.Stale():
			watchOthers()
		case errors.Is(err, helix.ErrNotReady):
			a.errOut.Progress("Waiting for ZooKeeper: " + err.Error())
		case err != nil || answer.Done:
			return answer, err
		default:
			bar := console.Bar(answer.Converged, answer.Partitions)
			a.errOut.Progress(fmt.Sprintf("%s %d/%d  %s", bar, answer.Converged, answer.Partitions, answer.Waiting[0]))
		}
		_ = concur.Sleep(ctx, checkPause) // The loop ends with ctx.
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return answer, ctx.Err()
	}
	if err == nil && len(answer.Waiting) == 0 { // Time ran out before the first look.
		answer, err = g.check(listener.Snapshot())
	}
	return answer, a.withAdvice(ctx, cluster, err)
}

func (g goal) check(snap *spectator.Snapshot) (waitAnswer, error) {
	progress, err := admin.CheckConverged(snap, g.resources...)
	if err != nil {
		return waitAnswer{}, err
	}
	answer := waitAnswer{Converged: progress.Converged, Partitions: progress.Partitions}
	for _, instance := range g.live {
		if _, err := snap.LiveInstances().Get(instance); err != nil {
			what := "instance " + instance + " is not live"
			if _, err := snap.InstanceConfigs().Get(instance); errors.Is(err, helix.ErrNotFound) {
				what += ", and the cluster has no instance of that name"
			}
			answer.Waiting = append(answer.Waiting, what)
		}
	}
	if len(g.needs) > 0 {
		if err := capability.Read(snap).Check(g.needs...); err != nil {
			answer.Waiting = append(answer.Waiting, err.Error())
		}
	}
	if !progress.Done() && progress.Hindrance != "" {
		answer.Waiting = append(answer.Waiting, progress.Hindrance)
	}
	for _, p := range progress.Problems {
		d := difference{replica: replica(p.Replica), State: p.State, Reason: p.Reason}
		answer.Problems = append(answer.Problems, d)
		answer.Waiting = append(answer.Waiting, p.String())
	}
	answer.Done = len(answer.Waiting) == 0
	return answer, nil
}

func (a *app) printWait(answer waitAnswer, timeout time.Duration) {
	partitions := count(answer.Partitions, "partition")
	if answer.Done {
		a.out.Tonef(console.Good, "Converged: %s.", partitions)
		return
	}
	a.out.Tonef(console.Bad, "Gave up after %s, with %d of %s converged:", timeout, answer.Converged, partitions)
	for _, what := range firstRows(answer.Waiting) {
		a.out.Linef("  %s", what)
	}
	a.printMore(len(answer.Waiting))
	inError := func(d difference) bool { return d.State == helix.Error }
	if i := slices.IndexFunc(answer.Problems, inError); i >= 0 {
		resource := shellWord(answer.Problems[i].Resource)
		a.out.Linef("A replica stays in ERROR until it is reset. Try: strand reset %s", resource)
	}
}
