//go:build mutation

package planner_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A simulation that passes proves something only if it fails without the rules. So this
// takes each rule out of the source in turn, through an overlay, and runs it again.
func TestTheSimulationFailsWithoutEachRule(t *testing.T) {
	requireFailures(t, "TestNoAcknowledgedWriteIsLost", []mutation{
		{"local data is guarded", "guard.go",
			"case rules.Local:\n\t\treturn true", "case rules.Local:\n\t\treturn false"},
		{"the record outlasts a pass", "recall.go",
			"p.resource.Holders.Get(part.name)", "holders.Index{}.Get(part.name)"},
		{"a copy that is left behind is stale", "remember.go", "part.makeStale(instance)", ""},
		{"and is so before a promotion", "remember.go",
			"return p.leads(r)\n", "return r.state == p.model.Top().Name\n"},
		{"a first copy may have served", "recall.go", "if !p.firstCopiesBind()", "if true"},
		{"a copy whose source went is void", "recall.go", "!part.hasSource && p.guarded(part, r):", "false:"},
		{"a load needs a source", "guard.go", "return part.hasSource || !p.needsCopy(part, r)", "return true"},
		{"so does the rest of one", "plan.go", "p.holdBack(part)", ""},
		{"a holder is loaded wherever it is", "move.go", "part.hasData(r) && !part.hasSource", "false"},
		{"a returned holder is preferred", "need.go",
			"return !hadData && !p.inSync(part, r)", "return hadData && false"},
		{"a drop needs enough other copies", "plan.go", "p.keepUntilReplaced(part)", ""},
		{"a move makes before it breaks", "move.go",
			"if unfilled <= 0 && !onlySource && !p.stillNeeded(part, r, working)", "if !onlySource"},
		{"an order waits for its source", "recall.go", "part.ordered && p.lacksSource(part)", "part.ordered"},
		{"an omission is no deletion", "plan.go", "rules.Deleted(p.resource.Ideal, omission)", "omission.Listed >= 0"},
		{"a missing placement drops nothing", "plan.go", "p.assignUnplaced(part)", ""},
	})
}

func TestTheSimulationOfSeveralResourcesFailsWithoutEachRule(t *testing.T) {
	requireFailures(t, "TestSeveralResourcesKeepTheRulesAndComeToRest", []mutation{
		{"no load passes a capacity", "together.go", "r.withhold(blocked)", ""},
		{"a queued load takes room", "use.go", "r.stored || (r.pending != nil && !r.beingDropped())", "r.stored"},
		{"what waits is planned again", "together.go", "len(result.waiting) > 0 &&", "false &&"},
		{"a layout is revised at rest", "together.go", "if r.revisionIsDue(blocked)", "if false"},
	})
}

// A mutation takes a rule out of a file.
type mutation struct{ rule, file, with, without string }

func requireFailures(t *testing.T, simulation string, mutations []mutation) {
	for _, m := range mutations {
		t.Run(m.rule, func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(m.file)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), m.with), "the rule has moved")

			dir := t.TempDir()
			mutant, overlay := filepath.Join(dir, m.file), filepath.Join(dir, "overlay.json")
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {m.file: mutant}})
			require.NoError(t, err)
			mutated := strings.Replace(string(source), m.with, m.without, 1)
			require.NoError(t, os.WriteFile(mutant, []byte(mutated), 0o600))
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			run := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", simulation)
			output, _ := run.CombinedOutput() // A build that breaks also exits with 1.
			require.Contains(t, string(output), "--- FAIL: "+simulation+"/seed")
			t.Logf("%.700s", output)
		})
	}
}
