package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
)

// A Reply is one recipient's answer.
type Reply struct {
	Instance string
	// Result is what the recipient's handler returned.
	Result map[string]string
	// Err holds the text of the handler's failure, or is nil.
	Err error
}

// Send puts a copy of m in the queue of each recipient, and returns how many it
// sent. No copy is sent twice. If ctx or the session ends first, some may be sent
// and not counted. Unless the participant is joined, the error is a
// [helix.ErrNotReady].
func (p *Participant) Send(ctx context.Context, to Criteria, m Message) (int, error) {
	sent, err := p.send(ctx, to, m, "")
	if err != nil {
		return len(sent), fmt.Errorf("send a message: %w", err)
	}
	return len(sent), nil
}

// Ask is [Participant.Send] that waits for a reply to each copy. A recipient that
// dies never replies, so give ctx a deadline. Ask then returns the replies that
// it has, with an error that names the silent instances.
func (p *Participant) Ask(ctx context.Context, to Criteria, m Message) ([]Reply, error) {
	ctx, cancel := concur.Within(ctx, p.life.Context())
	defer cancel()
	correlation, a := p.asks.open()
	defer p.asks.close(correlation)
	sent, err := p.send(ctx, to, m, correlation)
	replies := p.asks.replies(a)
	for len(replies) < len(sent) && a.arrived.Await(ctx) {
		replies = p.asks.replies(a)
	}
	if silent := unanswered(sent, replies); len(replies) < len(sent) {
		err = errors.Join(err, fmt.Errorf("no reply from %s: %w", strings.Join(silent, ", "), context.Cause(ctx)))
	}
	slices.SortStableFunc(replies, func(a, b Reply) int { return cmp.Compare(a.Instance, b.Instance) })
	if err != nil {
		return replies, fmt.Errorf("ask: %w", err)
	}
	return replies, nil
}

func unanswered(sent []string, replies []Reply) []string {
	owed := map[string]int{}
	for _, instance := range sent {
		owed[instance]++
	}
	for _, r := range replies {
		owed[r.Instance]--
	}
	maps.DeleteFunc(owed, func(_ string, n int) bool { return n <= 0 })
	return slices.Sorted(maps.Keys(owed))
}

// send returns the recipient of each copy that was sent.
func (p *Participant) send(ctx context.Context, to Criteria, m Message, correlation string) (sent []string, err error) {
	if reserved(m.Type) {
		return nil, fmt.Errorf("%w: message type %s is the protocol's own", helix.ErrInvalid, m.Type)
	}
	t, err := p.joined()
	if err != nil {
		return nil, err
	}
	recipients, err := t.recipients(ctx, to)
	if err != nil {
		return nil, err
	}
	writes := make([]*write, len(recipients))
	for i, to := range recipients {
		r := t.outgoing(m, to, correlation)
		writes[i] = &write{verb: post, path: core.Join(t.queueOf(to.instance), r.ID)}
		if writes[i].data, err = t.own.Codec().Encode(writes[i].path, r); err != nil {
			return nil, err
		}
	}
	if err := t.writer.flush(ctx, writes...); err != nil {
		return nil, err
	}
	for i, w := range writes {
		if err = errors.Join(err, w.err); w.err == nil {
			sent = append(sent, recipients[i].instance)
		}
	}
	return sent, err
}

func (t *term) outgoing(m Message, to recipient, correlation string) *helix.Record {
	envelope := message.Message{
		Type: cmp.Or(m.Type, UserMessage), Subtype: m.Subtype, Timeout: m.Timeout, Correlation: correlation,
		Source: t.p.id, SourceSession: t.name, Target: to.instance, TargetSession: to.session,
		Resource: cmp.Or(to.resource, m.Resource), Partition: cmp.Or(to.partition, m.Partition),
	}
	r := envelope.Record()
	r.Simple[message.FieldSourceType], r.Simple[message.FieldSourceCluster] = message.SourceParticipant, t.own.Name()
	for name, value := range m.Fields {
		// A message that is passed on must not ask for replies to its first sender's question.
		if _, taken := r.Simple[name]; !taken && name != message.FieldCorrelation {
			r.Simple[name] = value
		}
	}
	r.Lists, r.Maps = m.Lists, m.Maps
	return r
}

// asks are the questions that await replies. They outlive sessions, as replies do.
type asks struct {
	prefix string // Of all our correlation ids, by which a late reply is known.

	mu      sync.Mutex
	count   int
	pending map[string]*ask
}

type ask struct {
	replies []Reply
	taken   map[string]bool
	arrived concur.Signal
}

func (s *asks) ours(correlation string) bool { return strings.HasPrefix(correlation, s.prefix) }

func (s *asks) open() (string, *ask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[string]*ask{}
	}
	s.count++
	correlation := fmt.Sprintf("%s-%d", s.prefix, s.count)
	s.pending[correlation] = &ask{taken: map[string]bool{}, arrived: concur.NewSignal()}
	return correlation, s.pending[correlation]
}

func (s *asks) close(correlation string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pending, correlation)
}

func (s *asks) replies(a *ask) []Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(a.replies)
}

func (s *asks) deliver(m *incoming) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.pending[m.Correlation]
	if a == nil || a.taken[m.node] { // A new session reads a reply again if the last could not delete it.
		return
	}
	a.taken[m.node] = true
	result := m.record.Maps[message.FieldResult]
	reply := Reply{Instance: m.Source, Result: result}
	if !strings.EqualFold(result[successKey], "true") {
		reply.Err = errors.New(cmp.Or(result[errorKey], "the handler failed"))
	}
	for _, name := range []string{successKey, interruptedKey, errorKey} {
		delete(result, name)
	}
	a.replies = append(a.replies, reply)
	a.arrived.Fire()
}
