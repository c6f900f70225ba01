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
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/session"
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
// [helix.ErrNotReady]. A recipient whose queue holds 10,000 messages gets none,
// and the error is then a [helix.ErrTooLarge].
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
	correlation, arrived := p.asks.open()
	defer p.asks.close(correlation)

	sent, err := p.send(ctx, to, m, correlation)
	replies := p.asks.replies(correlation)
	for len(replies) < len(sent) && arrived.Await(ctx) {
		replies = p.asks.replies(correlation)
	}
	replies = p.asks.replies(correlation) // One may have come just as ctx ended.
	if len(replies) < len(sent) {
		silent := strings.Join(unanswered(sent, replies), ", ")
		err = errors.Join(err, fmt.Errorf("no reply from %s: %w", silent, context.Cause(ctx)))
	}
	slices.SortStableFunc(replies, func(a, b Reply) int { return cmp.Compare(a.Instance, b.Instance) })
	if err != nil {
		return replies, fmt.Errorf("ask: %w", err)
	}
	return replies, nil
}

// unanswered returns the recipients that owe a reply, sorted.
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
func (p *Participant) send(ctx context.Context, to Criteria, m Message, correlation string) ([]string, error) {
	if mailbox.Reserved(m.Type) {
		return nil, fmt.Errorf("%w: message type %s is the protocol's own", helix.ErrInvalid, m.Type)
	}
	t, err := p.joined()
	if err != nil {
		return nil, err
	}
	finder := recipientFinder{session: t.session, views: (*helix.Cluster)(p.cluster).Store()}
	recipients, err := finder.find(ctx, to)
	if err != nil {
		return nil, err
	}
	copies := make([]*helix.Record, len(recipients))
	for i, recipient := range recipients {
		copies[i] = m.record(t.session, recipient, correlation)
	}
	return t.outbox.Send(ctx, copies)
}

// record returns one recipient's copy of the message.
func (m Message) record(from *session.Session, to recipient, correlation string) *helix.Record {
	envelope := message.Message{
		Type:          cmp.Or(m.Type, UserMessage),
		Subtype:       m.Subtype,
		Timeout:       m.Timeout,
		Correlation:   correlation,
		Source:        from.Instance,
		SourceSession: from.Name,
		Target:        to.instance,
		TargetSession: to.session,
		Resource:      cmp.Or(to.resource, m.Resource),
		Partition:     cmp.Or(to.partition, m.Partition),
	}
	r := envelope.Record()
	r.Simple[message.FieldSourceType] = message.SourceParticipant
	r.Simple[message.FieldSourceCluster] = from.Cluster.Name()
	for name, value := range m.Fields {
		_, inEnvelope := r.Simple[name]
		// A message that is passed on must not ask for replies to its first sender's question.
		if !inEnvelope && name != message.FieldCorrelation {
			r.Simple[name] = value
		}
	}
	r.Lists = m.Lists
	r.Maps = m.Maps
	return r
}

// asks are the questions that await replies. They outlive sessions, as replies do.
// Under their lock no other is taken.
type asks struct {
	prefix string // Of all our correlation ids, so that no other process's are the same.

	mu      sync.Mutex
	count   int
	pending map[string]*ask // By correlation id.
}

type ask struct {
	replies []Reply
	// delivered is the replies' names in the queue. A new session reads a reply again
	// if the last could not delete it.
	delivered map[string]bool
	arrived   concur.Signal
}

func newAsks() *asks { return &asks{prefix: message.NewID(), pending: map[string]*ask{}} }

// open starts a question, whose replies are kept until it is closed.
func (s *asks) open() (correlation string, arrived concur.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	correlation = fmt.Sprintf("%s-%d", s.prefix, s.count)
	arrived = concur.NewSignal()
	s.pending[correlation] = &ask{delivered: map[string]bool{}, arrived: arrived}
	return correlation, arrived
}

func (s *asks) close(correlation string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pending, correlation)
}

// replies returns those that an open question has had so far.
func (s *asks) replies(correlation string) []Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pending[correlation].replies)
}

func (s *asks) deliver(m *mailbox.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.pending[m.Correlation]
	if a == nil || a.delivered[m.Node] {
		return
	}
	a.delivered[m.Node] = true
	result, failure := m.Result()
	a.replies = append(a.replies, Reply{Instance: m.Source, Result: result, Err: failure})
	a.arrived.Fire()
}
