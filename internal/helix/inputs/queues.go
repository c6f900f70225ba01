package inputs

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

// plannedKinds holds the types of message that a plan sends and waits for.
var plannedKinds = map[string]planner.Kind{
	message.TypeTransition:   planner.Transition,
	message.TypeCancellation: planner.Cancellation,
	warmup.Name:              planner.WarmUpRequest,
}

// Queues indexes live instances' messages by resource, decoding each one once.
type Queues struct {
	byInstance map[string]*queue
	// byResource holds the messages of planned kinds, and lengths counts them by instance.
	byResource map[string]*backlog
	lengths    map[string]int
	// flows counts them by instance, and then by resource and hop.
	flows  map[string]map[flow]int
	relays relays
}

// A flow is what some messages to one instance have in common.
type flow struct {
	messageType, resource string
	hop                   helix.Hop
}

func flowOf(m *message.Message) flow {
	return flow{messageType: m.Type, resource: m.Resource, hop: helix.Hop{From: m.From, To: m.To}}
}

// A queue is what one session of an instance has been sent.
type queue struct {
	session  string
	seen     spectator.Set[*helix.Record] // The records that the rest was read from.
	messages map[string]*message.Message  // By id.
	unread   map[string]error             // By id.
	carried  map[string][]*relay          // By the id of the carrier.
}

// accepts reports whether a message is for this session. The participant deletes any other unread.
func (q *queue) accepts(m *message.Message) bool {
	return m.TargetSession == q.session || m.TargetSession == message.Any
}

// NewQueues returns an index of no messages.
func NewQueues() *Queues {
	return &Queues{
		byInstance: map[string]*queue{},
		byResource: map[string]*backlog{},
		lengths:    map[string]int{},
		flows:      map[string]map[flow]int{},
		relays:     relays{},
	}
}

// Update takes in the changes to one instance's queue, and returns the resources
// whose pending messages have changed. Session is "" if the instance is not live.
func (qs *Queues) Update(snap *spectator.Snapshot, instance, session string) map[string]bool {
	touched := map[string]bool{}
	if q := qs.byInstance[instance]; q != nil && q.session != session {
		for id := range q.messages {
			qs.forget(q, id, touched)
		}
		delete(qs.byInstance, instance)
	}
	if session == "" {
		return touched
	}
	q := qs.byInstance[instance]
	if q == nil {
		q = &queue{
			session:  session,
			messages: map[string]*message.Message{},
			unread:   map[string]error{},
			carried:  map[string][]*relay{},
		}
		qs.byInstance[instance] = q
	}

	records := snap.Messages(instance)
	for id := range records.Changes(q.seen) {
		qs.forget(q, id, touched)
		r, err := records.Get(id)
		switch {
		case err == nil:
			// A message is known by where it lies, whatever it says of itself.
			m := message.Parse(r)
			m.ID = id
			m.Target = instance
			m.Type = strings.ToUpper(m.Type)
			if q.accepts(&m) {
				qs.remember(q, &m, touched)
				qs.rememberRelays(q, id, r, touched)
			}
		case !isMissing(err):
			q.unread[id] = err
		}
	}
	q.seen = records
	return touched
}

func (qs *Queues) remember(q *queue, m *message.Message, touched map[string]bool) {
	q.messages[m.ID] = m
	if _, planned := plannedKinds[m.Type]; !planned {
		return
	}
	qs.lengths[m.Target]++
	if qs.flows[m.Target] == nil {
		qs.flows[m.Target] = map[flow]int{}
	}
	qs.flows[m.Target][flowOf(m)]++
	if helix.CheckName(m.Resource) != nil {
		return
	}
	if qs.byResource[m.Resource] == nil {
		qs.byResource[m.Resource] = &backlog{edited: map[string][]planner.Pending{}}
	}
	qs.byResource[m.Resource].add(m)
	touched[m.Resource] = true
}

func (qs *Queues) rememberRelays(q *queue, id string, carrier *helix.Record, touched map[string]bool) {
	for _, r := range qs.relays.add(carrier) {
		r.carried = true
		q.carried[id] = append(q.carried[id], r)
		touched[r.Resource] = true
	}
}

