package executor

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/strand/strand/participant/internal/mailbox"
)

// QueueMessage queues a message of the application's own.
func (e *Executor) QueueMessage(m *mailbox.Message) {
	j := &job{
		class: class{kind: messageJob},
		run:   func(ctx context.Context) { e.runMessage(ctx, m) },
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.scheduler.add(j.class, j)
}

func (e *Executor) runMessage(ctx context.Context, m *mailbox.Message) {
	var answer map[string]string
	var failure error
	defer func() { e.finishMessage(m, answer, failure) }()

	handle := func(ctx context.Context) (err error) {
		answer, err = e.cfg.Application.Message(ctx, m)
		return err
	}
	for range 1 + m.Retries() {
		failure = errGoexit // It stands if the call never returns.
		failure = e.call(ctx, m.Timeout, handle).err
		// As in Java, only a timeout earns another attempt.
		if !errors.Is(failure, mailbox.ErrTimedOut) {
			return
		}
	}
}

func (e *Executor) finishMessage(m *mailbox.Message, answer map[string]string, failure error) {
	if failure != nil && e.ctx.Err() == nil {
		e.cfg.Log.Warn("message handler failed",
			zap.String("type", m.Type), zap.String("subtype", m.Subtype), zap.Error(failure))
	}
	e.cfg.Outbox.FinishMessage(m, answer, failure)
}
