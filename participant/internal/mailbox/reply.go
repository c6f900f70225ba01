package mailbox

import (
	"cmp"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant/internal/writer"
)

// The keys that Helix adds to a handler's result.
const (
	successKey     = "SUCCESS"
	interruptedKey = "INTERRUPTED"
	errorKey       = "ERRORINFO"
)

// reply returns the write that answers a message. It is nil unless the sender wants
// an answer and has a queue.
func (o *Outbox) reply(m *Message, result map[string]string, failure error) *writer.Write {
	if m.Correlation == "" || m.Type == message.TypeReply {
		return nil
	}
	reply := message.Message{
		Type:          message.TypeReply,
		Correlation:   m.Correlation,
		Source:        o.session.Instance,
		Target:        m.Source,
		TargetSession: message.Any,
	}
	queue, liveNode := layout.Messages(m.Source), layout.LiveInstances.Child(m.Source)
	switch m.Stored.Simple[message.FieldSourceType] {
	case "", message.SourceParticipant:
	case message.SourceController:
		queue, liveNode = layout.ControllerMessages, layout.Leader
		reply.Target = message.SourceController
	default: // A spectator or an administrator.
		return nil
	}
	r := reply.Record()
	r.Simple[message.FieldSourceType] = message.SourceParticipant
	r.Maps[message.FieldResult] = resultFields(result, failure)

	// The sender may belong to another cluster in the same ZooKeeper.
	ours := o.session.Cluster
	senders := ours.Client().Cluster(cmp.Or(m.Stored.Simple[message.FieldSourceCluster], ours.Name()))
	path := layout.Abs(senders, queue.Child(r.ID))
	data, err := ours.Codec().Encode(path, r)
	if err != nil {
		// The result cannot be stored, so the sender gets the reason in its place.
		r.Maps[message.FieldResult] = resultFields(nil, err)
		var ok bool
		data, ok = o.encode(path, r)
		if !ok {
			return nil
		}
	}
	return writer.Reply(path, data, writer.Question{SenderPath: layout.Abs(senders, liveNode), Zxid: m.Zxid})
}

func resultFields(result map[string]string, failure error) map[string]string {
	fields := map[string]string{}
	maps.Copy(fields, result)
	fields[successKey] = strconv.FormatBool(failure == nil)
	fields[interruptedKey] = strconv.FormatBool(errors.Is(failure, ErrTimedOut))
	if failure != nil {
		fields[errorKey] = ErrorText(failure)
	}
	return fields
}

// Result returns what a reply says that its sender's handler returned.
func (m *Message) Result() (result map[string]string, failure error) {
	result = maps.Clone(m.Stored.Maps[message.FieldResult])
	if !strings.EqualFold(result[successKey], "true") {
		failure = errors.New(cmp.Or(result[errorKey], "the handler failed"))
	}
	delete(result, successKey)
	delete(result, interruptedKey)
	delete(result, errorKey)
	return result, failure
}
