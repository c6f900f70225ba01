// Package warmup holds the names by which a controller asks a participant to
// warm a replica up, and the participant reports its progress.
//
// The request is a message for one session, with a resource, a partition and
// the state that the replica is to be promoted to. The participant keeps a
// customized state with an entry for each partition, and deletes the request
// only after writing [Warm] or [Failed] there. Any transition of the partition
// cancels its warm-up and removes the entry. Entries of another session count
// for nothing.
package warmup

import "github.com/strand/strand/internal/helix/rules/field"

const (
	// Name is the capability's name, the message's type and the customized
	// state's type.
	Name = "STRAND_WARM_UP"
	// Revision is the capability's revision.
	Revision = 1

	// FormatField is the customized state's simple field that holds [Format].
	FormatField = "FORMAT_VERSION"
	// Format is the customized state's format version.
	Format = "1"
)

// The keys of a partition's entry.
const (
	StateKey   = field.CurrentState
	LagKey     = "LAG"
	SessionKey = field.Session
	RequestKey = "MSG_ID"
)

// The states of a warm-up.
const (
	Warming = "WARMING"
	Warm    = "WARM"
	Failed  = "FAILED"
)
