package planner

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// A Result is the plan for one resource. It holds until something that it was
// made from changes, or until Wake.
type Result struct {
	// Wanted holds the messages that exceed no state's bound, whichever of them are sent.
	Wanted []Send
	// Holders is what the record of holders must say before any of those is sent.
	Holders holders.Index
	// Awaiting holds the partitions that wait for a holder, and Unplaced those that
	// keep their replicas for want of a placement.
	Awaiting []Awaiting
	Unplaced []string
	// Purge holds the transitions that are done but were never deleted.
	Purge []Pending
	// Wake is when the plan runs out, or zero.
	Wake time.Time
	// Err says why the resource cannot have all that it should. Stopped says that
	// nothing could be planned for it at all.
	Err     error
	Stopped bool

	throttled  bool // Whether the cluster config's throttles apply.
	priority   int
	running    []Send // The pending transitions, which count against the limits.
	partitions []*partition
	mentioned  map[string]bool // The instances that the plan looked at; nil if any may matter.
	memory     memory
	stored     holders.Index
	initial    string
	byName     map[string]*partition
}

// Stop returns the result of a resource that cannot be planned.
func Stop(why error) *Result { return &Result{Err: why, Stopped: true} }

// memory is what one plan hands to the next. Losing it, as a new leader does,
// costs some repeated work and no safety.
type memory struct {
	layout    *layout
	homes     map[string]home // By partition. It is not changed once a layout is made.
	attempts  map[Replica]attempt
	warmUps   map[Replica]awaitedWarmUp
	cancelled map[string]bool // By the id of the transition.
}

func newMemory() memory {
	return memory{
		attempts:  map[Replica]attempt{},
		warmUps:   map[Replica]awaitedWarmUp{},
		cancelled: map[string]bool{},
	}
}

// A Send is a message to be sent.
type Send struct {
	Replica
	helix.Hop
	Kind     Kind
	Resource string
	// Active is the count of active replicas that a transition tells its handler, or rules.Unset.
	Active int

	urgency urgency
	moves   bool // Whether it loads a replica beyond the partition's count, to replace another.
	session string
	cancels string // The id of the transition that a cancellation is for.
}

// An urgency orders transitions when not all may start, the least first.
type urgency int

const (
	failOver urgency = iota // Into a top state that lacks a holder.
	recovery                // The partition lacks its minimum of active replicas.
	balance
)

// DependsOn reports whether a change to an instance may change the plan.
func (r *Result) DependsOn(instance string) bool { return r.mentioned == nil || r.mentioned[instance] }

// Busy reports whether a message is wanted or a transition is under way, so that
// [Admit] needs to see the result.
func (r *Result) Busy() bool { return len(r.Wanted) > 0 || len(r.running) > 0 }

// atRest reports whether nothing is left to do, and no replica is in ERROR. Such a one
// is a move that has not been made, and waits for an operator's reset.
func (r *Result) atRest() bool {
	return !r.Busy() && !slices.ContainsFunc(r.partitions, (*partition).hasFailed)
}

// Targets yields the state that each replica is heading for, but for those that are
// to be dropped. A target may be a stop on the way, as for a replica that stands in
// as master. With every replica at its target, only a warm-up can still be wanted.
func (r *Result) Targets() iter.Seq2[Replica, string] {
	return func(yield func(Replica, string) bool) {
		for _, part := range r.partitions {
			for _, replica := range part.replicas {
				if replica.target == helix.Dropped {
					continue
				}
				if !yield(Replica{Instance: replica.Name, Partition: part.name}, replica.target) {
					return
				}
			}
		}
	}
}

// Lists yields the preference list of each partition of a FULL_AUTO resource, with the
// instances that it waits for last. It yields none while nothing is placed, as in maintenance.
func (r *Result) Lists() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		layout := r.memory.layout
		if layout == nil {
			return
		}
		for _, partition := range layout.basis.partitions {
			place := layout.places[partition]
			if !yield(partition, slices.Concat(place.list, place.reserved)) {
				return
			}
		}
	}
}

// Withdraw gives up the wanted messages, because the record of holders could not be
// stored. The resource must be planned again.
func (r *Result) Withdraw() { r.Wanted = nil }

// Sent notes that one of the wanted messages was sent, or may have been. The
// resource must be planned again, from states that include it, before more are.
func (r *Result) Sent(s Send, now time.Time) {
	if s.Kind == Cancellation {
		r.memory.cancelled[s.cancels] = true
		return
	}
	r.memory.attempts[s.Replica] = attempt{
		session: s.session,
		hop:     s.Hop,
		kind:    s.Kind,
		count:   r.memory.attempts[s.Replica].count + 1,
		last:    now,
	}
}

func (r *Result) wakeAt(t time.Time) { r.Wake = rules.Earliest(r.Wake, t) }

// noteProblem keeps the first of a resource's problems.
func (r *Result) noteProblem(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// Changes yields, in order, the partitions whose entries in the views or in the record of
// holders may differ from those of another result, which may be nil.
func (r *Result) Changes(since *Result) iter.Seq[string] {
	names := slices.Collect(maps.Keys(r.byName))
	if since != nil {
		names = slices.AppendSeq(names, maps.Keys(since.byName))
	}
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}

// Recorded reports whether the stored record of holders says what the plan does.
func (r *Result) Recorded() bool { return r.Holders.Table().Equal(r.stored.Table()) }

// WithdrawUnrecorded gives up the messages of the partitions whose entries have yet to be stored.
func (r *Result) WithdrawUnrecorded() {
	unrecorded := slices.Collect(r.Holders.Changes(r.stored))
	r.Wanted = slices.DeleteFunc(r.Wanted, func(s Send) bool {
		_, found := slices.BinarySearch(unrecorded, s.Partition)
		return found
	})
}
