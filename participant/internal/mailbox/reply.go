package mailbox

import (
	"cmp"
	"errors"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant/internal/writer"
)

// reply returns the write that answers a message. It is nil unless the sender wants
// an answer and has a queue.
func (o *Outbox) reply(m *Message, result map[string]string, failure error) *writer.Write {
	if !m.WantsReply() {
		return nil
	}
	target := m.Source
	queue, liveNode := layout.Messages(m.Source), layout.LiveInstances.Child(m.Source)
	switch m.Stored.Simple[message.FieldSourceType] {
	case "", message.SourceParticipant:
	case message.SourceController:
		queue, liveNode = layout.ControllerMessages, layout.Leader
		target = message.SourceController
	default: // A spectator or an administrator.
		return nil
	}
	r := m.Reply(o.session.Instance, message.SourceParticipant, target, outcomeOf(result, failure))

	// The sender may belong to another cluster in the same ZooKeeper.
	ours := o.session.Cluster
	senders := ours.Client().Cluster(cmp.Or(m.Stored.Simple[message.FieldSourceCluster], ours.Name()))
	path := layout.Abs(senders, queue.Child(r.ID))
	data, err := ours.Codec().Encode(path, r)
	if err != nil {
		// The result cannot be stored, so the sender gets the reason in its place.
		r = m.Reply(o.session.Instance, message.SourceParticipant, target, outcomeOf(nil, err))
		path = layout.Abs(senders, queue.Child(r.ID))
		var ok bool
		data, ok = o.encode(path, r)
		if !ok {
			return nil
		}
	}
	return writer.Reply(path, data, writer.Question{SenderPath: layout.Abs(senders, liveNode), Zxid: m.Zxid})
}

func outcomeOf(result map[string]string, failure error) message.Outcome {
	outcome := message.Outcome{Result: result, TimedOut: errors.Is(failure, ErrTimedOut)}
	if failure != nil {
		outcome.Failure = cmp.Or(ErrorText(failure), "the handler failed")
	}
	return outcome
}

// Result returns what a reply says that its sender's handler returned.
func (m *Message) Result() (result map[string]string, failure error) {
	outcome := message.OutcomeOf(m.Stored)
	if outcome.Failure != "" {
		return outcome.Result, errors.New(outcome.Failure)
	}
	return outcome.Result, nil
}
