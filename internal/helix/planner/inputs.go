package planner

import (
	"iter"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
)

// A Cluster is what all resources have in common.
type Cluster struct {
	Now         time.Time
	Settings    rules.Cluster
	Maintenance bool
	// Instances holds all that are configured or live, and Names their sorted names.
	Instances map[string]*Instance
	Names     []string
	// Swaps is what [Cluster.FindSwaps] returns for those instances.
	Swaps []rules.Swap
	// Capabilities must not change while a plan is made.
	Capabilities rules.Capabilities
	// Postponed holds the resources that have changed, and that a later call of [PlanAll] is to plan.
	Postponed map[string]bool
}

// configs yields the instances that have a readable config, in the order of their names.
func (c *Cluster) configs() iter.Seq2[string, *instanceconfig.Config] {
	return func(yield func(string, *instanceconfig.Config) bool) {
		for _, name := range c.Names {
			if config := c.Instances[name].Config; config != nil && !yield(name, config) {
				return
			}
		}
	}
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
	// LeftOut says that it is running, but counts as lost until maintenance ends.
	LeftOut bool
	// UnreadMessage says that its queue holds something that could not be read,
	// which may be any transition.
	UnreadMessage bool
	// What a live instance says of its data, and of leading.
	Storage    rules.Storage
	Reluctance rules.Reluctance
}

// Live reports whether the instance, which may be nil, has a session.
func (i *Instance) Live() bool { return i != nil && i.Session != "" }

// Managed reports whether the instance, which may be nil, may be sent messages.
func (i *Instance) Managed() bool { return i.Live() && i.Config != nil }

// A Resource is all that is known of one resource.
type Resource struct {
	Name     string
	Ideal    *helix.IdealState // Nil once it is dropped.
	Settings rules.Resource
	Model    *helix.StateModel
	// Weights is nil if the resource uses no capacity.
	Weights *rules.Weights
	// Problem says why it cannot be planned. What could be read of it still takes up room.
	Problem error
	// States holds the current states of live instances.
	States map[string]*helix.CurrentState
	// Pending holds what live instances have queued for their present sessions.
	Pending Queued
	// WarmUps holds what live instances report of warm-ups in their present sessions.
	WarmUps map[Replica]WarmUp
	// Holders is the stored record of who holds each partition's data.
	Holders holders.Index
	// HoldersOutdated says that a controller that does not keep that record has led since.
	HoldersOutdated bool
	// Pasts holds, by instance, what the present states do not show. A lost instance's is
	// needed only if [Missed] names it, and a live one's only where the record does not
	// vouch for one of its idle replicas.
	Pasts map[string]Past
}

// A Past is what an instance's current states tell of earlier times. It is immutable.
type Past struct {
	// LastHeld is what it reported in its last session. It is nil if the instance is live.
	LastHeld *helix.CurrentState
	// Promoted holds, for each partition that it has led, when it last began to.
	Promoted map[string]time.Time
	// Testimony holds, by partition, what a live instance says of the copies that it had
	// when the cluster was restored.
	Testimony map[string]holders.Testimony
}

// Vouches reports whether the record of holders has a partition, and is up to date.
func (r *Resource) Vouches(partition string) bool {
	entry, recorded := r.Holders.Get(partition)
	return recorded && entry.Restored == nil && !r.HoldersOutdated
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
	Kind Kind
	ID   string
	// Batched says that the message has other parts, and so cannot be cancelled or
	// deleted for this one's sake.
	Batched bool
	// Relayed says that the message is not in the queue yet, and that another participant
	// is to put it there. Lapses, unless it is zero, is when it can no longer come.
	Relayed bool
	Lapses  time.Time
}

// MovesFrom reports whether this is a transition that a replica in a state has yet
// to make. One that the state has outrun is only waiting to be deleted.
func (m *Pending) MovesFrom(state string) bool {
	if m.Kind != Transition {
		return false
	}
	if m.From == message.Any {
		return !strings.EqualFold(m.To, state)
	}
	return strings.EqualFold(m.From, state)
}
