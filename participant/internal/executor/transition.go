package executor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// A Transition is what a handler is asked to do with one replica.
type Transition struct {
	replica.Key
	Model, Factory string
	// From is the state that the replica is in, even if the message said any.
	From, To string
	Token    int64
}

// A batch is the transitions of one message, which most often has just one.
type batch struct {
	message *mailbox.Message
	// defined is whether the model has the state that the message asks for.
	defined bool

	unfinished int   // Its transitions that are queued or running.
	failure    error // That of the first that did not succeed.
}

// A transition is a [Transition] that is queued or running.
type transition struct {
	Transition
	job   job
	batch *batch
	// warmUpOver, unless nil, is closed when the warm-up that this cancelled is over.
	warmUpOver <-chan struct{}
}

// An attempt is what happened when a transition ran.
type attempt struct {
	callResult
	began, ended time.Time
	// hadLease is whether the replica lost a lease for it.
	hadLease bool
}

// QueueTransition queues a transition for each of a message's partitions that it
// applies to. The message must have its Definition.
func (e *Executor) QueueTransition(m *mailbox.Message) {
	to, defined := stateNamed(m.Definition, m.To)
	b := &batch{message: m, defined: defined}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, partition := range m.Partitions() {
		key := replica.Key{Resource: m.Resource, Partition: partition}
		state := m.Definition.Initial()
		if r, held := e.cfg.Replicas.Get(key); held {
			state = r.State
		}
		busy := e.transitions[key] != nil
		if busy || !applies(m.From, to, state) {
			continue
		}
		e.queueTransition(b, Transition{
			Key:     key,
			Model:   m.Model,
			Factory: m.FactoryName(),
			From:    state,
			To:      to,
			Token:   e.cfg.TokenOffset + m.Zxid,
		})
	}
	if b.unfinished == 0 {
		e.cfg.Log.Debug("dropped a stale transition",
			zap.String("resource", m.Resource), zap.String("partition", m.Partition))
		e.cfg.Outbox.DiscardTransition(m)
	}
}

// applies reports whether a transition can run on a replica in some state. One that
// cannot is stale or a repeat, and no reason for ERROR.
func applies(from, to, state string) bool {
	if strings.EqualFold(state, to) {
		return false
	}
	return from == message.Any || strings.EqualFold(state, from)
}

// stateNamed returns a model's spelling of a state, and whether it has the state.
// Like Java, it ignores case. Every model has ERROR and DROPPED.
func stateNamed(model *rules.Model, name string) (string, bool) {
	for _, s := range model.States() {
		if strings.EqualFold(s.Name, name) {
			return s.Name, true
		}
	}
	for _, implied := range []string{helix.Error, helix.Dropped} {
		if strings.EqualFold(implied, name) {
			return implied, true
		}
	}
	return name, false
}

// queueTransition is called with the lock held.
func (e *Executor) queueTransition(b *batch, asked Transition) {
	t := &transition{Transition: asked, batch: b}
	t.warmUpOver = e.cancelWarmUp(t.Key)
	t.job.key = t.Key
	t.job.run = func(ctx context.Context) { e.runTransition(ctx, t) }
	t.job.class = class{
		kind:     transitionJob,
		resource: t.Resource,
		hop:      helix.Hop{From: t.From, To: t.To},
		load:     t.From == b.message.Definition.Initial() && t.To != helix.Dropped,
	}
	b.unfinished++
	e.transitions[t.Key] = t
	e.unfinished[t.Resource]++
	if t.From == helix.Error && e.occupied(t.Key) {
		e.decline(t)
		return
	}
	e.scheduler.add(t.job.class, &t.job)
}

// CancelTransition acts on a cancellation. A transition that is queued never runs.
// One that is running has its context cancelled, and may finish all the same.
func (e *Executor) CancelTransition(m *mailbox.Message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, partition := range m.Partitions() {
		t := e.transitions[replica.Key{Resource: m.Resource, Partition: partition}]
		if t == nil || !sameStates(t.batch.message, m) {
			continue
		}
		withdrawn := t.job.abort()
		if withdrawn {
			e.releaseTransition(t, ErrCancelled)
		}
	}
	e.cfg.Outbox.Discard(m)
}

func sameStates(a, b *mailbox.Message) bool {
	return strings.EqualFold(a.From, b.From) && strings.EqualFold(a.To, b.To)
}

