package history

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const second = Time(time.Second)

// withFailure has a query that fails from 11 to 14 s, in an episode whose faults, such as
// "kill east-a", last from 11 to 14 s too.
func withFailure(gated bool, faults ...string) *History {
	h := sound()
	during := Span{11 * second, 14 * second}
	episode := Episode{Name: "mishaps", Span: Span{10 * second, 20 * second}, Healed: 20 * second}
	h.Episodes = append(h.Episodes, episode)
	h.Queries = append(h.Queries, Query{Span: during, Gated: gated, Err: "no answer"})
	for _, fault := range faults {
		verb, target, _ := strings.Cut(fault, " ")
		h.Faults = append(h.Faults, Fault{Span: during, Verb: verb, Target: target})
	}
	return h
}

func TestAFailureThatFaultsExplainIsListedAndBreaksNothing(t *testing.T) {
	for _, c := range []struct {
		cause string
		h     *History
	}{
		{"the broker was paused", withFailure(false, "pause broker")},
		{"both clusters", withFailure(true, "kill east-a", "pause east-b", "kill zk-west")},
		{"both clusters", withFailure(false, "kill west-a", "kill west-b", "kill east-a", "cut east-c")},
		{"the gate closed", withFailure(true, "cut broker", "pause west-b")},
	} {
		assert.Empty(t, c.h.Check(), c.cause)
		failures := c.h.Failures()
		require.Len(t, failures, 1, "refusals are not failures")
		assert.Contains(t, failures[0].String(), "1s into mishaps: a query failed after 3s ("+c.cause)
		assert.Contains(t, failures[0].String(), "no answer")
	}
}

func TestAFailureThatNoFaultExplainsIsAViolation(t *testing.T) {
	moved := func(h *History, to Span) *History {
		h.Faults[0].Span = to
		return h
	}
	for name, h := range map[string]*History{
		"no fault":                     withFailure(false),
		"another process is paused":    withFailure(false, "pause east-a"),
		"the broker is only cut off":   withFailure(true, "cut broker"),
		"the pause was over":           moved(withFailure(false, "pause broker"), Span{10 * second, 11 * second}),
		"the pause was short":          moved(withFailure(false, "pause broker"), Span{12 * second, 12*second + 9}),
		"one cluster is sound":         withFailure(true, "kill east-a", "kill east-b", "kill west-controller"),
		"a stale view would have done": withFailure(false, "kill east-a", "kill east-b", "kill zk-west"),
		"the query has no gate":        withFailure(false, "cut broker", "pause west-b"),
		"a fault of another episode":   moved(withFailure(true, "cut broker", "pause west-b"), Span{1, 2}),
		"a fault that came later": moved(withFailure(true, "cut broker", "pause west-b"),
			Span{15 * second, 16 * second}),
	} {
		violations := h.Check()
		require.Len(t, violations, 1, name)
		assert.Equal(t, 1, violations[0].Invariant, name)
		assert.Contains(t, violations[0].Detail, "(no fault explains that): no answer", name)
	}
}
