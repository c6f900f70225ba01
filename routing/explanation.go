package routing

import "iter"

// An Explanation is a plan with the reasons for it.
type Explanation struct {
	// Plan is nil if the request was refused. Refusal then says why: the gate,
	// or something missing from a strict request.
	Plan    *Plan
	Refusal error
	// Segments has every segment of the ideal states, sorted. See [Request.OmitSegments].
	Segments []SegmentFate

	// omitted has the tables whose segments were left out of Segments.
	omitted []*fateTable
}

// Count returns how many segments have a fate.
func (e *Explanation) Count(fate Fate) int {
	count := 0
	for i := range e.Segments {
		if e.Segments[i].Fate == fate {
			count++
		}
	}
	for _, table := range e.omitted {
		for range table.with(fate) {
			count++
		}
	}
	return count
}

// WithFate yields the segments that have a fate, sorted, but for the first skip of them.
// Those that are skipped or not reached cost next to nothing.
func (e *Explanation) WithFate(fate Fate, skip int) iter.Seq[SegmentFate] {
	return func(yield func(SegmentFate) bool) {
		seen := 0
		for _, segment := range e.Segments {
			if segment.Fate != fate {
				continue
			}
			seen++
			if seen > skip && !yield(segment) {
				return
			}
		}
		for _, table := range e.omitted {
			for id := range table.with(fate) {
				seen++
				if seen > skip && !yield(table.explain(id)) {
					return
				}
			}
		}
	}
}

// AddSegments appends the segments of another cluster's explanation of the same request,
// omitted or not. It is for a router of routers.
func (e *Explanation) AddSegments(other *Explanation) {
	e.Segments = append(e.Segments, other.Segments...)
	e.omitted = append(e.omitted, other.omitted...)
}

// A Fate is what became of a segment.
type Fate string

// The fates of a segment.
const (
	FateRouted      Fate = "routed"
	FateOptional    Fate = "optional"    // It is new, and its server may not have it yet.
	FatePruned      Fate = "pruned"      // It cannot match the query.
	FateUnavailable Fate = "unavailable" // It should be served, and is not.
	FateSkipped     Fate = "skipped"     // It is replaced, offline, or new and not yet loaded.
)

// A SegmentFate explains one segment.
type SegmentFate struct {
	SegmentName
	Fate     Fate   `json:"fate"`
	Instance string `json:"instance,omitzero"` // Of a routed or optional segment.
	Reason   string `json:"reason,omitzero"`   // For people. A routed segment has one if its metadata is wanting.
	// PassedOver has the segment's other replicas, unless it was pruned.
	PassedOver []PassedOver `json:"passedOver,omitempty"`
}

// PassedOver says, for people, why a replica was not chosen.
type PassedOver struct {
	Instance string `json:"instance"`
	Reason   string `json:"reason"`
}
