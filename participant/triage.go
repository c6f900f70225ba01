package participant

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/warmup"
)

// An incoming is a message in our queue.
type incoming struct {
	message.Message
	record *helix.Record
	node   string // Its name in the queue.
	zxid   int64  // When it was created.
	model  *helix.StateModel

	unfinished int   // Transitions of it that are queued or running.
	failure    error // Of the first that did not succeed.
}

func newIncoming(node string, zxid int64, r *helix.Record) *incoming {
	return &incoming{Message: message.Parse(r), record: r, node: node, zxid: zxid}
}

func (m *incoming) factory() factory {
	return factory{m.Model, cmp.Or(m.Factory, message.DefaultFactory)}
}

func (m *incoming) relayed() bool { return m.Subtype == message.SubtypeRelayed }

func (m *incoming) retries() int64 {
	return max(min(m.record.Int(message.FieldRetries, 0), maxRetries), 0)
}

func (m *incoming) expired(now time.Time) bool {
	since := m.Created
	if m.relayed() {
		since = message.Time(m.record, message.FieldRelayTime)
	}
	period := message.Duration(m.record, message.FieldExpiry)
	return period > 0 && !since.IsZero() && now.After(since.Add(period))
}

// A verdict is what to do with a message.
type verdict int

const (
	leave   verdict = iota
	discard         // Delete it.
	resync          // Delete it, and tell the controller that it has our session wrong.
	reject          // Count a failed attempt, and in the end mark it unprocessable.
	accept
)

// A situation is all that triage knows beside the message.
type situation struct {
	*settings
	session    string
	began, now time.Time
	// asked reports whether a correlation id is one of ours.
	asked func(correlation string) bool
}

// triage decides as Java's HelixTaskExecutor does, as far as the message alone
// tells. Each partition of an accepted transition must still pass applies.
func triage(m *incoming, s situation) verdict {
	switch {
	case m.Type == message.TypeNoOp:
		return discard
	case m.TargetSession != s.session && m.TargetSession != message.Any:
		if m.TargetSession != "" && m.Created.After(s.began) {
			return resync
		}
		return discard
	case !message.IsNew(m.record):
		return leave
	case m.expired(s.now):
		return discard
	case !s.handles(m):
		return leave
	case !s.wellFormed(m):
		return reject
	}
	return accept
}

// reserved reports whether the participant deals with a type of message itself.
func reserved(messageType string) bool {
	return slices.Contains([]string{
		message.TypeTransition, message.TypeCancellation, message.TypeReply,
		message.TypeNoOp, message.TypeStatusChange, warmup.Name,
	}, messageType)
}

func (s situation) handles(m *incoming) bool {
	switch m.Type {
	case message.TypeTransition:
		return m.Model == "" || s.handlers[m.factory()] != nil
	case warmup.Name:
		return s.onWarmUp != nil
	}
	return reserved(m.Type) || s.messageHandler(m) != nil
}

func (s situation) wellFormed(m *incoming) bool {
	switch m.Type {
	case message.TypeTransition:
		return m.model != nil && m.From != "" && m.To != "" && storable(m)
	case warmup.Name:
		return storable(m)
	case message.TypeReply:
		return s.asked(m.Correlation)
	case message.TypeStatusChange:
		return m.To == statusFrozen || m.To == statusNormal
	}
	return true
}

// storable reports whether the states of a message's partitions have a place.
func storable(m *incoming) bool {
	return helix.CheckName(m.Resource) == nil && !slices.ContainsFunc(m.Partitions(), func(partition string) bool {
		if m.BucketSize == 0 {
			return partition == ""
		}
		bucket, err := layout.Bucket(partition, m.BucketSize)
		return err != nil || helix.CheckName(bucket) != nil
	})
}

// applies reports whether a transition can run on a replica. One that cannot is
// stale or a repeat, and no reason for ERROR.
func applies(from, to, state string, busy bool) bool {
	return !busy && !strings.EqualFold(state, to) && (from == message.Any || strings.EqualFold(state, from))
}

// stateNamed returns a model's spelling of a state, and whether it has the state.
func stateNamed(model *helix.StateModel, name string) (string, bool) {
	for _, s := range append(model.States(), helix.State{Name: helix.Error}, helix.State{Name: helix.Dropped}) {
		if strings.EqualFold(s.Name, name) {
			return s.Name, true
		}
	}
	return name, false
}
