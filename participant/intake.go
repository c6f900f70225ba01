package participant

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/session"
)

// syncInterval is the least time between two requests that the controller sync.
const syncInterval = 2 * time.Second

// An intake hands each new message to the part that it is for. It is one goroutine,
// and has no lock.
type intake struct {
	session *session.Session
	began   time.Time // When the participant took up the session.

	app      *application
	inbox    *mailbox.Inbox
	outbox   *mailbox.Outbox
	executor *executor.Executor
	live     *live.Node
	freeze   *freeze
	asks     *asks
	board    *board

	lastSync time.Time
}

// run returns when ctx ends or the instance is evicted.
func (in *intake) run(ctx context.Context) error {
	defer in.app.queueListed(0) // A gauge must not show the queue of a session that is over.
	for {
		messages, err := in.inbox.Next(ctx)
		if err != nil {
			return err
		}
		if err := in.handle(ctx, messages); err != nil {
			return err
		}
	}
}

func (in *intake) handle(ctx context.Context, messages []*mailbox.Message) error {
	situation := mailbox.Situation{
		Handlers: in.app,
		Session:  in.session.Name,
		Began:    in.began,
		Now:      time.Now(),
		Asked:    in.asks.ours,
	}
	for _, m := range messages {
		switch mailbox.Triage(m, situation) {
		case mailbox.Leave:
			in.leave(m)
		case mailbox.Discard:
			in.outbox.Discard(m)
		case mailbox.Resync:
			in.outbox.Discard(m)
			in.requestSync(situation.Now)
		case mailbox.Reject:
			in.outbox.Reject(m)
		case mailbox.Accept:
			if err := in.accept(ctx, m); err != nil {
				return err
			}
		}
	}
	// Only now, so that a cancellation overtakes a transition that came with it.
	in.executor.Dispatch()
	return nil
}

func (in *intake) accept(ctx context.Context, m *mailbox.Message) error {
	switch m.Type {
	case message.TypeTransition:
		in.executor.QueueTransition(m)
	case message.TypeCancellation:
		in.executor.CancelTransition(m)
	case message.TypeStatusChange:
		return in.changeStatus(ctx, m)
	case message.TypeReply:
		in.asks.deliver(m)
		in.outbox.Discard(m)
	case warmup.Name:
		in.executor.QueueWarmUp(m)
	default:
		in.executor.QueueMessage(m)
	}
	return nil
}

// leave says why a new message stays in the queue. A transition that stays holds
// up its partition for good, so that shows in the status too.
func (in *intake) leave(m *mailbox.Message) {
	if !message.IsNew(m.Stored) {
		return
	}
	in.session.Log.Warn("no handler for a message",
		zap.String("message", m.Node), zap.String("type", m.Type), zap.String("model", m.Model))
	if m.Type == message.TypeTransition {
		in.board.Fail(fmt.Errorf("resource %q needs a handler for state model %q, factory %q",
			m.Resource, m.Model, m.FactoryName()))
	}
}

func (in *intake) requestSync(now time.Time) {
	if now.Sub(in.lastSync) < syncInterval {
		return
	}
	in.lastSync = now
	in.outbox.RequestSync()
}

// changeStatus freezes or thaws the instance, and shows that in its live node.
func (in *intake) changeStatus(ctx context.Context, m *mailbox.Message) error {
	frozen := m.To == field.StatusFrozen
	if !frozen {
		in.freeze.end()
	} else if err := in.freeze.begin(ctx, in.session); err != nil {
		return err
	}
	in.outbox.FinishStatusChange(m, in.live.Record(frozen))
	return nil
}
