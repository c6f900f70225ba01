// Package mailbox is an instance's message queue under one session. The [Inbox]
// reads each message once, [Triage] decides what to do with it, and the [Outbox]
// deletes it and sends what follows from it.
package mailbox

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
)

const (
	// maxRetries bounds a message's RETRY_COUNT, which is its sender's to set.
	maxRetries = 10
	// maxErrorText bounds an error's text in a record, in bytes.
	maxErrorText = 256
)

// ErrTimedOut reports that a handler has outlasted its message's TIMEOUT.
var ErrTimedOut = fmt.Errorf("the message's timeout passed: %w", context.DeadlineExceeded)

// A Message is one that was read from the instance's queue.
type Message struct {
	message.Message
	// Stored is all of it, as it was read.
	Stored *helix.Record
	// Node is its name in the queue.
	Node string
	// Zxid is the transaction that created it. A promotion's fencing token is made from it.
	Zxid int64
	// Definition is the state model of a transition. It is nil if the application has
	// no handler for that, or the cluster no usable definition.
	Definition *rules.Model
	// Unreadable says that nothing is known of it but its Node.
	Unreadable bool

	// modelMissing says that a transition has a handler, and lacks only its Definition.
	modelMissing bool
	// modified is the transaction that last changed it.
	modified int64
}

// Parse returns the message in a record, without its Definition.
func Parse(node string, zxid int64, r *helix.Record) *Message {
	return &Message{Message: message.Parse(r), Stored: r, Node: node, Zxid: zxid}
}

// dropContent keeps of the stored record only what it takes to triage and answer the
// message, so that a backlog which nothing handles costs little memory.
func (m *Message) dropContent() {
	envelope := &helix.Record{ID: m.Stored.ID, Simple: map[string]string{}}
	for _, name := range []string{
		message.FieldState, message.FieldExpiry, message.FieldRelayTime,
		message.FieldSourceType, message.FieldSourceCluster,
	} {
		if value, ok := m.Stored.Simple[name]; ok {
			envelope.Simple[name] = value
		}
	}
	m.Stored = envelope
}

// FactoryName returns the name of the state model factory that a transition is for.
func (m *Message) FactoryName() string { return cmp.Or(m.Factory, message.DefaultFactory) }

// Retries returns how many more attempts the message allows.
func (m *Message) Retries() int64 {
	return max(min(m.Stored.Int(message.FieldRetries, 0), maxRetries), 0)
}

// TriggeredBy names who set off a transition: its sender, or the instance that relayed it.
func (m *Message) TriggeredBy() string {
	if m.relayed() {
		return m.Stored.Simple[message.FieldRelayFrom]
	}
	return m.Source
}

func (m *Message) relayed() bool { return m.Subtype == message.SubtypeRelayed }

// expired reports whether the expiry period has passed. That of a relayed message
// runs from when it was relayed, not from when the controller made it.
func (m *Message) expired(now time.Time) bool {
	since := m.Created
	if m.relayed() {
		since = message.Time(m.Stored, message.FieldRelayTime)
	}
	period := message.Duration(m.Stored, message.FieldExpiry)
	if period == 0 || since.IsZero() {
		return false
	}
	return now.After(since.Add(period))
}

// ErrorText returns an error as it may be stored: short, and valid UTF-8.
func ErrorText(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "?")
}