func (qs *Queues) forget(q *queue, id string, touched map[string]bool) {
	for _, r := range q.carried[id] {
		r.carried = false
	}
	delete(q.carried, id)

	m := q.messages[id]
	delete(q.messages, id)
	delete(q.unread, id)
	if m == nil {
		return
	}
	if _, planned := plannedKinds[m.Type]; !planned {
		return
	}
	qs.lengths[m.Target]--
	qs.flows[m.Target][flowOf(m)]--
	if qs.flows[m.Target][flowOf(m)] == 0 {
		delete(qs.flows[m.Target], flowOf(m))
	}
	if qs.lengths[m.Target] == 0 {
		delete(qs.lengths, m.Target)
		delete(qs.flows, m.Target)
	}
	if helix.CheckName(m.Resource) != nil {
		return
	}
	qs.byResource[m.Resource].remove(m)
	if qs.byResource[m.Resource].messages == 0 {
		delete(qs.byResource, m.Resource)
	}
	touched[m.Resource] = true
}

// queued returns what is queued for a resource. Relays come first, so that for a replica
// with both, a plan takes the message that is really in its queue for the one under way.
func (qs *Queues) queued(resource string) planner.Queued {
	var queued planner.Queued
	if b := qs.byResource[resource]; b != nil {
		queued = b.queued()
	}
	relayed := map[string][]planner.Pending{}
	for _, m := range qs.pendingRelays(resource) {
		relayed[m.Partition] = append(relayed[m.Partition], m)
	}
	for partition, relays := range relayed {
		relayed[partition] = slices.Concat(relays, queued.Of(partition))
	}
	return queued.With(relayed)
}

// Pending returns what is queued for a resource, relays included.
func (qs *Queues) Pending(resource string) []planner.Pending {
	return slices.Collect(qs.queued(resource).All())
}

// Resources yields, in no order, the resources that something is queued for.
func (qs *Queues) Resources() iter.Seq[string] { return maps.Keys(qs.byResource) }

// Lengths counts what waits for each instance, until the next Update. Users' messages
// are left out, or those that it has no handler for would stop its transitions for good.
func (qs *Queues) Lengths() map[string]int { return qs.lengths }

// CappedLengths is [Queues.Lengths] that counts no more than a limit of one resource's messages
// of one kind. A Java controller or a reset may have queued more, and if those are stuck
// they must not take the room of other resources.
func (qs *Queues) CappedLengths(limit int) map[string]int {
	lengths := maps.Clone(qs.lengths)
	for instance, length := range qs.lengths {
		if length <= limit {
			continue
		}
		for _, messages := range qs.flows[instance] {
			lengths[instance] -= max(messages-limit, 0)
		}
	}
	return lengths
}

// AsksStatus reports whether an instance has been asked to take a status.
func (qs *Queues) AsksStatus(instance, status string) bool {
	q := qs.byInstance[instance]
	if q == nil {
		return false
	}
	for _, m := range q.messages {
		if m.Type == message.TypeStatusChange && m.To == status {
			return true
		}
	}
	return false
}

// Hidden returns why an instance may act on a message that we cannot read, or nil.
// One that is not a record hides nothing, since it is as useless to it as to us.
func (qs *Queues) Hidden(instance string) error {
	if err := qs.unlisted(instance); err != nil {
		return err
	}
	for _, err := range qs.unread(instance) {
		if !errors.Is(err, helix.ErrBadRecord) {
			return err
		}
	}
	return nil
}

// unlisted returns why the list of an instance's messages cannot be read, or nil.
func (qs *Queues) unlisted(instance string) error {
	q := qs.byInstance[instance]
	if q == nil {
		return nil
	}
	return q.seen.Doubt("")
}

// unread returns why some of an instance's messages cannot be read, in a stable order.
func (qs *Queues) unread(instance string) []error {
	q := qs.byInstance[instance]
	if q == nil || len(q.unread) == 0 {
		return nil
	}
	var errs []error
	for _, id := range slices.Sorted(maps.Keys(q.unread)) {
		errs = append(errs, q.unread[id])
	}
	return errs
}
