package cli

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
)

// completionTimeout is as long as a person will wait after pressing Tab.
const completionTimeout = 2 * time.Second

// A lister names one kind of thing in a cluster, as [admin.Admin.Instances] does.
type lister func(*admin.Admin, context.Context) ([]string, error)

func choices(cmd *cobra.Command, flag string, words ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// completing offers names from the primary.
func (a *app) completing(list lister) cobra.CompletionFunc {
	return a.offer(func(ctx context.Context) (found []string, err error) {
		err = a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
			found, err = list(admin.New(cluster), ctx)
			return err
		})
		return found, err
	})
}

func (a *app) completeClusters(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.offer(a.clusterNames)(cmd, args, prefix)
}

func (a *app) clusterNames(ctx context.Context) ([]string, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer a.stopIfShutOut(client, cancel)()
	names, err := admin.Clusters(ctx, client)
	return names, cmp.Or(a.loginFailure(client), err)
}

func (a *app) offer(find func(context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		found, _ := find(ctx) // A shell has nowhere to show a failure.
		unprintable := func(name string) bool { return console.Escape(name) != name }
		return slices.DeleteFunc(found, unprintable), cobra.ShellCompDirectiveNoFileComp
	}
}

// takesSeveral matches the usage of a command whose later arguments are of the kind that it completes.
var takesSeveral = regexp.MustCompile(`(RESOURCE|INSTANCE|TABLE)\.\.\.`)

// whereItFits keeps a resource, say, from being offered where a partition or nothing belongs.
func whereItFits(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 && !takesSeveral.MatchString(cmd.Use) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		found, directive := complete(cmd, args, prefix)
		return slices.DeleteFunc(found, func(name string) bool { return slices.Contains(args, name) }), directive
	}
}
