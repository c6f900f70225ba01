package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flagHeading matches the start of a flag's help: its short name, its name and its kind of value.
var flagHeading = regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+(?: \S+)?)`)

// surface has a line for each command, and below it one for each flag that it does not inherit.
func surface(cmd *cobra.Command) string {
	var lines strings.Builder
	lines.WriteString(strings.TrimSuffix(cmd.UseLine(), " [flags]") + "\n")
	for _, heading := range flagHeading.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
		lines.WriteString("\t" + heading[1] + "\n")
	}
	for _, sub := range cmd.Commands() {
		lines.WriteString(surface(sub))
	}
	return lines.String()
}

func TestNoCommandOrFlagIsRemoved(t *testing.T) {
	promised, err := os.ReadFile("testdata/surface.txt")
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(promised), "\r\n", "\n"), surface(new(app).root()),
		"scripts rely on every line of testdata/surface.txt: add to it, and remove nothing")
}

// shownCommand matches a command at the start of a line or of inline code, up to a comment or a shell operator.
var shownCommand = regexp.MustCompile("(?m)(?:^ *|`)strand ([^`#&|>\n]+)")

func TestCommandsInTheManualParse(t *testing.T) {
	const project = "../../../../"
	pages, err := filepath.Glob(project + "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, project+"README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, shown := range shownCommand.FindAllStringSubmatch(string(text), -1) {
			where := page + ": " + shown[0]
			cmd, rest, err := new(app).root().Find(shellFields(shown[1]))
			require.NoError(t, err, where)
			cmd.InitDefaultHelpFlag()
			assert.NoError(t, cmd.ParseFlags(rest), where)
			// Prose may name a command without its arguments.
			if args := cmd.Flags().Args(); len(args) > 0 {
				assert.False(t, cmd.HasSubCommands(), where)
				assert.NoError(t, cmd.ValidateArgs(args), where)
			}
		}
	}
}
