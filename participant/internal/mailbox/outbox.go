package mailbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/participant/internal/writer"
)

// An Outbox turns what becomes of messages into writes for the state writer. It has
// no state of its own, and only [Outbox.Send] waits.
type Outbox struct {
	session *session.Session
	writer  *writer.Writer
	queue   string // The instance's own.
}

// NewOutbox returns an outbox that submits its writes to w.
func NewOutbox(s *session.Session, w *writer.Writer) *Outbox {
	return &Outbox{session: s, writer: w, queue: s.Abs(layout.Messages(s.Instance))}
}

// Discard deletes a message.
func (o *Outbox) Discard(m *Message) { o.writer.Submit(o.deletion(m)) }

// DiscardNamed deletes a message by its name in the queue.
func (o *Outbox) DiscardNamed(name string) { o.writer.Submit(writer.DeleteMessage(o.queue, name)) }

// DiscardTransition deletes a transition that had nothing to do. It may repeat one
// whose state cannot be stored, and then it stays as that one does.
func (o *Outbox) DiscardTransition(m *Message) {
	o.writer.SubmitAfterState(m.Resource, m.Partitions(), o.deletion(m))
}

// FinishTransition deletes a transition whose states have been set, and answers it.
// Failure is that of the first partition that did not succeed, or nil.
func (o *Outbox) FinishTransition(m *Message, failure error) {
	var writes []*writer.Write
	// A transition for any session stores no state, so nothing may follow from it.
	if failure == nil && m.TargetSession != message.Any {
		writes = o.relays(m)
	}
	writes = append(writes, o.deletion(m))
	if reply := o.reply(m, nil, failure); reply != nil {
		writes = append(writes, reply)
	}
	o.writer.SubmitAfterState(m.Resource, m.Partitions(), writes...)
}

// FinishMessage deletes a message that is no transition, and answers it.
func (o *Outbox) FinishMessage(m *Message, result map[string]string, failure error) {
	writes := []*writer.Write{o.deletion(m)}
	if reply := o.reply(m, result, failure); reply != nil {
		writes = append(writes, reply)
	}
	o.writer.Submit(writes...)
}

// FinishStatusChange replaces the record of the live node, and then deletes the
// message that asked for that.
func (o *Outbox) FinishStatusChange(m *Message, live *helix.Record) {
	var writes []*writer.Write
	if data, ok := o.encode(o.session.LivePath, live); ok {
		writes = append(writes, writer.Overwrite(o.session.LivePath, data))
	}
	o.writer.Submit(append(writes, o.deletion(m))...)
}

// Reject rewrites a message with one attempt fewer, and so it is read again. With
// none left it is marked unprocessable, and stays in the queue for its grace.
func (o *Outbox) Reject(m *Message) {
	left := m.Retries() - 1
	m.Stored.Simple[message.FieldRetries] = strconv.FormatInt(left, 10)
	if left <= 0 {
		m.Stored.Simple[message.FieldState] = message.StateUnprocessable
		o.session.Log.Warn("message is unprocessable", zap.String("message", m.Node), zap.String("type", m.Type))
	}
	if data, ok := o.encode(core.Join(o.queue, m.Node), m.Stored); ok {
		o.writer.Submit(writer.RewriteMessage(o.queue, m.Node, data))
	}
}

// RequestSync has a Java controller read the live instances again. Every instance
// uses the same id, so the controller's queue holds one such request at most.
func (o *Outbox) RequestSync() {
	request := message.Message{
		ID:            "SESSION-SYNC",
		Type:          message.TypeSessionChange,
		Source:        o.session.Instance,
		Target:        "ANY",
		TargetSession: message.Any,
	}
	if write := o.post(o.session.Abs(layout.ControllerMessages.Child(request.ID)), request.Record()); write != nil {
		o.writer.Submit(write)
	}
}

