package mailbox

import (
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/helix/znrecord"
)

// A Verdict is what to do with a message.
type Verdict int

// The verdicts.
const (
	Leave   Verdict = iota // Let it stay in the queue, among the [Leftovers].
	Discard                // Delete it.
	Resync                 // Delete it, and tell the controller that it has our session wrong.
	Reject                 // Count a failed attempt, and in the end mark it unprocessable.
	Accept                 // Act on it.
)

// Handlers tells what the application has handlers for.
type Handlers interface {
	HandlesModel(model, factory string) bool
	HandlesMessage(messageType, subtype string) bool
	HandlesWarmUps() bool
}

// A Situation is all that [Triage] knows beside the message.
type Situation struct {
	Handlers Handlers
	// Session is the name of ours, and Began is when we took it up.
	Session string
	Began   time.Time
	Now     time.Time
}

// Triage decides as Java's HelixTaskExecutor does, as far as the message alone
// tells. Whether an accepted transition fits its replica is for the executor to say.
// Unlike Java, it accepts a reply that nobody awaits, so that it is deleted.
func Triage(m *Message, s Situation) Verdict {
	switch {
	case m.Unreadable:
		return Leave
	case m.Type == message.TypeNoOp:
		return Discard
	case m.TargetSession != s.Session && m.TargetSession != message.Any:
		if m.TargetSession != "" && m.Created.After(s.Began) {
			return Resync
		}
		return Discard
	case !message.IsNew(m.Stored):
		return Leave
	case m.expired(s.Now):
		return Discard
	case !handles(s.Handlers, m), m.modelMissing:
		return Leave
	case !wellFormed(m):
		return Reject
	}
	return Accept
}

// Reserved reports whether the participant deals with a type of message itself.
func Reserved(messageType string) bool {
	return slices.Contains([]string{
		message.TypeTransition, message.TypeCancellation, message.TypeReply,
		message.TypeNoOp, message.TypeStatusChange, warmup.Name,
	}, messageType)
}

func handles(h Handlers, m *Message) bool {
	switch m.Type {
	case message.TypeTransition:
		// One that names no model passes here, to be rejected as malformed.
		return m.Model == "" || h.HandlesModel(m.Model, m.FactoryName())
	case warmup.Name:
		return h.HandlesWarmUps()
	}
	return Reserved(m.Type) || h.HandlesMessage(m.Type, m.Subtype)
}

func wellFormed(m *Message) bool {
	switch m.Type {
	case message.TypeTransition:
		return m.Definition != nil && m.From != "" && m.To != "" && storable(m)
	case warmup.Name:
		return storable(m)
	case message.TypeStatusChange:
		return m.To == field.StatusFrozen || m.To == field.StatusNormal
	}
	return true
}

// storable reports whether the states of a message's partitions have a place.
func storable(m *Message) bool {
	if helix.CheckName(m.Resource) != nil {
		return false
	}
	for _, partition := range m.Partitions() {
		if !partitionStorable(partition, m.BucketSize) {
			return false
		}
	}
	return true
}

func partitionStorable(partition string, bucketSize int) bool {
	if bucketSize == 0 {
		return partition != ""
	}
	bucket, err := znrecord.Bucket(partition, bucketSize)
	return err == nil && helix.CheckName(bucket) == nil
}
