package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
)

// A Transition is the controller's order to take one replica to another state.
// Beside the model's own, expect those from ERROR to the initial state or to
// DROPPED, and from any state to ERROR.
type Transition struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	Resource, Partition string
	// Model names the resource's state model.
	Model    string
	From, To string
	// Token is the [Lease.Token] that the replica will have, if To is exclusive.
	Token int64
}

// A Handler carries out a transition. An error or a panic puts the replica in
// ERROR, as does outlasting the transition's timeout.
//
// The context ends with the session, at the timeout, and when the controller
// cancels the transition. In that last case its cause is [ErrCancelled], and a
// handler that returns the context's error leaves the state as it was.
type Handler func(context.Context, Transition) error

// ErrCancelled is why a handler's context ends when its work is no longer
// wanted. A [Handler] that returns it leaves its replica's state unchanged.
var ErrCancelled = errors.New("cancelled by the controller")

// An Outcome is how a transition ended.
type Outcome string

// The outcomes of a transition.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"      // The replica is in ERROR.
	TimedOut    Outcome = "timed_out"   // The replica is in ERROR.
	Cancelled   Outcome = "cancelled"   // The state is unchanged.
	Interrupted Outcome = "interrupted" // The session ended first.
)

// judge returns the outcome, given a handler's error and why its context ended.
func judge(err, cause error) Outcome {
	switch {
	case errors.Is(cause, errTimedOut):
		return TimedOut
	case err == nil:
		return Succeeded
	case errors.Is(err, ErrCancelled), errors.Is(cause, ErrCancelled) && errors.Is(err, context.Canceled):
		return Cancelled
	case cause != nil && !errors.Is(cause, ErrCancelled):
		return Interrupted
	}
	return Failed
}

const (
	currentStateField = "CURRENT_STATE"
	maxErrorText      = 256
)

// A move is a transition on its way through a term.
type move struct {
	Transition
	t       *term
	m       *incoming
	key     key
	replica *replica
	defined bool            // The model has the state To.
	started bool            // The handler was called.
	after   <-chan struct{} // The end of a warm-up that this cancelled, or nil.
}

func (t *term) queueTransitions(m *incoming) {
	to, defined := stateNamed(m.model, m.To)
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	for _, partition := range m.Partitions() {
		k := key{m.Resource, partition}
		r := t.p.replicas[k]
		if r == nil {
			r = &replica{model: m.model, state: m.model.Initial()}
		}
		if !applies(m.From, to, r.state, r.transition != nil) {
			continue
		}
		mv := &move{t: t, m: m, key: k, replica: r, defined: defined}
		mv.Transition = Transition{Resource: k.resource, Partition: partition, Model: m.Model, From: r.state, To: to, Token: m.zxid}
		r.transition = &job{m: m, run: mv.run, skip: func() { mv.release(ErrCancelled) }, class: class{
			resource: k.resource, hop: helix.Hop{From: r.state, To: to}, load: r.state == m.model.Initial() && to != helix.Dropped,
		}}
		r.model, t.p.replicas[k] = m.model, r
		mv.after = t.endWarmUp(k, r)
		m.unfinished++
		t.scheduler.add(r.transition.class, r.transition)
	}
	if m.unfinished == 0 {
		t.log.Debug("dropped a stale transition", zap.String("resource", m.Resource), zap.String("partition", m.Partition))
		t.writer.submit(&change{sheet: t.statePath(m.Resource), writes: []*write{t.removal(m)}})
	}
}

func (t *term) cancelTransition(m *incoming) {
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	for _, partition := range m.Partitions() {
		r := t.p.replicas[key{m.Resource, partition}]
		if r != nil && r.transition != nil && strings.EqualFold(r.transition.m.From, m.From) && strings.EqualFold(r.transition.m.To, m.To) {
			r.transition.abort()
		}
	}
	t.discard(m)
}

