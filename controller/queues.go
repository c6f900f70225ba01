package controller

import (
	"errors"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/spectator"
)

var kinds = map[string]planner.Kind{
	message.TypeTransition:   planner.Transition,
	message.TypeCancellation: planner.Cancellation,
	warmup.Name:              planner.WarmUpRequest,
}

// queues indexes live instances' messages by resource, decoding each one once.
type queues struct {
	byInstance map[string]*queue
	byResource map[string]map[*message.Message]bool
}

type queue struct {
	session  string
	seen     spectator.Set[*helix.Record]
	messages map[string]*message.Message // Those for this session.
	unread   map[string]error
}

func newQueues() queues {
	return queues{byInstance: map[string]*queue{}, byResource: map[string]map[*message.Message]bool{}}
}

// update follows an instance's queue, and marks the resources that it touches.
// It returns why a message, or the list of them, cannot be read.
func (qs queues) update(instance, session string, now spectator.Set[*helix.Record], touched map[string]bool) (unread, unlisted error) {
	q := qs.byInstance[instance]
	if q != nil && q.session != session {
		for id := range q.messages {
			qs.forget(q, id, touched)
		}
		delete(qs.byInstance, instance)
		q = nil
	}
	if session == "" {
		return nil, nil
	}
	if q == nil {
		q = &queue{session: session, messages: map[string]*message.Message{}, unread: map[string]error{}}
		qs.byInstance[instance] = q
	}
	for id := range now.Changes(q.seen) {
		qs.forget(q, id, touched)
		if r, err := now.Get(id); err == nil {
			m := message.Parse(r)
			m.ID, m.Target, m.Type = id, instance, strings.ToUpper(m.Type)
			qs.remember(q, &m, touched)
		} else if !isMissing(err) {
			q.unread[id] = err
		}
	}
	q.seen = now
	for _, err := range q.unread {
		if unread == nil || err.Error() < unread.Error() {
			unread = err
		}
	}
	return unread, now.Doubt("")
}

// hides reports whether an instance may act on a message that we cannot read.
// One that is not a record is as useless to it as to us.
func (qs queues) hides(instance string) bool {
	if q := qs.byInstance[instance]; q != nil {
		for _, err := range q.unread {
			if !errors.Is(err, helix.ErrBadRecord) {
				return true
			}
		}
	}
	return false
}

func (qs queues) remember(q *queue, m *message.Message, touched map[string]bool) {
	if m.TargetSession != q.session && m.TargetSession != message.Any {
		return // The participant deletes it unread.
	}
	q.messages[m.ID] = m
	if _, planned := kinds[m.Type]; planned && helix.CheckName(m.Resource) == nil {
		if qs.byResource[m.Resource] == nil {
			qs.byResource[m.Resource] = map[*message.Message]bool{}
		}
		qs.byResource[m.Resource][m], touched[m.Resource] = true, true
	}
}

func (qs queues) forget(q *queue, id string, touched map[string]bool) {
	if m := q.messages[id]; m != nil && qs.byResource[m.Resource][m] {
		if delete(qs.byResource[m.Resource], m); len(qs.byResource[m.Resource]) == 0 {
			delete(qs.byResource, m.Resource)
		}
		touched[m.Resource] = true
	}
	delete(q.messages, id)
	delete(q.unread, id)
}

func (qs queues) pending(resource string) []planner.Pending {
	pending := make([]planner.Pending, 0, len(qs.byResource[resource]))
	for m := range qs.byResource[resource] {
		for _, partition := range m.Partitions() {
			pending = append(pending, planner.Pending{
				Replica: planner.Replica{Instance: m.Target, Partition: partition}, Hop: helix.Hop{From: m.From, To: m.To},
				Kind: kinds[m.Type], ID: m.ID, Batched: len(m.Batch) > 1,
			})
		}
	}
	return pending
}

// length counts what waits for an instance. Users' messages are left out, or
// those that it has no handler for would stop its transitions for good.
func (qs queues) length(instance string) (n int) {
	if q := qs.byInstance[instance]; q != nil {
		for _, m := range q.messages {
			if _, planned := kinds[m.Type]; planned {
				n++
			}
		}
	}
	return n
}

// asksStatus reports whether an instance has been asked to take a status.
func (qs queues) asksStatus(instance, status string) bool {
	if q := qs.byInstance[instance]; q != nil {
		for _, m := range q.messages {
			if m.Type == message.TypeStatusChange && m.To == status {
				return true
			}
		}
	}
	return false
}
