package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Violation is one breach of an invariant, which are numbered as in the manual.
type Violation struct {
	Invariant int
	Detail    string
}

func (v Violation) String() string { return fmt.Sprintf("invariant %d: %s", v.Invariant, v.Detail) }

type reporter func(format string, args ...any)

// Check returns every breach of invariants 1 to 7.
func (h *History) Check() []Violation {
	var violations []Violation
	for i, check := range []func(reporter){
		h.answersAreExact, h.gateHolds, h.leasesAreExclusive, h.clusterConverges,
		h.restartsAreUnseen, h.outagesAreUnseen, h.fieldsAreKept,
	} {
		check(func(format string, args ...any) {
			violations = append(violations, Violation{Invariant: i + 1, Detail: fmt.Sprintf(format, args...)})
		})
	}
	return violations
}

func (h *History) answersAreExact(report reporter) {
	for _, q := range h.Queries {
		asked := q.Asked
		if q.PrimaryOnly && h.during(q.Span, func(e Episode) bool { return e.Unlinked }) {
			asked &^= Secondary
		}
		addsUp := q.Got+q.Missing == asked
		saysIfShort := q.Partial == (q.Missing != 0)
		exact := addsUp && saysIfShort
		if q.Err == "" && !exact {
			report("%s: asked %016x, got %016x, named missing %016x, partial %t",
				h.when(q.From), asked, q.Got, q.Missing, q.Partial)
		}
	}
	h.failuresHaveCauses(report)
}

func (h *History) gateHolds(report reporter) {
	for _, work := range h.Unable {
		if !h.during(work.span(), func(e Episode) bool { return e.Unheld != 0 }) {
			report("%s: gated work reached %s", h.when(work.At), work.Server)
		}
	}
	for _, window := range h.UnheldWindows() {
		if window > h.SessionTimeout {
			report("an old build was sent gated work for %v after a rollback with no hold", window)
		}
	}
	for _, q := range h.Queries {
		if q.Gated && q.Err == "" && h.during(q.Span, func(e Episode) bool { return e.Held.contains(q.Span) }) {
			report("%s: a gated query ran under a hold", h.when(q.From))
		}
	}
}

// UnheldWindows returns, for each rollback with no hold, for how long after the
// old build's start it was still sent gated work.
func (h *History) UnheldWindows() []time.Duration {
	var windows []time.Duration
	for _, e := range h.Episodes {
		if e.Unheld == 0 {
			continue
		}
		var window time.Duration
		for _, work := range h.Unable {
			if work.At <= e.Until {
				window = max(window, work.At.Sub(e.Unheld))
			}
		}
		windows = append(windows, window)
	}
	return windows
}

func (h *History) leasesAreExclusive(report reporter) {
	if len(h.Leases) == 0 {
		report("no lease was ever held")
	}
	latest := map[string]Lease{}
	byStart := func(a, b Lease) int { return cmp.Compare(a.From, b.From) }
	for _, l := range slices.SortedFunc(slices.Values(h.Leases), byStart) {
		last, known := latest[l.Partition]
		sameTerm := l.Holder == last.Holder && l.Token == last.Token
		switch {
		case !known || sameTerm:
		case l.From <= last.Until:
			report("%s: %s and %s both held %s", h.when(l.From), last.Holder, l.Holder, l.Partition)
		case l.Token <= last.Token:
			report("%s: %s got token %d for %s after %s had %d",
				h.when(l.From), l.Holder, l.Token, l.Partition, last.Holder, last.Token)
		}
		if l.Until >= last.Until {
			latest[l.Partition] = l
		}
	}
}

func (h *History) clusterConverges(report reporter) {
	for _, e := range h.Episodes {
		if took := e.Until.Sub(e.Healed); e.Unsettled != "" || took > 3*h.SessionTimeout {
			why := cmp.Or(e.Unsettled, "converged too late")
			report("%s: %v after its last fault: %s", e.Name, took.Round(time.Millisecond), why)
		}
	}
}

func (h *History) restartsAreUnseen(report reporter) {
	isPlanned := func(e Episode) bool { return e.Planned }
	h.demandWholeAnswers(report, isPlanned, func(e Episode, q Query) bool { return !rightlyGated(e, q) })
}

// rightlyGated reports that the gate, and nothing else, kept a query from being whole.
// It refuses one while some server runs the old build. A deaf broker's capabilities lapse
// a cluster at a time, and until the last one does the gate leaves those clusters out.
func rightlyGated(e Episode, q Query) bool {
	if q.Refused {
		return !e.Open
	}
	return e.Deaf && q.Gated && q.Lapsed != 0 && q.Missing == q.Lapsed
}

func (h *History) outagesAreUnseen(report reporter) {
	isOutage := func(e Episode) bool { return e.Outage }
	h.demandWholeAnswers(report, isOutage, func(_ Episode, q Query) bool { return !q.Gated })
	for _, load := range h.Loads {
		if h.during(load.span(), isOutage) {
			report("%s: %s reloaded a segment", h.when(load.At), load.Server)
		}
	}
}

// demandWholeAnswers checks some of the queries that ran within some episodes.
func (h *History) demandWholeAnswers(report reporter, episodes func(Episode) bool, queries func(Episode, Query) bool) {
	for _, e := range h.Episodes {
		if !episodes(e) {
			continue
		}
		ran := false
		for _, q := range h.Queries {
			if !e.contains(q.Span) || !queries(e, q) {
				continue
			}
			ran = true
			if q.Err != "" || q.Partial {
				report("%s: %s", h.when(q.From), cmp.Or(q.Err, fmt.Sprintf("partial, missing %016x", q.Missing)))
			}
		}
		if !ran {
			report("%s: no query was answered", e.Name)
		}
	}
}

func (h *History) fieldsAreKept(report reporter) {
	if len(h.Written) == 0 {
		report("the operator wrote nothing")
	}
	kept := slices.Sorted(slices.Values(h.Kept))
	for _, field := range h.Written {
		if _, found := slices.BinarySearch(kept, field); !found {
			report("%s was lost", field)
		}
	}
}

// heapSlackKiB allows for maps that have grown and for timers not yet collected.
const heapSlackKiB = 256

// CheckLeaks returns the breach of invariant 8, if there is one.
func CheckLeaks(before, after Usage) []Violation {
	if after.Goroutines > before.Goroutines || after.Connections > before.Connections ||
		after.Watches > before.Watches || after.HeapKiB > before.HeapKiB+heapSlackKiB {
		return []Violation{{Invariant: 8, Detail: fmt.Sprintf("%+v grew to %+v", before, after)}}
	}
	return nil
}

func (h *History) during(s Span, kind func(Episode) bool) bool {
	return slices.ContainsFunc(h.Episodes, func(e Episode) bool { return kind(e) && e.overlaps(s) })
}

// when places a time in the schedule.
func (h *History) when(t Time) string {
	for _, e := range slices.Backward(h.Episodes) {
		if e.From <= t {
			return fmt.Sprintf("%v into %s", t.Sub(e.From).Round(time.Millisecond), e.Name)
		}
	}
	return "before the first fault"
}