func (e *Executor) runTransition(ctx context.Context, t *transition) {
	// This wait outlasts ctx, as that for any handler does: the two must not overlap.
	if t.warmUpOver != nil {
		<-t.warmUpOver
	}
	m := t.batch.message
	var a attempt
	a.hadLease = e.cfg.Leases.Revoke(t.Key)
	if m.Definition.Exclusive(t.To) {
		e.cfg.Leases.BeginPromotion(ctx)
		defer e.cfg.Leases.EndPromotion()
	}

	a.began = time.Now()
	if t.batch.defined {
		a.callResult = e.call(ctx, handlerCall{
			name:    "transition " + t.From + "-" + t.To,
			key:     t.Key,
			timeout: m.Timeout,
			handler: func(ctx context.Context) error { return e.cfg.Application.Transition(ctx, t.Transition) },
		})
	} else {
		a.err = fmt.Errorf("%w: state model %s has no state %q", helix.ErrInvalid, t.Model, t.To)
		a.cause = context.Cause(ctx)
	}
	a.ended = time.Now()
	e.finishTransition(t, a)
}

// finishTransition gives effect to an attempt's outcome.
func (e *Executor) finishTransition(t *transition, a attempt) {
	outcome := a.outcome(t.isLoad())
	e.cfg.Application.TransitionEnded(t.Transition, outcome, a.ended.Sub(a.began))
	e.logOutcome(t, outcome, a.err)

	e.mu.Lock()
	defer e.mu.Unlock()
	_, held := e.cfg.Replicas.Get(t.Key)
	switch {
	case outcome == Cancelled:
		if a.hadLease {
			unchanged, _ := e.cfg.Replicas.Get(t.Key)
			e.cfg.Leases.Grant(t.Key, unchanged.Token)
		}
	case outcome == Interrupted && !a.called:
		// The replica is as it was, and the reset that follows is told so.
	case t.batch.message.TargetSession == message.Any:
		// Java keeps no state for a transition that was sent to any session.
	case outcome == NoData:
		e.drop(t.Key)
	case outcome != Succeeded:
		e.setState(t, a, helix.Error)
	case t.To == helix.Dropped:
		e.drop(t.Key)
	default:
		if t.batch.message.Definition.Exclusive(t.To) {
			e.cfg.Leases.Grant(t.Key, t.Token)
		}
		e.setState(t, a, t.To)
	}

	cancelledUnasked := outcome == Cancelled && a.cause == nil
	if outcome != NoData && !cancelledUnasked {
		delete(e.refusals, t.Key)
		e.releaseTransition(t, a.err)
		return
	}
	pause := e.noteRefusal(t.Key, outcome)
	if outcome == NoData && held {
		// That the replica is gone is news, by which the controller turns to another holder.
		e.releaseTransition(t, a.err)
		return
	}
	e.releaseAfter(pause, t, a.err)
}

// isLoad reports whether a transition brings a replica up from its initial state.
func (t *transition) isLoad() bool { return t.job.class.load && t.To != helix.Error }

// isUrgent reports whether a transition leaves the top state, unloads a replica that routers
// may be using, or enters ERROR or a top state that only some replicas have. Where all have it,
// as with ONLINE, entering it is just a load.
func (t *transition) isUrgent() bool {
	model := t.batch.message.Definition
	promotes := t.To == model.Top().Name && model.Leaders() > 0
	wasLoaded := t.From != model.Initial() && t.From != helix.Error
	unloads := wasLoaded && (t.To == model.Initial() || t.To == helix.Dropped)
	return promotes || unloads || t.From == model.Top().Name || t.To == helix.Error
}

func (e *Executor) logOutcome(t *transition, outcome Outcome, err error) {
	level := zap.DebugLevel
	if outcome == Failed || outcome == TimedOut {
		level = zap.WarnLevel
	}
	// Check spares each transition the fields of an entry that is not wanted.
	if entry := e.cfg.Log.Check(level, "transition ended"); entry != nil {
		entry.Write(
			zap.String("resource", t.Resource),
			zap.String("partition", t.Partition),
			zap.String("from", t.From),
			zap.String("to", t.To),
			zap.String("outcome", string(outcome)),
			zap.Error(err),
		)
	}
}
