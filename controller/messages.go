package controller

import (
	"context"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A batchKey is what the transitions in one batch message have in common.
type batchKey struct {
	instance, resource string
	hop                helix.Hop
}

// bulkPerPass bounds the messages of one pass that are not for a fail-over. The loop then soon
// looks again, and a fail-over that has come up meanwhile goes ahead of the rest.
//
// Each pass rewrites a small resource's view and record of holders, so more passes would slow
// its loading, which is soon over anyway. A large one loads for long, and its writes are paced.
func bulkPerPass(anyLarge bool) int {
	if anyLarge {
		return 512
	}
	return 4096
}

// splitByUrgency parts admitted messages, which come the most urgent first.
func splitByUrgency(sends []planner.Send) (failOvers, bulk []planner.Send) {
	n := 0
	for n < len(sends) && sends[n].FailOver() {
		n++
	}
	return sends[:n], sends[n:]
}

// An outboxKey names the messages that go in one write. A batch may be refused for its size,
// so a resource's batches go apart, and hold up no others. For the rest the resource is empty.
type outboxKey struct{ instance, resource string }

func (k outboxKey) subject() subject {
	return subject{instance: k.instance, resource: k.resource, aspect: "transitions"}
}

// messages returns the writes for the instances that are to be sent something.
func (t *term) messages(sends []planner.Send) []write {
	outboxes := map[outboxKey][]*message.Message{}
	batches := map[batchKey]*message.Message{}
	for _, s := range sends {
		r := t.busy[s.Resource]
		batched := s.Kind == planner.Transition && t.takesBatches(r, s.Instance)
		key := batchKey{instance: s.Instance, resource: s.Resource, hop: s.Hop}
		if batch := batches[key]; batched && batch != nil {
			batch.Batch = append(batch.Batch, s.Partition)
			continue
		}
		m := t.compose(r, s)
		to := outboxKey{instance: s.Instance}
		if batched {
			to.resource = s.Resource
			m.Batch = []string{s.Partition}
			batches[key] = m
		}
		outboxes[to] = append(outboxes[to], m)
	}
	var writes []write
	for to, outbox := range outboxes {
		w := t.send(to.instance, outbox...)
		w.about = to.subject()
		w.onSuccess = func() { delete(t.unsent, to) }
		w.onFailure = func(error) { t.unsent[to] = outbox }
		writes = append(writes, w)
	}
	return writes
}

// forgetUnsent takes down the report of messages that could not be stored, once they will
// not be tried again: their session is over, or their resources have nothing left to do.
func (t *term) forgetUnsent() {
	mayBeWanted := func(m *message.Message) bool {
		target := t.shared.Instances[m.Target]
		atWork := t.dirty[m.Resource] || t.busy[m.Resource] != nil || !t.wakes[m.Resource].IsZero()
		return atWork && target.Live() && target.Session == m.TargetSession
	}
	for to, outbox := range t.unsent {
		if !slices.ContainsFunc(outbox, mayBeWanted) {
			delete(t.unsent, to)
			t.board.report(to.subject().writing(), nil)
		}
	}
}

// admit returns the wanted messages that the limits let through, and notes them as
// sent. Their resources are then planned again before any more of theirs are sent.
func (t *term) admit() []planner.Send {
	// Among equals the first goes first, and a large resource could use up many passes.
	var small, large []*planner.Result
	for _, name := range slices.Sorted(maps.Keys(t.busy)) {
		switch {
		case t.shared.Postponed[name]:
		case t.isLarge(name):
			large = append(large, t.results[name])
		default:
			small = append(small, t.results[name])
		}
	}
	limits := planner.Limits{
		PerInstance:   t.settings.maxPending,
		Queued:        t.queues.CappedLengths(t.settings.maxPending),
		Constraints:   t.constraints,
		Unplanned:     t.unplanned(),
		Bulk:          bulkPerPass(len(large) > 0),
		OnlyFailOvers: len(t.shared.Postponed) > 0,
	}
	sends := planner.Admit(&t.shared, limits, slices.Concat(small, large))
	sends = t.assignments.withoutEarlyLoads(sends, t.busy)
	for _, s := range sends {
		t.results[s.Resource].Sent(s, t.shared.Now)
		t.dirty[s.Resource] = true
		if line := t.board.log.Check(zap.DebugLevel, "sending a message"); line != nil {
			line.Write(zap.String("resource", s.Resource), zap.String("partition", s.Partition),
				zap.String("target", s.Instance), zap.String("from", s.From), zap.String("to", s.To))
		}
	}
	return sends
}

// unplanned returns the queued messages that constraints count and no result does.
func (t *term) unplanned() []planner.Send {
	if len(t.constraints) == 0 {
		return nil
	}
	var queued []planner.Send
	for resource := range t.queues.Resources() {
		result := t.results[resource]
		planned := result != nil && !result.Stopped
		for _, m := range t.queues.Pending(resource) {
			if !planned || m.Kind == planner.Cancellation {
				queued = append(queued, planner.Send{Replica: m.Replica, Hop: m.Hop, Kind: m.Kind, Resource: resource})
			}
		}
	}
	return queued
}

func (t *term) compose(r *planner.Resource, s planner.Send) *message.Message {
	m := t.messageTo(s.Instance)
	m.Resource = s.Resource
	m.Partition = s.Partition
	m.From = s.From
	m.To = s.To
	m.Model = r.Model.Name()
	m.Factory = r.Settings.Factory
	switch s.Kind {
	case planner.Transition:
		m.Type = message.TypeTransition
		m.Timeout = r.Settings.Timeout(s.Hop)
		m.BucketSize = r.Settings.BucketSize
		m.Briefing = briefing(r, s)
	case planner.Cancellation:
		m.Type = message.TypeCancellation
	case planner.WarmUpRequest:
		m.Type = warmup.Name
	}
	return m
}

// briefing says what Java's controller would say of a transition. A batch has that of its first part.
func briefing(r *planner.Resource, s planner.Send) *message.Briefing {
	b := &message.Briefing{Group: r.Settings.Group(), Tag: r.Settings.ToldTag(), Active: s.Active}
	if r.Settings.Mode != helix.FullAuto {
		return b
	}
	b.RebalanceType = message.LoadRebalance
	if s.Recovers() {
		b.RebalanceType = message.RecoveryRebalance
	}
	return b
}

// messageTo begins a message from this session to an instance's present one.
func (t *term) messageTo(instance string) *message.Message {
	return &message.Message{
		Source:        t.name,
		SourceSession: t.session,
		Target:        instance,
		TargetSession: t.shared.Instances[instance].Session,
		Created:       t.shared.Now,
	}
}

// takesBatches reports whether an instance gets a resource's transitions in batches.
// Java sends none to a participant that states no version.
func (t *term) takesBatches(r *planner.Resource, instance string) bool {
	if !r.Settings.Batch {
		return false
	}
	live, err := t.snap.LiveInstances().Get(instance)
	return err == nil && live.Field(field.HelixVersion) != ""
}

// send returns the write that puts messages in an instance's queue.
func (t *term) send(instance string, outbox ...*message.Message) write {
	prepare := func(context.Context) ([]zkconn.Op, error) {
		ops := make([]zkconn.Op, len(outbox))
		queue := layout.Messages(instance)
		for i, m := range outbox {
			r := recordOf(m)
			path := layout.Abs(t.cluster, queue.Child(r.ID))
			data, err := t.cluster.Codec().Encode(path, r)
			if err != nil {
				return nil, err
			}
			t.cluster.Memo().Note(path, data)
			ops[i] = zkconn.CreateOp(path, data, zkconn.Persistent)
		}
		return ops, nil
	}
	return write{about: subject{instance: instance}, messages: len(outbox), prepare: prepare}
}

func recordOf(m *message.Message) *helix.Record {
	if m.Type == message.TypeTransition {
		return message.Transition(*m)
	}
	return m.Record()
}
