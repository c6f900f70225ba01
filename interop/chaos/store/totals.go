//go:build interop

package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/interop/chaos/store/history"
)

// totals sums up a run.
type totals struct {
	seeds, episodes, violations int
	failed                      []uint64

	acknowledged, unknown, reads int
	lostKeys, unorderedKeys      int

	restartWrites, restartFailures, restartCopies, otherCopies int
	longestStall, slowestRecovery                              time.Duration
}

func (t *totals) add(h *history.History, violations []history.Violation) {
	t.seeds++
	t.episodes += len(h.Episodes)
	t.violations += len(violations)
	t.longestStall = max(t.longestStall, h.LongestStall())
	for _, op := range h.Ops {
		switch {
		case op.Acknowledged():
			t.acknowledged++
		case op.Put:
			t.unknown++
		case op.Err == "":
			t.reads++
		}
	}
	for _, e := range h.Episodes {
		t.slowestRecovery = max(t.slowestRecovery, e.Until-e.Healed)
		if e.Kind == history.RollingRestart {
			t.restartWrites += len(h.Writes(e))
			t.restartCopies += len(e.Copies)
		} else {
			t.otherCopies += len(e.Copies)
		}
	}
	broken := byPromise(violations)
	t.lostKeys += len(broken[history.Durable])
	t.unorderedKeys += len(broken[history.Linearizable])
	t.restartFailures += len(broken[history.Available])
}

func (t totals) String() string {
	return fmt.Sprintf(`store: %d seeds, %d of them failed; %d episodes, %d violations
%d writes acknowledged, %d given up during faults, %d reads answered
%d keys lost a write or could not be read back; %d keys were not shown linearizable
rolling restarts: %d writes, %d failed, longest stall %v; %d logs copied (%d in other episodes)
slowest recovery %v`,
		t.seeds, len(t.failed), t.episodes, t.violations,
		t.acknowledged, t.unknown, t.reads,
		t.lostKeys, t.unorderedKeys,
		t.restartWrites, t.restartFailures, t.longestStall.Round(time.Millisecond), t.restartCopies, t.otherCopies,
		t.slowestRecovery.Round(time.Millisecond))
}

func byPromise(violations []history.Violation) map[history.Promise][]history.Violation {
	broken := map[history.Promise][]history.Violation{}
	for _, v := range violations {
		broken[v.Promise] = append(broken[v.Promise], v)
	}
	return broken
}

// summarize gives the first few breaches of each promise.
func summarize(violations []history.Violation) error {
	const shown = 3
	var lines []error
	broken := byPromise(violations)
	for _, promise := range slices.Sorted(maps.Keys(broken)) {
		all := broken[promise]
		lines = append(lines, fmt.Errorf("%d breaches of %q", len(all), promise))
		for _, v := range all[:min(shown, len(all))] {
			lines = append(lines, errors.New("    "+v.Detail))
		}
	}
	return errors.Join(lines...)
}
