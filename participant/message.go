package participant

import (
	"context"
	"time"

	"github.com/strand/strand/internal/helix/message"
)

// UserMessage is the type that applications, Pinot among them, give their
// messages. They tell them apart by subtype.
const UserMessage = message.TypeUser

// A Message is what one instance of a cluster has to say to others.
type Message struct {
	// Type selects the recipient's handler. Empty means [UserMessage].
	Type    string
	Subtype string
	// Fields, Lists and Maps are the content. A received message has Helix's own
	// fields among them.
	Fields map[string]string
	Lists  map[string][]string
	Maps   map[string]map[string]string
	// Timeout, if positive, bounds the recipient's handler. One that outlasts it
	// is called again as often as the field RETRY_COUNT says, ten times at most.
	Timeout time.Duration

	// Sender names who sent a received message. Resource and Partition say what
	// it is about, and are set in sending from what the [Criteria] matched.
	Sender, Resource, Partition string
}

// A MessageHandler acts on a message. Its result or error goes to the sender, if
// that asked for a reply. Handlers run concurrently. A message that was sent to
// any session is handled again if the session ends before it is done.
type MessageHandler func(context.Context, Message) (result map[string]string, err error)
