package planner

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
)

// A Result is the plan for one resource. It holds until something that it was
// made from changes, or until Wake.
type Result struct {
	// Resource is what it was made from.
	Resource *Resource
	// Holders is what the record of holders must say of a partition before any of its
	// wanted messages is sent.
	Holders holders.Index
	// Purge holds the transitions that are done but were never deleted.
	Purge []Pending
	// Wake is when the plan runs out, or zero.
	Wake time.Time
	// Err says why the resource cannot have all that it should. Stopped says that
	// nothing could be planned for it at all.
	Err     error
	Stopped bool

	premises   *premises // Nil if it is stopped.
	priority   int
	partitions pmap.Sorted[*partition]

	// The rest sums the partitions up, so that nothing has to look through them all.
	// These sets hold the ones that are not listed, not recorded or overdue, and those that
	// have a problem, a time to wake or a message to purge.
	unlisted, unrecorded, overdue, troubled, timed, purging pmap.Sorted[*partition]
	// offered is what has not been withdrawn of wanted.
	running, wanted, offered lanes
	listed, failed           int  // How many are in the ideal state, and have a replica in ERROR.
	dependents               Load // By instance, the partitions that depend on it.
	load                     Load // See PlannedLoad.

	// These weigh, by the keys, the replicas that take up room and those that wanted would make.
	keys         []string
	held, making Use
	waiting      []Shortage // What has been withheld of wanted, for want of room.
	// unmarked holds those of them that Holders leaves out. The next plan puts them in again.
	unmarked map[Replica]bool
	// unrevised says that placement is to look at the resource again once it is at rest.
	unrevised bool

	// These lists of instances are nil unless some partition's plan has needed them.
	everyone, withUnread []string

	// Only a FULL_AUTO resource has these. Layout is nil while nothing is placed.
	basis  *layoutBasis
	halted bool
	layout *layout
	homes  map[string]home // By partition. It is not changed once a layout is made.
	// ask is what it last asked to have placed, or nil. Unasked holds the partitions that have
	// been planned again since.
	ask     *ask
	unasked pmap.Sorted[*partition]

	// sent holds the memory of the partitions that have been sent a message since.
	sent map[string]memory
}

// Stop returns the result of a resource that is not to be run after all.
func (r *Result) Stop(c *Cluster, why error) *Result { return stopped(c, r.Resource, r, why) }

// stopped returns the result of a resource that cannot be planned. Previous may be nil. What
// cannot be read may be its weights or its replicas, so the room that it had stays taken.
func stopped(c *Cluster, r *Resource, previous *Result, why error) *Result {
	result := &Result{Resource: r, Err: why, Stopped: true, keys: c.Settings.Capacities.Keys, held: HeldUse(r)}
	if why == nil || previous == nil || !previous.weighedBy(c) {
		return result
	}
	for instance, weight := range previous.held {
		most := slices.Clone(weight)
		for k, amount := range result.held[instance] {
			most[k] = max(most[k], amount)
		}
		result.held[instance] = most
	}
	return result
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
	makes   bool // Whether it brings a replica into being.
	order   int  // Its place among the wanted messages of its partition.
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

// throttled reports whether the cluster config's throttles apply, which is to FULL_AUTO alone.
func (r *Result) throttled() bool { return r.basis != nil }

// DependsOn reports whether a change to an instance may change the plan.
func (r *Result) DependsOn(instance string) bool {
	onEvery := r.premises == nil || r.basis != nil || r.everyone != nil || r.withUnread != nil
	return onEvery || r.dependents[instance] > 0
}

// Busy reports whether a message is wanted or a transition is under way, so that
// [Admit] needs to see the result.
func (r *Result) Busy() bool { return len(r.offered) > 0 || len(r.running) > 0 }

// Recorded reports whether the stored record of holders says what the plan does.
func (r *Result) Recorded() bool { return r.unrecorded.Len() == 0 }

// RecordIsOverdue reports whether the stored record counts on a copy that is no longer
// current. A leader cannot acknowledge a write without that copy until the record is stored,
// so this is no time to put that off.
func (r *Result) RecordIsOverdue() bool { return r.overdue.Len() > 0 }

// Wanted returns the messages that exceed no state's bound, whichever of them are sent.
func (r *Result) Wanted() []Send {
	var wanted []Send
	r.offered.merge(func(_ lane, s *Send) bool {
		wanted = append(wanted, *s)
		return true
	})
	return wanted
}

// Awaiting returns the partitions that wait for a holder.
func (r *Result) Awaiting() []Awaiting {
	var awaiting []Awaiting
	for _, part := range r.troubled.All() {
		if part.awaiting != nil {
			awaiting = append(awaiting, *part.awaiting)
		}
	}
	return awaiting
}

// Unplaced returns the partitions that keep their replicas for want of a placement.
func (r *Result) Unplaced() []string {
	var unplaced []string
	for name, part := range r.troubled.All() {
		if part.lacksPlacement {
			unplaced = append(unplaced, name)
		}
	}
	return unplaced
}

// Changes yields, in order, the partitions whose entries in the views or in the record of
// holders may differ from those of another result, which may be nil.
func (r *Result) Changes(since *Result) iter.Seq[string] {
	return r.partitions.Diff(cmp.Or(since, &Result{}).partitions, func(a, b *partition) bool { return a == b })
}

// Targets yields the state that each replica is heading for, but for those that are
// to be dropped. A target may be a stop on the way, as for a replica that stands in
// as master. With every replica at its target, only a warm-up can still be wanted.
func (r *Result) Targets() iter.Seq2[Replica, string] {
	return func(yield func(Replica, string) bool) {
		for _, part := range r.partitions.All() {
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
		layout := r.layout
		if layout == nil {
			return
		}
		for position, partition := range layout.basis.partitions {
			place := layout.places[position]
			if !yield(partition, slices.Concat(place.list, place.reserved)) {
				return
			}
		}
	}
}

// Withdraw gives up the wanted messages, because the record of holders could not be
// stored. The resource must be planned again.
func (r *Result) Withdraw() { r.offered = nil }

// WithdrawUnrecorded gives up the messages of the partitions whose entries have yet to be
// stored. The others rest on nothing that the stored record lacks.
func (r *Result) WithdrawUnrecorded() {
	r.offered = r.offered.without(func(l lane) bool { return l.unrecorded })
}

func (r *Result) wakeAt(t time.Time) { r.Wake = rules.Earliest(r.Wake, t) }
