package participant

import (
	"context"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/locate"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// An application is the program's handlers and hooks, as the options gave them. The
// parts of a term call them through it, in their own types. It does not change once
// the options have been applied.
type application struct {
	transitions  map[factory]Handler
	messageTypes map[string]MessageHandler
	subtypes     map[string]MessageHandler // Of UserMessage.
	reset        func(replica.Entry)
	warmUp       func(context.Context, WarmUp) error
	hooks        []Hooks
	// monitor runs the hooks. It is the participant's.
	monitor *callback.Monitor
}

// A factory is what Java finds a transition's handler by.
type factory struct{ model, name string }

func newApplication() *application {
	return &application{
		transitions:  map[factory]Handler{},
		messageTypes: map[string]MessageHandler{},
		subtypes:     map[string]MessageHandler{},
	}
}

func (a *application) HandlesModel(model, factoryName string) bool {
	return a.transitions[factory{model: model, name: factoryName}] != nil
}

func (a *application) HandlesMessage(messageType, subtype string) bool {
	return a.messageHandler(messageType, subtype) != nil
}

func (a *application) HandlesWarmUps() bool { return a.warmUp != nil }

func (a *application) messageHandler(messageType, subtype string) MessageHandler {
	if messageType == UserMessage && a.subtypes[subtype] != nil {
		return a.subtypes[subtype]
	}
	return a.messageTypes[messageType]
}

// A termApplication is the application within one term, whose handlers locate by its session.
type termApplication struct {
	*application
	locator *locate.Locator
}

func (a termApplication) Transition(ctx context.Context, t executor.Transition) error {
	handler := a.transitions[factory{model: t.Model, name: t.Factory}]
	public := publicTransition(t)
	public.locator = a.locator
	return handler(ctx, public)
}

func publicTransition(t executor.Transition) Transition {
	return Transition{
		Resource:  t.Resource,
		Partition: t.Partition,
		Model:     t.Model,
		From:      t.From,
		To:        t.To,
		Token:     t.Token,
	}
}

func (a *application) Message(ctx context.Context, m *mailbox.Message) (map[string]string, error) {
	content := m.Stored.Clone() // The handler may change it, and may be called again.
	handler := a.messageHandler(m.Type, m.Subtype)
	return handler(ctx, Message{
		Type:      m.Type,
		Subtype:   m.Subtype,
		Fields:    content.Simple,
		Lists:     content.Lists,
		Maps:      content.Maps,
		Timeout:   m.Timeout,
		Sender:    m.Source,
		Resource:  m.Resource,
		Partition: m.Partition,
	})
}

func (a *application) WarmUp(ctx context.Context, m *mailbox.Message, report func(lag int64)) error {
	return a.warmUp(ctx, WarmUp{Resource: m.Resource, Partition: m.Partition, To: m.To, report: report})
}
