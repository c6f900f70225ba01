package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	// ask, if set, returns what to confirm first, or "" if these flags destroy nothing.
	ask func(args []string) string
	run action
}

// An action makes a verb's change. Its sentence says what it did, and is printed
// only if there is no error.
type action func(ctx context.Context, adm *admin.Admin, args []string) (done string, err error)

var errDeclined = errors.New("not confirmed, so nothing was changed")

func (a *app) verb(v verb) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     v.use,
		Short:   v.short,
		Long:    v.long,
		Example: examples(v.example),
		Args:    v.args,
		RunE: func(cmd *cobra.Command, args []string) error {
			if v.ask != nil && !yes {
				if err := a.confirm(cmd.Context(), v.ask(args)); err != nil {
					return err
				}
			}
			return a.administer(cmd.Context(), func(ctx context.Context, adm *admin.Admin) error {
				done, err := v.run(ctx, adm, args)
				if err == nil {
					a.print(map[string]string{"message": done}, func() { a.out.Linef("%s.", done) })
				}
				return err
			})
		},
	}
	if v.complete != nil {
		cmd.ValidArgsFunction = a.completing(v.complete)
	}
	if v.reason != nil {
		cmd.Flags().StringVar(v.reason, "reason", "", "why, as `TEXT` for other operators")
	}
	if v.ask != nil {
		cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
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

// askOf is the ask of such a verb.
func askOf(question string) func([]string) string {
	return func(args []string) string { return fmt.Sprintf(question, args[0]) }
}

func (a *app) confirm(ctx context.Context, question string) error {
	if _, err := a.primary(); err != nil { // Wrong flags are reported before anything is asked.
		return err
	}
	if question == "" {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return usagef("there is no terminal to ask on, so pass --yes to %s", question)
	}
	a.errOut.Promptf("In cluster %s at %s, %s? [y/N] ", a.cluster, a.zk, question)
	line, err := fromStdin(ctx, func(r io.Reader) ([]byte, error) { return bufio.NewReader(r).ReadBytes('\n') })
	if err != nil {
		a.errOut.Blank()
	}
	if answer := strings.ToLower(strings.TrimSpace(string(line))); answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}

// fromStdin gives up when ctx ends. The read cannot be cancelled, and ends with the process.
func fromStdin(ctx context.Context, read func(io.Reader) ([]byte, error)) ([]byte, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data, err := read(os.Stdin)
		done <- result{data: data, err: err}
	}()
	select {
	case r := <-done:
		return r.data, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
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
