package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// QueueMessage queues a message of the application's own.
func (e *Executor) QueueMessage(m *mailbox.Message) {
	j := &job{
		class: class{kind: messageJob},
		key:   replica.Key{Resource: m.Resource, Partition: m.Partition},
		run:   func(ctx context.Context) { e.runMessage(ctx, m) },
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.scheduler.add(j.class, j)
}

func (e *Executor) runMessage(ctx context.Context, m *mailbox.Message) {
	answer, failure := e.callForMessage(ctx, m)
	// As in Java, only a timeout earns another attempt.
	for retries := m.Retries(); retries > 0 && errors.Is(failure, mailbox.ErrTimedOut); retries-- {
		answer, failure = e.callForMessage(ctx, m)
	}
	e.finishMessage(m, answer, failure)
}

func (e *Executor) callForMessage(ctx context.Context, m *mailbox.Message) (map[string]string, error) {
	var answer map[string]string
	result := e.call(ctx, handlerCall{
		// The monitor bounds the stuck calls of one name, so the name has nothing that tells messages apart.
		name:    strings.TrimSpace(fmt.Sprintf("the handler of message %s %.100s", m.Type, m.Subtype)),
		timeout: m.Timeout,
		handler: func(ctx context.Context) (err error) {
			answer, err = e.cfg.Application.Message(ctx, m)
			return err
		},
	})
	if errors.Is(result.err, helix.ErrStuck) {
		return nil, result.err
	}
	return answer, result.err
}

func (e *Executor) finishMessage(m *mailbox.Message, answer map[string]string, failure error) {
	if failure != nil && e.ctx.Err() == nil {
		e.cfg.Log.Warn("message handler failed",
			zap.String("type", m.Type), zap.String("subtype", m.Subtype), zap.Error(failure))
	}
	e.cfg.Outbox.FinishMessage(m, answer, failure)
}
