package differential

import (
	"fmt"
	"strings"
	"time"
)

// A Step is an event, and what came of it under each kind of controller. After a
// hand-over, a run is named for the controller that took over.
type Step struct {
	Event
	Java, Strand Run
}

// A Run is one cluster's part in a step.
type Run struct {
	Before, After Outcome
	// Log holds the transitions of this step, and Earlier those of the steps before.
	Log, Earlier []Transition
}

// An Outcome is a cluster that has settled. Its maps are keyed by resource.
type Outcome struct {
	Views map[string]View
	// Reported is what the live instances give as their current states.
	Reported map[string]View
	// Persisted holds the maps of the ideal states.
	Persisted map[string]View
	// Maintenance says who began it, USER or CONTROLLER, or is empty.
	Maintenance string
	// LimitTripped is set once a controller has begun maintenance because of the cluster's limit.
	LimitTripped bool
}

// A Transition is an entry of a participant's own log. One that failed ends in ERROR.
type Transition struct {
	Resource, Partition, Instance string
	From, To                      string
	Sender                        string
	Start, End                    time.Time
}

func (t Transition) String() string {
	const clock = "05.000000"
	return fmt.Sprintf("%s-%s %s on %s: %s to %s, sent by %q",
		t.Start.Format(clock), t.End.Format(clock), t.Partition, t.Instance, t.From, t.To, t.Sender)
}

// Describe shows both clusters' views of a resource, and the transitions between them.
func (s Step) Describe(resource string) string {
	return "under Java:\n" + s.Java.describe(resource) + "under Strand:\n" + s.Strand.describe(resource)
}

func (r Run) describe(resource string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "  maintenance %q, then %q\n", r.Before.Maintenance, r.After.Maintenance)
	before, after := r.Before.Views[resource], r.After.Views[resource]
	for _, partition := range keysOf(before, after) {
		fmt.Fprintf(&text, "  %s %v, then %v\n", partition, before[partition], after[partition])
	}
	for _, t := range r.logOf(resource) {
		fmt.Fprintf(&text, "    %s\n", t)
	}
	return strings.ReplaceAll(text.String(), "map[", "[")
}

func (r Run) logOf(resource string) []Transition {
	return filter(r.Log, func(t Transition) bool { return t.Resource == resource })
}
