package routing

// An Explanation is a plan with the reasons for it.
type Explanation struct {
	// Plan is nil if the request was refused. Refusal then says why: the gate,
	// or something missing from a strict request.
	Plan    *Plan
	Refusal error
	// Segments has every segment of the ideal states, sorted.
	Segments []SegmentFate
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
	Reason   string `json:"reason,omitzero"`   // For people; empty for a routed segment.
	// PassedOver has the segment's other replicas, unless it was pruned.
	PassedOver []PassedOver `json:"passedOver,omitempty"`
}

// PassedOver says, for people, why a replica was not chosen.
type PassedOver struct {
	Instance string `json:"instance"`
	Reason   string `json:"reason"`
}
