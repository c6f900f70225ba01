//go:build interop

package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/strand/strand/interop/chaos/history"
)

// totals sums up a run.
type totals struct {
	seeds, faults, restarts          int
	whole, partial, refused, failed  int
	gatedAnswers, leaseTerms, fields int
	slowestRecovery                  time.Duration
	unheld                           []time.Duration
	violations                       int
	causes                           map[string]int // Of the failed queries.
}

func (t *totals) add(steps []step, h *history.History) {
	t.seeds++
	t.fields += len(h.Written)
	for _, s := range steps {
		t.faults += s.faults
		t.restarts += s.restarts
	}
	for _, q := range h.Queries {
		switch {
		case q.Refused:
			t.refused++
		case q.Err != "":
			t.failed++
		case q.Partial:
			t.partial++
		default:
			t.whole++
		}
		if q.Gated && q.Err == "" {
			t.gatedAnswers++
		}
	}
	t.addFailures(h.Failures())
	terms := map[history.Lease]bool{}
	for _, l := range h.Leases {
		l.Span = history.Span{}
		terms[l] = true
	}
	t.leaseTerms += len(terms)
	for _, e := range h.Episodes {
		t.slowestRecovery = max(t.slowestRecovery, e.Until.Sub(e.Healed).Round(time.Millisecond))
	}
	for _, window := range h.UnheldWindows() {
		t.unheld = append(t.unheld, window.Round(time.Millisecond))
	}
	slices.Sort(t.unheld)
}

// addFailures prints each one, since a seed that breaks no invariant keeps no logs.
func (t *totals) addFailures(failures []history.Failure) {
	if t.causes == nil {
		t.causes = map[string]int{}
	}
	for _, f := range failures {
		log.Println("FAILED", f)
		t.causes[cmp.Or(f.Cause, "unexplained")]++
	}
}

// addViolations prints the first few breaches of each invariant.
func (t *totals) addViolations(violations []history.Violation) {
	t.violations += len(violations)
	shown := map[int]int{}
	for _, v := range violations {
		shown[v.Invariant]++
		if shown[v.Invariant] <= 5 {
			log.Println("BROKEN", v)
		}
	}
}

func (t totals) String() string {
	return fmt.Sprintf(`%d seeds, %d faults (%d of them planned restarts), %d violations
%d queries: %d whole, %d partial, %d refused by the gate, %d failed; %d gated ones answered
failed queries by cause: %v
%d lease terms; %d fields written by the operator; slowest recovery %v
gated work after a rollback with no hold: %v`,
		t.seeds, t.faults, t.restarts, t.violations,
		t.whole+t.partial+t.refused+t.failed, t.whole, t.partial, t.refused, t.failed, t.gatedAnswers,
		t.causes,
		t.leaseTerms, t.fields, t.slowestRecovery, t.unheld)
}
