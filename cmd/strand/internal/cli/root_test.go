package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Name() == "completion" {
			return
		}
		assert.NotEmpty(t, cmd.Short, cmd.CommandPath())
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			first, _, _ := strings.Cut(line, "&&")
			if args := shellFields(first); args[0] == "strand" {
				found, rest, err := new(app).root().Find(args[1:])
				require.NoError(t, err, line)
				require.NoError(t, found.ParseFlags(rest), line)
				assert.False(t, found.HasSubCommands(), line)
				assert.NoError(t, found.ValidateArgs(found.Flags().Args()), line)
				assert.NoError(t, found.ValidateRequiredFlags(), line)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(new(app).root())
}

func shellFields(line string) (fields []string) {
	for i, part := range strings.Split(line, "'") {
		if quoted := i%2 == 1; quoted {
			fields = append(fields, part)
		} else {
			fields = append(fields, strings.Fields(part)...)
		}
	}
	return fields
}
