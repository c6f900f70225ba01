package controller

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/zk/zkconn"
)

// messages returns a write for each instance that is to be sent something.
func (t *term) messages() (writes []write) {
	var results []*planner.Result
	for _, name := range slices.Sorted(maps.Keys(t.busy)) {
		results = append(results, t.results[name])
	}
	limits := planner.Limits{PerInstance: t.settings.maxPending, Queued: t.queues.length, Constraints: t.constraints}
	outboxes := map[string][]*message.Message{}
	batches := map[planner.Send]*message.Message{}
	for _, s := range planner.Admit(&t.shared, limits, results) {
		r := t.busy[s.Resource]
		t.results[s.Resource].Sent(s, t.shared.Now)
		t.dirty[s.Resource] = true
		if line := t.board.log.Check(zap.DebugLevel, "sending a message"); line != nil {
			line.Write(zap.String("resource", s.Resource), zap.String("partition", s.Partition),
				zap.String("target", s.Instance), zap.String("from", s.From), zap.String("to", s.To))
		}
		alike := planner.Send{Replica: planner.Replica{Instance: s.Instance}, Hop: s.Hop, Kind: s.Kind, Resource: s.Resource}
		if batch := batches[alike]; batch != nil {
			batch.Batch = append(batch.Batch, s.Partition)
			continue
		}
		m := t.compose(r, s)
		if s.Kind == planner.Transition && t.batches(r, s.Instance) {
			m.Batch, batches[alike] = []string{s.Partition}, m
		}
		outboxes[s.Instance] = append(outboxes[s.Instance], m)
	}
	for instance, outbox := range outboxes {
		writes = append(writes, t.send(instance, outbox...))
	}
	return writes
}

func (t *term) compose(r *planner.Resource, s planner.Send) *message.Message {
	m := t.address(s.Instance)
	m.Resource, m.Partition, m.From, m.To = s.Resource, s.Partition, s.From, s.To
	m.Model, m.Factory = r.Model.Name(), r.Field(message.FieldFactory)
	switch s.Kind {
	case planner.Transition:
		m.Type, m.Timeout = message.TypeTransition, t.shared.Settings.Timeout(r, s.Hop)
		m.BucketSize, _ = strconv.Atoi(r.Field(layout.BucketSizeField))
	case planner.Cancellation:
		m.Type = message.TypeCancellation
	case planner.WarmUpRequest:
		m.Type = warmup.Name
	}
	return m
}

func (t *term) address(instance string) *message.Message {
	return &message.Message{
		Source: t.name, SourceSession: t.session, Created: t.shared.Now,
		Target: instance, TargetSession: t.shared.Instances[instance].Session,
	}
}

// batches reports whether an instance gets a resource's transitions in batches.
// Java sends none to a member that states no version.
func (t *term) batches(r *planner.Resource, instance string) bool {
	if !t.shared.Settings.Batch && !strings.EqualFold(r.Field(message.FieldBatch), "true") {
		return false
	}
	live, err := t.snap.LiveInstances().Get(instance)
	return err == nil && live.Field("HELIX_VERSION") != ""
}

func (t *term) send(instance string, outbox ...*message.Message) write {
	return write{about: subject{instance: instance}, messages: len(outbox), prepare: func(context.Context) ([]zkconn.Op, error) {
		ops := make([]zkconn.Op, len(outbox))
		queue := layout.Messages(instance)
		for i, m := range outbox {
			var r *helix.Record
			if m.Type == message.TypeTransition {
				r = message.Transition(*m)
			} else {
				r = m.Record()
			}
			path := layout.Abs(t.cluster, queue.Child(r.ID))
			data, err := t.cluster.Codec().Encode(path, r)
			if err != nil {
				return nil, err
			}
			t.cluster.Memo().Note(path, data)
			ops[i] = zkconn.CreateOp(path, data, zkconn.Persistent)
		}
		return ops, nil
	}}
}

// drainOwnQueue deletes what is sent to the controller. Those messages ask it to
// look again, as it does on every change, or answer questions that it never asks.
func (t *term) drainOwnQueue() (writes []write) {
	var about subject
	if t.failed[about] {
		return nil
	}
	for _, id := range t.snap.Records(layout.ControllerMessages).Names() {
		writes = append(writes, t.discard(about, layout.ControllerMessages.Child(id)))
	}
	return writes
}
