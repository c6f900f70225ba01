package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
)

func (a *app) modelVerbs() *cobra.Command {
	models := (*admin.Admin).StateModels
	return group("model", "List, add and drop state models",
		a.listing("List the stored state models", "model list", "models", models),
		a.showing("show NAME", "Show a state model's definition", "model show MasterSlave", models, layout.StateModels),
		a.addModel(),
		a.verb(verb{
			use:      "drop NAME",
			short:    "Delete a state model that nothing uses",
			example:  "model drop LeaderStandby",
			args:     takes(1, 1),
			complete: models,
			run:      onOne("Dropped state model %s", (*admin.Admin).DropStateModel),
		}),
	)
}

func (a *app) addModel() *cobra.Command {
	cmd := a.verb(verb{
		use:   "add NAME|FILE",
		short: "Store a built-in or Pinot state model, or the definition in a file",
		long: `Store a state model: by name one of Helix's built-in ones or Pinot's two, or else the definition in a
file, as Helix stores it and "strand model show --json" prints it. A definition that a controller
could not run is refused. One that is stored already is replaced only if it is such a one.`,
		example: "model add SegmentOnlineOfflineStateModel\nmodel add mine.json",
		args:    takes(1, 1),
		run: func(ctx context.Context, adm *admin.Admin, args []string) (string, error) {
			model, err := loadModel(args[0])
			if err != nil {
				return "", err
			}
			return "Added state model " + model.Name(), adm.AddStateModel(ctx, model)
		},
	})
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault) // The shell offers files.
	return cmd
}

func loadModel(nameOrFile string) (*helix.StateModel, error) {
	known := knownModels()
	if model := known[nameOrFile]; model != nil {
		return model, nil
	}
	data, err := readText(nameOrFile)
	if err != nil {
		name, unknown := rules.Choose(nameOrFile, sortedKeys(known))
		if unknown != nil {
			return nil, usagef("%w; as the name of a model, %w", err, unknown)
		}
		return known[name], nil
	}
	record, err := helix.ParseRecord([]byte(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrFile, err)
	}
	return helix.ParseStateModel(rules.NormalizeModel(record))
}

// readText reads a file without what editors add around its content.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), err
}
