package writer

import (
	"context"
	"errors"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant/internal/session"
)

// A Question is the message that a reply answers.
type Question struct {
	// SenderPath is the node that shows its sender to be live.
	SenderPath string
	// Zxid is the transaction that created the message.
	Zxid int64
}

// Reply is [Create] for a reply, which is dropped if it would only pile up.
func Reply(path string, data []byte, to Question) *Write {
	return &Write{verb: create, path: path, data: data, question: &to}
}

// A sender is what is known of one recipient of replies.
type sender struct {
	hasQueue bool
	message.Asker
}

// withoutStrayReplies returns a copy of writes that lacks the replies which nobody will take.
func (w *Writer) withoutStrayReplies(ctx context.Context, writes []*Write) ([]*Write, error) {
	senders := map[string]*sender{} // By queue.
	kept := make([]*Write, 0, len(writes))
	for _, write := range writes {
		if write.question == nil {
			kept = append(kept, write)
			continue
		}
		queue, _ := core.Split(write.path)
		if senders[queue] == nil {
			found, err := w.findSender(ctx, queue, write.question.SenderPath)
			if err != nil {
				return nil, err
			}
			senders[queue] = found
		}
		if to := senders[queue]; to.hasQueue && to.TakesReply(write.question.Zxid) {
			to.Queued++
			kept = append(kept, write)
		}
	}
	return kept, nil
}

// findSender fails only for want of a connection. The paths come from a message, so any
// other error is that message's fault, and must not hold up the writes of the others.
func (w *Writer) findSender(ctx context.Context, queue, livePath string) (*sender, error) {
	queueStat, err := w.session.ZK.Stat(ctx, queue)
	if err != nil {
		return &sender{}, unlessOfNode(err)
	}
	liveStat, err := w.session.ZK.Stat(ctx, livePath)
	asker := message.Asker{Queued: int(queueStat.NumChildren), LiveSince: liveStat.Czxid}
	return &sender{hasQueue: true, Asker: asker}, unlessOfNode(err)
}

func unlessOfNode(err error) error {
	if session.Unusable(err) || errors.Is(err, helix.ErrDenied) {
		return nil
	}
	return err
}
