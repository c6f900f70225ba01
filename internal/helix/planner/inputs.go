// Package planner decides what a controller does. [Plan] takes one resource
// from its ideal and current states to the transitions that may start, [Admit]
// throttles those of all resources, and [ExternalView] sums a resource up. They
// do no I/O and read no clock.
package planner

import (
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// A Cluster is what all resources have in common.
type Cluster struct {
	Now         time.Time
	Settings    Settings
	Maintenance bool
	// Instances holds all that are configured or live, and Names their sorted names.
	Instances map[string]*Instance
	Names     []string
	// Revision returns an instance's revision of a capability, 0 if unknown.
	Revision func(instance, capability string) int
}

// An Instance is a participant.
type Instance struct {
	Name    string
	Session string // Empty unless it is live.
	// Config is nil if it is missing or unreadable. The instance then keeps what
	// it has and is sent nothing.
	Config *instanceconfig.Config
	// OfflineSince is when an instance that is not live was lost.
	OfflineSince time.Time
	// UnreadMessage says that its queue holds something that could not be read,
	// which may be any transition.
	UnreadMessage bool
}

func (i *Instance) live() bool { return i != nil && i.Session != "" }

// managed reports whether the instance may be sent messages.
func (i *Instance) managed() bool { return i.live() && i.Config != nil }

// A Resource is all that is known of one resource.
type Resource struct {
	Name   string
	Ideal  *helix.IdealState // Nil once it is dropped.
	Model  *helix.StateModel
	Config *helix.Record // May be nil.
	// States holds the current states of live instances.
	States map[string]*helix.CurrentState
	// Held reports whether a lost instance had a partition in its last session.
	// It is asked only of those that keep their place for a delay.
	Held func(instance, partition string) bool
	// Pending holds what live instances have queued for their present sessions.
	Pending []Pending
	// WarmUps holds what live instances report of warm-ups in their present sessions.
	WarmUps map[Replica]WarmUp
}

// Field returns a simple field of the ideal state or, once that is dropped, of
// a current state.
func (r *Resource) Field(name string) string {
	if r.Ideal != nil {
		return r.Ideal.Field(name)
	}
	var value string
	for _, state := range r.States {
		value = max(value, state.Field(name))
	}
	return value
}

// A Replica names one instance's copy of a partition.
type Replica struct{ Instance, Partition string }

// A Kind is what a message asks for.
type Kind int

// The kinds of message.
const (
	Transition Kind = iota
	Cancellation
	WarmUpRequest
)

// A Pending is one partition's part of a queued message.
type Pending struct {
	Replica
	helix.Hop
	Kind    Kind
	ID      string
	Batched bool
}

// A Send is a message to be sent.
type Send struct {
	Replica
	helix.Hop
	Kind     Kind
	Resource string

	urgency urgency
	session string
	model   string
	cancels string // The id of the transition that a cancellation is for.
}

// An urgency orders transitions when not all may start, the least first.
type urgency int

const (
	failOver urgency = iota // Into a top state that lacks a holder.
	recovery                // The partition lacks its minimum of active replicas.
	balance
)
