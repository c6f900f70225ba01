package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/clusterfile"
	"github.com/strand/strand/helix"
)

func (a *app) export() *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the cluster's definition as YAML, for apply",
		Long: `Print the cluster's settings, instances, resources, holds, secondaries and models as YAML.
It leaves out what the controller and the services write, operations such as disabling, and all that is Pinot's.
A stored value that no controller reads, or a field that is named like a secret, is left out with a warning.
So is a corrupt record, with exit code 3.`,
		Example: examples("export\nexport --json"),
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.administer(cmd.Context(), a.printDefinition) },
	}
}

func (a *app) printDefinition(ctx context.Context, adm *admin.Admin) error {
	def, omitted, err := adm.Export(ctx)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printTree(def)
	} else {
		err = a.printYAML(def)
	}
	if err != nil {
		return err
	}
	partial := false
	for _, fault := range omitted {
		a.warnf("left out %v", fault)
		partial = partial || errors.Is(fault, helix.ErrBadRecord)
	}
	return exitPartial.when(partial)
}

func (a *app) printTree(def admin.Definition) error {
	tree, err := clusterfile.Tree(def)
	if err == nil {
		a.out.JSON(tree)
	}
	return err
}

func (a *app) printYAML(def admin.Definition) error {
	file, err := clusterfile.Marshal(def)
	if err != nil {
		return err
	}
	// What the console escapes is in double quotes, where YAML reads Go's escapes.
	for line := range strings.Lines(string(file)) {
		a.out.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
	if len(file) > clusterfile.MaxSize {
		a.warnf("apply reads at most %d MiB, so take the largest placements out of this file", clusterfile.MaxSize>>20)
	}
	return nil
}