func (mv *move) run(ctx context.Context) {
	t := mv.t
	if mv.after != nil {
		<-mv.after
	}
	leased := t.leases.revoke(mv.key)
	promotion := exclusive(mv.m.model, mv.To)
	if promotion {
		defer t.leases.expect(ctx)()
	}
	began := time.Now()
	err, cause := t.call(ctx, mv.m.Timeout, mv.handle)
	ended, outcome := time.Now(), judge(err, cause)
	for _, h := range t.p.hooks {
		if h.Transition != nil {
			h.Transition(mv.Transition, outcome, ended.Sub(began))
		}
	}
	mv.logOutcome(outcome, err)

	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	switch {
	case outcome == Cancelled:
		if leased {
			t.leases.grant(mv.key, mv.replica.token)
		}
	case outcome == Interrupted && !mv.started:
	case mv.m.TargetSession == message.Any: // Java keeps no state for these.
	case outcome == Succeeded:
		mv.arrive(mv.To, began, ended, "")
		if promotion {
			t.leases.grant(mv.key, mv.Token)
		}
	default:
		mv.arrive(helix.Error, began, ended, errorText(err))
	}
	mv.release(err)
}

func (mv *move) handle(ctx context.Context) error {
	if !mv.defined {
		return fmt.Errorf("%w: state model %s has no state %q", helix.ErrInvalid, mv.Model, mv.To)
	}
	mv.started = true
	return mv.t.p.handlers[mv.m.factory()](ctx, mv.Transition)
}

func (mv *move) logOutcome(outcome Outcome, err error) {
	level := zap.DebugLevel
	if outcome == Failed || outcome == TimedOut {
		level = zap.WarnLevel
	}
	if entry := mv.t.log.Check(level, "transition ended"); entry != nil {
		entry.Write(zap.String("resource", mv.Resource), zap.String("partition", mv.Partition),
			zap.String("from", mv.From), zap.String("to", mv.To), zap.String("outcome", string(outcome)), zap.Error(err))
	}
}

// arrive puts the replica in a state. The caller holds the mutex.
func (mv *move) arrive(state string, began, ended time.Time, info string) {
	r, m := mv.replica, mv.m
	defer mv.t.progress.Fire()
	if state == helix.Dropped {
		r.state, r.held = r.model.Initial(), false
		mv.t.report(mv.key, r, nil)
		return
	}
	if r.header == nil {
		r.header = mv.t.headerFor(m)
	}
	trigger := m.Source
	if m.relayed() {
		trigger = m.record.Simple[message.FieldRelayFrom]
	}
	r.state, r.held, r.token = state, true, mv.Token
	mv.t.report(mv.key, r, map[string]string{
		currentStateField: state, "PREVIOUS_STATE": mv.From, "INFO": info, "TRIGGERED_BY": trigger,
		"START_TIME": message.Millis(began), "END_TIME": message.Millis(ended),
	})
}

// release frees the replica for its next transition, and completes the message
// if this was its last. The caller holds the mutex.
func (mv *move) release(err error) {
	t, m := mv.t, mv.m
	mv.replica.transition = nil
	t.p.forgetIfUnused(mv.key, mv.replica)
	m.failure = cmp.Or(m.failure, err)
	if m.unfinished--; m.unfinished > 0 {
		t.writer.wake.Fire()
		return
	}
	var writes []*write
	if m.failure == nil && m.TargetSession != message.Any {
		writes = t.relays(m)
	}
	writes = append(append(writes, t.removal(m)), t.reply(m, nil, m.failure)...)
	t.writer.submit(&change{sheet: t.statePath(m.Resource), writes: writes})
}

// headerFor returns the simple fields of the current state that a transition
// starts. Replicas share them. The caller holds the mutex.
func (t *term) headerFor(m *incoming) header {
	id := headerID{m.factory(), m.BucketSize, m.Batch != nil}
	if t.headers[id] == nil {
		t.headers[id] = header{
			message.FieldModel: id.factory.model, message.FieldFactory: id.factory.name,
			message.FieldBucketSize: strconv.Itoa(id.bucketSize), message.FieldBatch: strconv.FormatBool(id.batch),
		}
	}
	return t.headers[id]
}

type headerID struct {
	factory    factory
	bucketSize int
	batch      bool
}

func (t *term) statePath(resource string) string { return core.Join(t.writer.dir, resource) }

// report enters a replica in the current state, or removes it if fields is nil.
func (t *term) report(k key, r *replica, fields map[string]string) {
	t.writer.put(t.statePath(k.resource), k.partition, fields, func() header { return r.header.with("SESSION_ID", t.name) })
}

// errorText is an error as it may be stored: short, and valid UTF-8.
func errorText(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "?")
}
