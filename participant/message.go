package participant

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
)

// UserMessage is the type that applications, Pinot among them, give their
// messages. They tell them apart by subtype.
const UserMessage = message.TypeUser

// A Message is what one member of a cluster has to say to others.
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

// The keys that Helix adds to a handler's result.
const (
	successKey     = "SUCCESS"
	interruptedKey = "INTERRUPTED"
	errorKey       = "ERRORINFO"
)

func (t *term) queueMessage(m *incoming) {
	j := &job{class: class{work: messageWork}, m: m, run: func(ctx context.Context) { t.handleMessage(ctx, m) }}
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	t.scheduler.add(j.class, j)
}

func (t *term) handleMessage(ctx context.Context, m *incoming) {
	var result map[string]string
	handle := func(ctx context.Context) (err error) {
		content := m.record.Clone()
		result, err = t.p.messageHandler(m)(ctx, Message{
			Type: m.Type, Subtype: m.Subtype, Fields: content.Simple, Lists: content.Lists, Maps: content.Maps,
			Timeout: m.Timeout, Sender: m.Source, Resource: m.Resource, Partition: m.Partition,
		})
		return err
	}
	err, _ := t.call(ctx, m.Timeout, handle)
	// As in Java, only a timeout earns another attempt.
	for left := m.retries(); left > 0 && errors.Is(err, errTimedOut); left-- {
		err, _ = t.call(ctx, m.Timeout, handle)
	}
	if err != nil && t.ctx.Err() == nil {
		t.log.Warn("message handler failed", zap.String("type", m.Type), zap.String("subtype", m.Subtype), zap.Error(err))
	}
	t.writer.submit(&change{writes: append([]*write{t.removal(m)}, t.reply(m, result, err)...)})
}

// reply returns the write that answers a message, if its sender wants an answer
// and has a queue.
func (t *term) reply(m *incoming, result map[string]string, failure error) []*write {
	if m.Correlation == "" {
		return nil
	}
	reply := message.Message{
		Type: message.TypeReply, Correlation: m.Correlation, Source: t.p.id, Target: m.Source, TargetSession: message.Any,
	}
	queue := layout.Messages(m.Source)
	switch cmp.Or(m.record.Simple[message.FieldSourceType], message.SourceParticipant) {
	case message.SourceParticipant:
	case message.SourceController:
		queue, reply.Target = layout.ControllerMessages, message.SourceController
	default:
		return nil
	}
	r := reply.Record()
	r.Simple[message.FieldSourceType] = message.SourceParticipant
	r.Maps[message.FieldResult] = resultFields(result, failure)

	cluster := t.own.Client().Cluster(cmp.Or(m.record.Simple[message.FieldSourceCluster], t.own.Name()))
	path := layout.Abs(cluster, queue.Child(r.ID))
	data, err := t.own.Codec().Encode(path, r)
	if err != nil {
		r.Maps[message.FieldResult] = resultFields(nil, err)
		return t.encode(post, path, r)
	}
	return []*write{{verb: post, path: path, data: data}}
}

func resultFields(result map[string]string, failure error) map[string]string {
	fields := map[string]string{}
	maps.Copy(fields, result)
	fields[successKey] = strconv.FormatBool(failure == nil)
	fields[interruptedKey] = strconv.FormatBool(errors.Is(failure, errTimedOut))
	if failure != nil {
		fields[errorKey] = errorText(failure)
	}
	return fields
}

// relays returns the writes that pass on what a transition carries for others:
// the promotion that follows a demotion, without waiting for the controller.
func (t *term) relays(m *incoming) (writes []*write) {
	for _, instance := range m.record.Lists[message.FieldRelayTargets] {
		fields := m.record.Maps[instance]
		r := helix.NewRecord(cmp.Or(fields[message.FieldRelayID], fields[message.FieldID]))
		if r.ID == "" || fields[message.FieldTarget] == "" { // It would stop a Java controller.
			continue
		}
		maps.Copy(r.Simple, fields)
		r.Simple[message.FieldRelayTime] = message.Millis(time.Now())
		writes = append(writes, t.encode(post, core.Join(t.queueOf(instance), core.Segment(r.ID)), r)...)
	}
	return writes
}

func (t *term) queueOf(recipient string) string {
	if strings.EqualFold(recipient, message.SourceController) {
		return t.abs(layout.ControllerMessages)
	}
	return t.abs(layout.Messages(recipient))
}
