package participant

import (
	"context"
	"errors"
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

const (
	// syncInterval is the least time between two requests that the controller sync.
	syncInterval = 2 * time.Second
	// sweepInterval is the least time that the intake waits for leftovers to fall due,
	// so that a trickle of them is deleted in batches.
	sweepInterval = 250 * time.Millisecond
)

// An intake hands each new message to the part that it is for. It is one goroutine,
// and has no lock.
type intake struct {
	session *session.Session
	began   time.Time // When the participant took up the session.

	app      *application
	models   *session.Models
	inbox    *mailbox.Inbox
	outbox   *mailbox.Outbox
	executor *executor.Executor
	live     *live.Node
	freeze   *freeze
	asks     *asks
	board    *board

	lastSync  time.Time
	leftovers mailbox.Leftovers
}

// run returns when ctx ends or the instance is evicted.
func (in *intake) run(ctx context.Context) error {
	defer in.app.queueChanged(0) // A gauge must not show the queue of a session that is over.
	alarm := time.AfterFunc(sweepInterval, in.inbox.Wake)
	alarm.Stop() // It is set only while there are leftovers.
	defer alarm.Stop()
	for {
		messages, err := in.inbox.Next(ctx)
		if err != nil {
			return err
		}
		replaced := in.models.TakeReplaced()
		for _, model := range replaced {
			in.executor.ReplaceModel(model)
		}
		if err := in.handle(ctx, messages); err != nil {
			return err
		}
		if next := in.sweep(time.Now()); !next.IsZero() {
			alarm.Reset(max(time.Until(next), sweepInterval))
		}
		// Some may have lacked only their model. This comes last, so that none is being run or deleted.
		if len(replaced) > 0 {
			in.inbox.Repeat(in.leftovers.Orders())
		}
	}
}

func (in *intake) handle(ctx context.Context, messages []*mailbox.Message) error {
	situation := mailbox.Situation{
		Handlers: in.app,
		Session:  in.session.Name,
		Began:    in.began,
		Now:      time.Now(),
	}
	var left []*mailbox.Message
	for _, m := range messages {
		in.leftovers.Remove(m.Node)
		switch mailbox.Triage(m, situation) {
		case mailbox.Leave:
			left = append(left, m)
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
	in.leave(left, situation.Now)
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

// leave starts the grace of messages that nothing will act on. An order that is left
// holds up its partition, so that shows in the status at once.
func (in *intake) leave(messages []*mailbox.Message, now time.Time) {
	var overflow []*mailbox.Message
	var order *mailbox.Message
	for _, m := range messages {
		if !in.leftovers.Add(m, now) {
			overflow = append(overflow, m)
		}
		if m.IsOrder() && message.IsNew(m.Stored) {
			order = m
		}
	}
	in.refuse(overflow)
	if order != nil {
		in.session.Log.Warn("cannot carry out the controller's order", zap.Error(order.WhyLeft()))
		in.board.Fail(order.WhyLeft())
	}
}

// sweep deletes the leftovers whose grace is over. It returns when the next is due, or zero.
func (in *intake) sweep(now time.Time) time.Time {
	messages, orders, next := in.leftovers.Take(now)
	in.refuse(messages)
	for _, name := range orders {
		in.outbox.DiscardNamed(name)
	}
	return next
}

// refuse deletes messages, and answers each with an error. There may be thousands, so
// one of them stands for all in the log and the status.
func (in *intake) refuse(messages []*mailbox.Message) {
	if len(messages) == 0 {
		return
	}
	why := messages[0].WhyLeft()
	in.session.Log.Warn("refused messages", zap.Int("messages", len(messages)), zap.Error(why))
	in.board.update(func(s *Status) {
		s.Refused += len(messages)
		// Refusals can be routine, as Pinot's refreshes are, so they hide no other error.
		if _, onlyRefusal := errors.AsType[refusalError](s.Err); onlyRefusal || s.Err == nil {
			s.Err = refusalError{why}
		}
	})
	in.app.messagesRefused(len(messages))
	for _, m := range messages {
		in.outbox.FinishMessage(m, nil, m.WhyLeft())
	}
}

// A refusalError says why a message was refused.
type refusalError struct{ error }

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
