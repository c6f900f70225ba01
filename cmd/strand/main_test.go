package main

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/goleak"
)

var update = flag.Bool("update", false, "rewrite the transcripts' expected output")

func TestMain(m *testing.M) { testscript.Main(leakChecked{m}, map[string]func(){"strand": main}) }

type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	code := m.M.Run()
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func TestTranscripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Values[stageKey{}] = newStage()
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"zk":      positive(startZooKeeper),
			"users":   positive(users),
			"put":     positive(put),
			"fault":   positive(fault),
			"written": written,
			"exits":   positive(exits),
			"spawn":   positive(spawn),
			"await":   positive(await),
			"signal":  positive(signal),
			"get":     positive(get),
			"getting": positive(getting),
			"send":    positive(send),
			"left":    positive(left),
			"pinot":   positive(startPinot),
			"stall":   stall,
		},
	})
}

func positive(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts, args)
	}
}
