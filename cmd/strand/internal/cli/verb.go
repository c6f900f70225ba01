package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
)

// A verb is a command that makes one change through package admin.
type verb struct {
	use, short, long, example string
	args                      cobra.PositionalArgs
	complete                  lister
	// reason, if set, gets the text of the flag --reason.
	reason *string
	run    action
}

// An action makes a verb's change. Its sentence says what it did, and is printed
// only if there is no error.
type action func(ctx context.Context, adm *admin.Admin, args []string) (done string, err error)

func (a *app) verb(v verb) *cobra.Command {
	var flags changeFlags
	cmd := &cobra.Command{
		Use:     v.use,
		Short:   v.short,
		Long:    v.long,
		Example: examples(v.example),
		Args:    v.args,
		RunE: func(cmd *cobra.Command, args []string) error {
			var done string
			change := func(ctx context.Context, adm *admin.Admin) (err error) {
				done, err = v.run(ctx, adm, args)
				return err
			}
			report := func() { a.print(map[string]string{"message": done}, func() { a.out.Linef("%s.", done) }) }
			return a.change(cmd.Context(), flags, change, report)
		},
	}
	flags.add(cmd)
	if v.complete != nil {
		cmd.ValidArgsFunction = a.completing(v.complete)
	}
	if v.reason != nil {
		cmd.Flags().StringVar(v.reason, "reason", "", "why, as `TEXT` for other operators")
	}
	return cmd
}

// administer runs f on the primary's admin for --timeout at most.
func (a *app) administer(ctx context.Context, f func(context.Context, *admin.Admin) error) error {
	return a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		return f(ctx, admin.New(cluster))
	})
}

// onOne is the run of a verb whose one argument names what to change.
func onOne(done string, change func(*admin.Admin, context.Context, string) error) action {
	return func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
		return fmt.Sprintf(done, args[0]), change(adm, ctx, args[0])
	}
}

// listing is a command that prints names, one a line.
func (a *app) listing(short, example, key string, list lister) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   short,
		Example: examples(example),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.administer(cmd.Context(), func(ctx context.Context, adm *admin.Admin) error {
				found, err := list(adm, ctx)
				if err == nil {
					a.printNames(key, found)
				}
				return err
			})
		},
	}
}

func (a *app) printNames(key string, names []string) {
	a.print(map[string][]string{key: names}, func() {
		for _, name := range names {
			a.out.Linef("%s", name)
		}
	})
}

// group is a command that only holds verbs. Its example is the first of each.
func group(name, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	var firsts []string
	for _, verb := range verbs {
		first, _, _ := strings.Cut(verb.Example, "\n")
		firsts = append(firsts, first)
	}
	cmd.Example = strings.Join(firsts, "\n")
	cmd.AddCommand(verbs...)
	return cmd
}

func examples(lines string) string {
	return "  strand " + strings.ReplaceAll(lines, "\n", "\n  strand ")
}