// Send puts each message in the queue of the recipient that it names, and returns
// the recipient of each that was stored. If one cannot be encoded, none is sent.
func (o *Outbox) Send(ctx context.Context, messages []*helix.Record) (recipients []string, err error) {
	writes := make([]*writer.Write, len(messages))
	for i, r := range messages {
		path := core.Join(o.queueOf(r.Simple[message.FieldTarget]), r.ID)
		data, err := o.session.Cluster.Codec().Encode(path, r)
		if err != nil {
			return nil, err
		}
		writes[i] = writer.Create(path, data)
	}
	full, err := o.fullQueues(ctx, messages)
	if err != nil {
		return nil, err
	}
	failures := slices.Collect(maps.Values(full))
	for i, r := range messages {
		if full[o.queueOf(r.Simple[message.FieldTarget])] != nil {
			writes[i] = nil
		}
	}
	sendable := slices.DeleteFunc(slices.Clone(writes), func(w *writer.Write) bool { return w == nil })
	if err := o.writer.Flush(ctx, sendable...); err != nil {
		return nil, err
	}
	for i, write := range writes {
		if write == nil {
			continue
		}
		if err := write.Err(); err != nil {
			failures = append(failures, err)
			continue
		}
		recipients = append(recipients, messages[i].Simple[message.FieldTarget])
	}
	return recipients, errors.Join(failures...)
}

// fullQueues says, by path, which of the recipients' queues take no more messages.
func (o *Outbox) fullQueues(ctx context.Context, messages []*helix.Record) (map[string]error, error) {
	queues := make([]string, len(messages))
	for i, r := range messages {
		queues[i] = o.queueOf(r.Simple[message.FieldTarget])
	}
	slices.Sort(queues)
	queues = slices.Compact(queues)

	lengths := make([]int32, len(queues))
	err := concur.ForEach(len(queues), session.InFlight, func(i int) error {
		return o.session.Retry(ctx, func() error {
			stat, err := o.session.ZK.Stat(ctx, queues[i])
			lengths[i] = stat.NumChildren
			if session.Unusable(err) || errors.Is(err, helix.ErrDenied) {
				return nil // The write will tell, and fail alone.
			}
			return err
		})
	})
	full := map[string]error{}
	for i, queue := range queues {
		if lengths[i] >= message.FullQueue {
			full[queue] = fmt.Errorf("%s: %w: it holds %d messages already", queue, helix.ErrTooLarge, lengths[i])
		}
	}
	return full, err
}

func (o *Outbox) deletion(m *Message) *writer.Write { return writer.DeleteMessage(o.queue, m.Node) }

// relays returns the writes that pass on what a transition carries for others:
// the promotion that follows a demotion, without waiting for the controller.
func (o *Outbox) relays(m *Message) []*writer.Write {
	var writes []*writer.Write
	for _, r := range message.Relays(m.Stored) {
		r.Simple[message.FieldRelayTime] = message.Millis(time.Now())
		queue := o.queueOf(r.Simple[message.FieldTarget])
		if write := o.post(core.Join(queue, core.Segment(r.ID)), r); write != nil {
			writes = append(writes, write)
		}
	}
	return writes
}

func (o *Outbox) queueOf(recipient string) string {
	if strings.EqualFold(recipient, message.SourceController) {
		return o.session.Abs(layout.ControllerMessages)
	}
	return o.session.Abs(layout.Messages(recipient))
}

// post returns the write of a new message, or nil if it cannot be stored.
func (o *Outbox) post(path string, r *helix.Record) *writer.Write {
	data, ok := o.encode(path, r)
	if !ok {
		return nil
	}
	return writer.Create(path, data)
}

// encode is for a record that nobody waits for, so it logs a failure.
func (o *Outbox) encode(path string, r *helix.Record) (data []byte, ok bool) {
	data, err := o.session.Cluster.Codec().Encode(path, r)
	if err != nil {
		o.session.Log.Warn("write refused", zap.Error(err))
		return nil, false
	}
	return data, true
}
