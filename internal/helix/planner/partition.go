package planner

import (
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A partition is the replicas that exist or are meant to, and the plan for them. Once that is
// made it is not changed, and later results share it.
type partition struct {
	name     string
	replicas []*replica
	// absent holds the instances that the plan looked for, and that are not live.
	absent []string
	// replaces is the base's plan of the partition, or nil. It is cleared once this one is made.
	replaces *partition
	copies

	listed   bool // Whether the ideal state has it.
	gone     bool // Whether nothing tells of it any longer.
	deleted  bool // Whether it was taken out of the ideal state on purpose.
	unplaced bool // Whether it is still wanted, but has no placement.
	ordered  bool // Whether a CUSTOMIZED placement says all there is to say.

	weight rules.Amounts // What each replica uses, or nil.

	count   int // The replicas that it should have.
	minimum int // The active replicas below which it is in recovery, and drops none.

	outcome
}

// An outcome is one partition's share of a [Result].
type outcome struct {
	wanted   []Send
	running  []Send // The pending transitions, which count against the limits.
	purge    []Pending
	wake     time.Time
	problem  error
	awaiting *Awaiting
	memory   memory

	lacksPlacement bool // Whether it keeps replicas for want of one.
	hasEntry       bool // Whether the record of holders is to have its entry.
	unrecorded     bool // Whether the stored record says otherwise.
	overdue        bool // Whether that counts on a copy which is no longer current.
}

func (o *outcome) wakeAt(t time.Time) { o.wake = rules.Earliest(o.wake, t) }

// noteProblem keeps the first of a partition's problems.
func (o *outcome) noteProblem(err error) {
	if o.problem == nil {
		o.problem = err
	}
}

// A replica is on a live instance.
type replica struct {
	*Instance
	state   string // The initial state unless it is stored.
	stored  bool   // Whether the instance reports it.
	stays   bool   // Whether it counts toward [PlannedLoad].
	target  string
	queued  []*Pending // All of its messages.
	pending *Pending   // The queued transition that starts from state.
}

// replica returns an instance's replica, adding it if need be. It is nil if the instance is
// not live. Either way, the partition is planned again when that instance changes.
func (p *planning) replica(part *partition, instance string) *replica {
	if r := part.replicaOn(instance); r != nil {
		return r
	}
	i := p.cluster.Instances[instance]
	if !i.Live() {
		if !slices.Contains(part.absent, instance) {
			part.absent = append(part.absent, instance)
		}
		return nil
	}
	if part.replicas == nil {
		const usual = 4 // Three, and one that is being made.
		part.replicas = make([]*replica, 0, usual)
	}
	r := &replica{Instance: i, state: p.model.Initial(), target: helix.Dropped}
	part.replicas = append(part.replicas, r)
	return r
}

func (part *partition) replicaOn(instance string) *replica {
	for _, r := range part.replicas {
		if r.Name == instance {
			return r
		}
	}
	return nil
}

// dependsOn reports whether the partition's plan looked at an instance.
func (part *partition) dependsOn(instance string) bool {
	return part.replicaOn(instance) != nil || slices.Contains(part.absent, instance)
}

// hasQueued reports whether a message of some kind waits for the replica.
func (r *replica) hasQueued(kind Kind) bool {
	return slices.ContainsFunc(r.queued, func(m *Pending) bool { return m.Kind == kind })
}

func (r *replica) mayLead() bool { return rules.MayLead(r.Config) }

// disabled reports whether a replica is to be held in its initial state.
func (p *planning) disabled(part *partition, r *replica) bool {
	return rules.Disabled(r.Config, p.resource.Name, part.name)
}
