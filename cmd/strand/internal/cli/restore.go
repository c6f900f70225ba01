package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
)

func (a *app) restore() *cobra.Command {
	var flags changeFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Create a cluster from the output of 'strand dump'",
		Long: `Create a cluster from a dump of it, under the name that it had. Nothing is overwritten, and no member
can join until the cluster is whole. If it is cut short, run it again with the same file.

Leave the services running: they rejoin by themselves, and say whose copies are the latest. A partition with
local data waits until every instance that ran when the dump was taken is back. --timeout is allowed once
more for each megabyte of the dump.`,
		Example: examples("restore east.jsonl --dry-run\nrestore east.jsonl --yes"),
		Args:    takes(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runRestore(cmd.Context(), args[0], flags) },
		// The shell offers files.
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	flags.add(cmd)
	return cmd
}

func (a *app) runRestore(ctx context.Context, path string, flags changeFlags) error {
	dump, err := readDump(path)
	if err != nil {
		return err
	}
	a.cluster = cmp.Or(a.cluster, dump.Cluster())
	a.timeout *= time.Duration(1 + dump.Size()>>20)

	if flags.dryRun || !flags.yes {
		var preview admin.Preview
		err := a.administer(ctx, func(ctx context.Context, adm *admin.Admin) (err error) {
			preview, err = adm.PreviewRestore(ctx, dump)
			return err
		})
		if err != nil {
			return err
		}
		if flags.dryRun {
			a.printPreview(preview)
			return nil
		}
		if question(preview) != "" {
			if err := a.confirmPreview(ctx, preview); err != nil {
				return err
			}
		}
	}
	return a.administer(ctx, func(ctx context.Context, adm *admin.Admin) error {
		awaited, err := adm.Allowing(admin.Unforeseen).Restore(ctx, dump)
		if err == nil {
			a.printRestored(awaited)
		}
		return err
	})
}

func readDump(path string) (*admin.Dump, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, usageError{err}
	}
	defer file.Close()
	dump, err := admin.ReadDump(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return dump, nil
}

func (a *app) printRestored(awaited []string) {
	answer := struct {
		Message string   `json:"message"`
		Awaited []string `json:"awaited"`
	}{Message: "Restored cluster " + a.cluster, Awaited: awaited}
	a.print(answer, func() {
		a.out.Linef("%s.", answer.Message)
		if len(awaited) > 0 {
			a.out.Linef("Partitions with local data serve once these have rejoined: %s.", abridge(awaited))
			a.out.Linef(`If one is gone for good, start the others and then see "strand recover --help".`)
		}
	})
}
