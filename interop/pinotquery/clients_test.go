//go:build interop

package pinotquery_test

import (
	"bytes"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/livepinot"
)

// outputOf runs a program that must succeed.
func outputOf(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1,"+os.Getenv("no_proxy"))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, stdout, &stderr)
	return string(stdout)
}

func TestPinotdbSeesNoDifference(t *testing.T) {
	venv := t.TempDir()
	outputOf(t, "python3", "-m", "venv", venv)
	python := filepath.Join(venv, "bin", "python")
	outputOf(t, python, "-m", "pip", "install", "--no-compile", "--requirement", "testdata/requirements.txt")
	transcript := func(broker string) string {
		address, err := url.Parse(broker)
		require.NoError(t, err)
		return outputOf(t, python, "testdata/client.py", address.Port())
	}

	want := transcript(rig.East.Broker)
	require.Contains(t, want, "row [2000]")
	require.Equal(t, 3, strings.Count(want, "  error ['"))
	require.Equal(t, want, transcript(startBroker(t, rig.East).URL))
}

func TestTheQueryCommand(t *testing.T) {
	query := func(args ...string) []string { return slices.Concat([]string{"query"}, rig.East.Flags(), args) }
	const sql = "SELECT service, count(*) AS calls FROM hybrid GROUP BY service ORDER BY service"
	javas := func(sql string) string { return askerOf(rig.East.Broker).whole(t, sql).Text() }

	t.Run("prints a table", func(t *testing.T) {
		table := strings.Join(strings.Fields(outputOf(t, program, query(sql)...)), " ")
		require.Contains(t, table, "service calls "+strings.ReplaceAll(javas(sql), "\n", " "))
	})
	t.Run("prints a federated reply", func(t *testing.T) {
		output := outputOf(t, program, query(sql, remote(rig.West), "--federate", "--json")...)
		reply, err := livepinot.ParseReply([]byte(output))
		require.NoError(t, err)
		require.Equal(t, javas(strings.Replace(sql, "hybrid", "hybrid_both", 1)), reply.Text())
	})
	t.Run("forwards", func(t *testing.T) {
		require.Contains(t, outputOf(t, program, query(needsJava)...), "1200")
	})
	t.Run("keeps control characters from the terminal", func(t *testing.T) {
		table := outputOf(t, program, query("SELECT DISTINCT note FROM plain LIMIT 100")...)
		require.Contains(t, table, "[31mred")
		require.NotContains(t, table, "\x1b")
	})
	t.Run("fails with the cause", func(t *testing.T) {
		output, err := exec.CommandContext(t.Context(), program, query("SELECT missing FROM plain")...).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), "missing")
	})
}
