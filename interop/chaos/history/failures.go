package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// CallTimeout is how long the broker waits for one server.
const CallTimeout = time.Second

// A Fault is one unplanned thing that was done to one process.
type Fault struct {
	Span
	Verb string
	// Target is "broker", a server such as "east-a", one of ZooKeeper's such as "zk-0"
	// or "zk-west", or a controller such as "east-controller".
	Target string
}

// A Failure is a query that ended in an error other than the gate's refusal.
type Failure struct {
	When string // Its place in the schedule.
	Took time.Duration
	Err  string
	// Cause is the faults that account for the error. It is empty if none do.
	Cause string
}

func (f Failure) String() string {
	return fmt.Sprintf("%s: a query failed after %v (%s): %s",
		f.When, f.Took.Round(time.Millisecond), cmp.Or(f.Cause, "no fault explains that"), f.Err)
}

// Failures returns one for each query that failed.
func (h *History) Failures() []Failure {
	var failures []Failure
	for _, q := range h.Queries {
		if q.failed() {
			failures = append(failures, h.failureOf(q))
		}
	}
	return failures
}

func (q Query) failed() bool { return q.Err != "" && !q.Refused }

func (h *History) failureOf(q Query) Failure {
	return Failure{When: h.when(q.From), Took: q.Until.Sub(q.From), Err: q.Err, Cause: h.causeOf(q)}
}

func (h *History) failuresHaveCauses(report reporter) {
	for _, q := range h.Queries {
		if !q.failed() {
			continue
		}
		// Invariant 5 allows no error at all in a planned episode, and reports each.
		planned := h.during(q.Span, func(e Episode) bool { return e.Planned && e.contains(q.Span) })
		if failure := h.failureOf(q); failure.Cause == "" && !planned {
			report("%v", failure)
		}
	}
}

// causeOf returns what explains a query's error, or "". While any server of either cluster
// answers, a query is at worst partial. So either the broker stood still while its calls'
// time ran out, or both clusters were out of its reach at once.
func (h *History) causeOf(q Query) string {
	for _, f := range h.Faults {
		if f.Target == "broker" && f.Verb == "pause" && f.shared(q.Span) >= CallTimeout {
			return "the broker was paused in the middle of it"
		}
	}
	for _, e := range h.Episodes {
		if !e.overlaps(q.Span) {
			continue
		}
		east, west := h.harmTo("east", e, q), h.harmTo("west", e, q)
		// Two clusters that are only unheard make the gate refuse, which is no failure.
		if east.isOut(q) && west.isOut(q) && max(east.servers, west.servers) >= replicas {
			return "both clusters were out of reach"
		}
		// A retry passes the gate again, so one struck server is enough if its cluster's
		// capabilities lapse during the query, and the other's already have.
		if q.Gated && east.unheard && west.unheard && (east.servers+west.servers > 0 || e.Unheld != 0) {
			return "the gate closed before a retry"
		}
	}
	return ""
}

// A harm is what the faults of an episode had done to one cluster by the end of a query.
// It counts those that were over too, as recovery takes until the episode's end.
type harm struct {
	servers int // How many were struck.
	// unheard says that the broker may have been without the cluster's ZooKeeper.
	unheard bool
	// restarted says that the broker may have had no view of the cluster to go on from.
	restarted bool
}

// replicas is how many servers have each segment.
const replicas = 2

func (c harm) isOut(q Query) bool {
	return c.servers >= replicas || c.unheard && (q.Gated || c.restarted)
}

func (h *History) harmTo(cluster string, e Episode, q Query) harm {
	keepers := map[string][]string{"east": {"zk-0", "zk-1", "zk-2"}, "west": {"zk-west"}}[cluster]
	c := harm{unheard: e.Deaf}
	for _, f := range h.Faults {
		switch {
		case !e.overlaps(f.Span) || f.From > q.Until:
		case f.Target == "broker" && f.Verb == "kill":
			c.restarted = cluster == "west" // It asks nothing before it has read the primary.
		case f.Target == "broker", slices.Contains(keepers, f.Target):
			c.unheard = true
		case strings.HasPrefix(f.Target, cluster+"-") && f.Target != cluster+"-controller":
			c.servers++
		}
	}
	return c
}
