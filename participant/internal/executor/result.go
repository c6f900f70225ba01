package executor

import (
	"strconv"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// The methods below are called with the lock held.

// setState puts a replica in the state that an attempt has led to.
func (e *Executor) setState(t *transition, a attempt, state string) {
	m := t.batch.message
	r, held := e.cfg.Replicas.Get(t.Key)
	if !held {
		r.Header = e.headerFor(m)
		r.Unfilled = true
	}
	if held && r.TakesWrites() {
		r.ServedUntil = t.Token
	}
	r.Testimony = holders.Testimony{}
	r.Unfilled = r.Unfilled && !m.Definition.Fills(state)
	r.Model = m.Definition
	r.State = state
	r.Token = t.Token
	if m.Definition.Leaders() > 0 && state == m.Definition.Top().Name {
		r.Promoted = a.ended
	}
	e.cfg.Replicas.Put(t.Key, r)

	var info string
	if a.err != nil {
		info = mailbox.ErrorText(a.err)
	}
	report := r.Report()
	report[field.PreviousState] = t.From
	report[field.Info] = info
	report[field.TriggeredBy] = m.TriggeredBy()
	report[field.StartTime] = message.Millis(a.began)
	report[field.EndTime] = message.Millis(a.ended)
	e.cfg.States.SetState(t.Key, r.Header, report)
	e.stateChanged.Fire()
}

// report has the state stored that a replica has taken without a transition.
func (e *Executor) report(key replica.Key) {
	r, _ := e.cfg.Replicas.Get(key)
	e.cfg.States.SetState(key, r.Header, r.Report())
	e.cfg.States.Hurry(key.Resource)
	e.stateChanged.Fire()
}

// drop forgets a replica. DROPPED is never stored.
func (e *Executor) drop(key replica.Key) {
	e.cfg.Replicas.Drop(key)
	e.cfg.States.RemoveState(key)
	e.stateChanged.Fire()
}

// releaseTransition frees the replica for its next transition, and finishes the
// message if this was its last.
func (e *Executor) releaseTransition(t *transition, err error) {
	delete(e.transitions, t.Key)
	if e.ctx.Err() == nil { // After that the replica may be another's to write, and the next join sees to it.
		e.followModel(t.Key)
	}
	b := t.batch
	if b.failure == nil {
		b.failure = err
	}
	b.unfinished--
	if b.unfinished > 0 {
		// A slow partition keeps the message, but not the others' states, from the controller.
		e.cfg.States.StoreNow()
	} else {
		e.cfg.Outbox.FinishTransition(b.message, b.failure)
	}

	// With nothing else to come, a rest would gather nothing, and only slow a throttled load.
	e.unfinished[t.Resource]--
	wasLast := e.unfinished[t.Resource] == 0
	if wasLast {
		delete(e.unfinished, t.Resource)
	}
	if wasLast || err != nil || t.isUrgent() {
		e.cfg.States.Hurry(t.Resource)
	}
}

// A headerKey is all that a current state's header is made from.
type headerKey struct {
	model, factory string
	bucketSize     int
	batch          bool
}

// headerFor returns the simple fields of the current state that a transition starts.
// Each replica keeps its header, so equal ones are shared.
func (e *Executor) headerFor(m *mailbox.Message) replica.Header {
	key := headerKey{model: m.Model, factory: m.FactoryName(), bucketSize: m.BucketSize, batch: m.Batch != nil}
	if e.headers[key] == nil {
		e.headers[key] = replica.Header{
			field.Model:            key.model,
			field.Factory:          key.factory,
			field.BucketSize:       strconv.Itoa(key.bucketSize),
			field.BatchMessageMode: strconv.FormatBool(key.batch),
		}
	}
	return e.headers[key]
}
