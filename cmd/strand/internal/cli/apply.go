package cli

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/clusterfile"
)

// An appliedJSON is the answer of apply.
type appliedJSON struct {
	Message string        `json:"message"`
	Changed []string      `json:"changed"`
	Kept    []admin.Place `json:"kept"`
}

func (a *app) apply() *cobra.Command {
	var (
		flags changeFlags
		prune bool
	)
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make the cluster match a file such as export prints",
		Long: `Give the cluster that --cluster names all that a file defines, and create it if need be. FILE
may be - for standard input. It is one change, and is safe to repeat. What the file leaves out is kept, and
named, unless --prune is given. That needs a file with every section.`,
		Example:           examples("apply cluster.yaml --dry-run\napply cluster.yaml --prune"),
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault), // The shell offers files.
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.applyFile(cmd.Context(), args[0], flags, prune)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&prune, "prune", false, "also delete what export would print and the file lacks")
	return cmd
}

func (a *app) applyFile(ctx context.Context, path string, flags changeFlags, prune bool) error {
	file, err := readClusterFile(ctx, path)
	if err != nil {
		return err
	}
	var opts []admin.ApplyOption
	if prune {
		if err := file.CheckWhole(); err != nil {
			return err
		}
		opts = append(opts, admin.WithPrune())
	}
	var applied admin.Applied
	change := func(ctx context.Context, adm *admin.Admin) (err error) {
		applied, err = adm.Apply(ctx, file.Definition, opts...)
		return file.Locate(err)
	}
	if err := a.change(ctx, flags, change, func() { a.printApplied(applied) }); err != nil {
		return err
	}
	a.warnOfKept(applied.Kept)
	return nil
}

func readClusterFile(ctx context.Context, path string) (*clusterfile.File, error) {
	if path == "-" {
		data, err := fromStdin(ctx, func(r io.Reader) ([]byte, error) {
			return io.ReadAll(io.LimitReader(r, clusterfile.MaxSize+1))
		})
		if err != nil {
			return nil, err
		}
		return clusterfile.Read("standard input", bytes.NewReader(data))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, usageError{err}
	}
	defer f.Close()
	return clusterfile.Read(path, f)
}

func (a *app) printApplied(applied admin.Applied) {
	answer := appliedJSON{
		Changed: convertAll(applied.Changes, func(c admin.Change) string { return string(c.Path) }),
		Kept:    applied.Kept,
	}
	switch {
	case applied.Created:
		answer.Message = "Created cluster " + a.cluster
	case len(applied.Changes) == 0:
		answer.Message = "Nothing changed in cluster " + a.cluster
	default:
		answer.Message = "Changed " + count(len(applied.Changes), "record") + " of cluster " + a.cluster
	}
	a.print(answer, func() { a.out.Linef("%s.", answer.Message) })
}

func (a *app) warnOfKept(kept []admin.Place) {
	const shown = 20
	if len(kept) == 0 {
		return
	}
	a.warnf("kept, though the file lacks them (--prune deletes them):")
	for _, place := range kept[:min(len(kept), shown)] {
		a.errOut.Linef("    %s", place)
	}
	if len(kept) > shown {
		a.errOut.Linef("    and %d more", len(kept)-shown)
	}
}
