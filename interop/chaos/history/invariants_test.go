package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// sound has something for each invariant to look at, and breaks none.
func sound() *History {
	all, primary := Range(0, 2*SegmentsEach-1), Range(0, SegmentsEach-1)
	return &History{
		SessionTimeout: 10,
		Episodes: []Episode{
			{Name: "restart", Span: Span{100, 199}, Healed: 190, Planned: true},
			{Name: "outage", Span: Span{200, 299}, Healed: 290, Outage: true},
			{Name: "unlink", Span: Span{300, 399}, Healed: 390, Unlinked: true},
			{Name: "rollback", Span: Span{400, 499}, Healed: 490, Unheld: 410},
		},
		Queries: []Query{
			{Span: Span{110, 111}, Asked: all, Got: all},
			{Span: Span{210, 211}, Asked: all, Got: all},
			{Span: Span{310, 311}, Asked: all, Got: primary, PrimaryOnly: true},
			{Span: Span{410, 411}, Asked: all, Got: all - Weight(3), Missing: Weight(3), Partial: true},
			{
				Span:    Span{420, 421},
				Asked:   Weight(0) + Weight(SegmentsEach),
				Got:     Weight(0),
				Missing: Weight(SegmentsEach),
				Partial: true,
			},
			{Span: Span{120, 121}, Gated: true, Err: "unmet", Refused: true},
			{Span: Span{220, 221}, Gated: true, Err: "unmet", Refused: true},
		},
		Leases: []Lease{
			{Span{1, 5}, "p", "a", 1},
			{Span{5, 9}, "p", "a", 1},
			{Span{10, 20}, "p", "b", 2},
			{Span{1, 20}, "q", "c", 1},
		},
		Loads:   []Happening{{150, "a"}},
		Unable:  []Happening{{415, "a"}},
		Written: []string{"a/x=1"},
		Kept:    []string{"a/y=2", "a/x=1"},
	}
}

func TestEachCheckCatchesADoctoredHistory(t *testing.T) {
	require.Empty(t, sound().Check())
	require.Equal(t, []time.Duration{5}, sound().UnheldWindows())

	for name, c := range map[string]struct {
		invariant int
		doctor    func(*History)
	}{
		"a segment counts twice":        {1, func(h *History) { h.Queries[0].Got += Weight(2) }},
		"a segment is silently missing": {1, func(h *History) { h.Queries[0].Got -= Weight(2) }},
		"the wrong one is named":        {1, func(h *History) { h.Queries[3].Missing = Weight(4) }},
		"one that answered is named":    {1, func(h *History) { h.Queries[3].Missing += Weight(4) }},
		"a short answer is not partial": {1, func(h *History) { h.Queries[3].Partial = false }},
		"the secondary is forgotten":    {1, func(h *History) { h.Episodes[2].Unlinked = false }},
		"gated work on an old build":    {2, func(h *History) { h.Unable[0].At = 150 }},
		"a hold is ignored": {2, func(h *History) {
			h.Queries[0].Gated = true
			h.Episodes[0].Held = Span{105, 115}
		}},
		"the window with no hold is long": {2, func(h *History) { h.Unable[0].At = 425 }},
		"no lease is held":                {3, func(h *History) { h.Leases = nil }},
		"the gate is stuck shut":          {5, func(h *History) { h.Episodes[0].Open = true }},
		"the operator does nothing":       {7, func(h *History) { h.Written = nil }},
		"one not asked for is named":      {1, func(h *History) { h.Queries[4].Missing += Weight(5) }},
		"leases overlap":                  {3, func(h *History) { h.Leases[1].Until = 10 }},
		"a lease lies within another":     {3, func(h *History) { h.Leases[0].Until = 30 }},
		"a token does not grow":           {3, func(h *History) { h.Leases[2].Token = 1 }},
		"convergence is late":             {4, func(h *History) { h.Episodes[0].Healed = 160 }},
		"a view differs":                  {4, func(h *History) { h.Episodes[0].Unsettled = "differs" }},
		"a restart fails a query":         {5, func(h *History) { h.Queries[5].Refused = false }},
		"a restart shortens an answer":    {5, func(h *History) { h.Queries[3].Span = Span{130, 131} }},
		"an outage fails a query":         {6, func(h *History) { h.Queries[6].Gated = false }},
		"an outage answers nothing":       {6, func(h *History) { h.Queries[1].Until = 305 }},
		"an outage reloads a replica":     {6, func(h *History) { h.Loads[0].At = 295 }},
		"another writer's field is lost":  {7, func(h *History) { h.Kept[1] = "a/x=0" }},
	} {
		h := sound()
		c.doctor(h)
		violations := h.Check()
		require.Len(t, violations, 1, name)
		require.Equal(t, c.invariant, violations[0].Invariant, name)
	}
}

func TestOnlyADeafBrokersGateMayShortenAnAnswerDuringARestart(t *testing.T) {
	lapsed := func() (*History, *Query) {
		h := sound()
		h.Episodes[0].Deaf = true
		q := &h.Queries[4]
		q.Span = Span{130, 131}
		q.Gated = true
		q.Lapsed = q.Missing
		return h, q
	}
	h, _ := lapsed()
	require.Empty(t, h.Check())

	for name, doctor := range map[string]func(*History, *Query){
		"the broker hears":            func(h *History, _ *Query) { h.Episodes[0].Deaf = false },
		"the query is not gated":      func(_ *History, q *Query) { q.Gated = false },
		"it was not the gate's doing": func(_ *History, q *Query) { q.Lapsed = 0 },
		"more is missing":             func(_ *History, q *Query) { q.Got, q.Missing = 0, q.Asked },
	} {
		h, q := lapsed()
		doctor(h, q)
		violations := h.Check()
		require.Len(t, violations, 1, name)
		require.Equal(t, 5, violations[0].Invariant, name)
	}
}

func TestEachLeakIsCaught(t *testing.T) {
	before := Usage{10, 3, 50, 9000}
	require.Empty(t, CheckLeaks(before, before))
	for _, after := range []Usage{{11, 3, 50, 9000}, {10, 4, 50, 9000}, {10, 3, 51, 9000}, {10, 3, 50, 9500}} {
		require.Len(t, CheckLeaks(before, after), 1)
	}
}
