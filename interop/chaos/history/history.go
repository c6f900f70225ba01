// Package history is what the chaos rig saw, and the invariants that must hold
// of it. It does no I/O, so that its tests can doctor a history.
package history

import "time"

// A Time is nanoseconds since 1970, by the one clock that all processes share.
type Time int64

// Now returns the present time.
func Now() Time { return Time(time.Now().UnixNano()) }

// Sub returns the time since an earlier one.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// A Span is a stretch of time, its ends included.
type Span struct{ From, Until Time }

func (s Span) contains(other Span) bool { return s.From <= other.From && other.Until <= s.Until }
func (s Span) overlaps(other Span) bool { return s.From <= other.Until && other.From <= s.Until }

// shared returns for how long two spans overlap, which is negative if they do not.
func (s Span) shared(other Span) time.Duration {
	return min(s.Until, other.Until).Sub(max(s.From, other.From))
}

// SegmentsEach is how many segments each of the two clusters has. The primary's
// are numbered from 0, and the secondary's from SegmentsEach.
const SegmentsEach = 8

// A Tally counts each segment in four bits of its own. A server's answer is the
// sum of its segments' weights, so a total shows how often each was counted.
type Tally uint64

// Weight returns the tally of one segment.
func Weight(segment int) Tally { return 1 << (4 * segment) }

// Range returns the tally of the segments from first to last.
func Range(first, last int) (t Tally) {
	for segment := first; segment <= last; segment++ {
		t += Weight(segment)
	}
	return t
}

// Secondary is the tally of all the secondary's segments.
var Secondary = Range(SegmentsEach, 2*SegmentsEach-1)

// A Query is one query and its answer.
type Query struct {
	Span
	Gated bool
	// Asked has the segments, of both clusters, that match the query.
	Asked Tally
	// Got is the sum of the servers' answers. Missing has the segments that the
	// result named, and those asked of the clusters that it named.
	Got, Missing Tally
	Partial      bool
	// Lapsed has those of Missing whose cluster the gate left out.
	Lapsed Tally `json:",omitempty"`
	// PrimaryOnly says that the result knew of no secondary.
	PrimaryOnly bool
	Err         string `json:",omitempty"`
	// Refused says that Err is the gate's.
	Refused bool `json:",omitempty"`
}

// A Lease is a span at both ends of which one lease was seen to be valid.
type Lease struct {
	Span
	Partition string
	// Holder names one run of one server.
	Holder string
	Token  int64
}

// A Happening is something that happened on a server.
type Happening struct {
	At     Time
	Server string
}

func (h Happening) span() Span { return Span{From: h.At, Until: h.At} }

// An Event is one line of a process's log. One field is set.
type Event struct {
	Query *Query `json:",omitempty"`
	Lease *Lease `json:",omitempty"`
	// Load is a transition or a reset of a segment.
	Load *Happening `json:",omitempty"`
	// Unable is gated work that reached a build which cannot run it.
	Unable *Happening `json:",omitempty"`
}

// An Episode is one or more faults, and the recovery from them.
type Episode struct {
	Name string
	// Span runs from the first fault until the cluster had converged.
	Span
	// Healed is when the last fault ended.
	Healed Time
	// Unsettled says what had not converged when the rig gave up.
	Unsettled string

	// Planned episodes restart servers politely, one at a time.
	Planned bool
	// Open episodes have the new build on every server, so the gate must stay open.
	Open bool
	// Deaf episodes cut the broker off from every ZooKeeper, so its capabilities lapse.
	Deaf bool
	// Outage episodes take nothing away but ZooKeeper's quorum.
	Outage bool
	// Unlinked episodes remove the secondary for a while.
	Unlinked bool
	// Held is a span in which a hold must have shut the gate, if there was one.
	Held Span
	// Unheld is when an old build started with no hold, if one did.
	Unheld Time
}

// Usage is what a client costs its own process and the server.
type Usage struct {
	Goroutines, Connections, Watches int
	HeapKiB                          int
}

// A History is one seed's run.
type History struct {
	SessionTimeout time.Duration
	Episodes       []Episode
	Faults         []Fault
	Queries        []Query
	Leases         []Lease
	Loads, Unable  []Happening
	// Written has the fields that the operator wrote and saw acknowledged, and Kept
	// those that were there at the end, each as "instance/field=value".
	Written, Kept []string
}

// Add puts an event in its place.
func (h *History) Add(e Event) {
	switch {
	case e.Query != nil:
		h.Queries = append(h.Queries, *e.Query)
	case e.Lease != nil:
		h.Leases = append(h.Leases, *e.Lease)
	case e.Load != nil:
		h.Loads = append(h.Loads, *e.Load)
	case e.Unable != nil:
		h.Unable = append(h.Unable, *e.Unable)
	}
}
