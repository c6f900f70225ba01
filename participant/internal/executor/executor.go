// Package executor runs the application's handlers for one session: transitions,
// warm-ups and messages. It does no I/O. What comes of a handler goes to the table
// of replicas, the leases, the state writer and the outbox, none of which waits.
//
// It keeps these invariants:
//
//   - A replica has at most one transition, queued or running, and its handlers never
//     overlap: a transition waits for the warm-up that it cancels.
//   - A handler that is stuck has failed, and gives up its worker. Until it returns, no other is
//     called on its replica: a transition takes that to ERROR, and is declined once it is there.
//   - A replica's lease is revoked before a transition's handler is called.
//   - A result becomes known in this order: lease, table, state writer, outbox. So
//     whoever sees a state finds its lease, a stored state shows in the table, and a
//     message is deleted only after its state is stored.
//   - No handler is called under the lock, or once the context has ended.
package executor

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/calls"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

// ErrCancelled is the cause of a handler's context once its work is no longer wanted.
var ErrCancelled = errors.New("cancelled by the controller")

// ErrNoData is a load's answer that the instance has nothing of the partition, and no source.
var ErrNoData = errors.New("no data, and no peer to copy it from")

// Application is the program's handlers. Triage has seen to it that each message
// that reaches the executor has one.
type Application interface {
	Transition(context.Context, Transition) error
	// TransitionEnded is called before the outcome takes effect.
	TransitionEnded(t Transition, outcome Outcome, took time.Duration)
	Message(context.Context, *mailbox.Message) (result map[string]string, err error)
	WarmUp(ctx context.Context, m *mailbox.Message, report func(lag int64)) error
	HandlesWarmUps() bool
}

// Leases is what the executor needs of a lease.Table.
type Leases interface {
	Grant(key replica.Key, token int64)
	Revoke(key replica.Key) (had bool)
	BeginPromotion(context.Context)
	EndPromotion()
}

// States is what the executor needs of a writer.Writer.
type States interface {
	SetState(key replica.Key, header replica.Header, entry map[string]string)
	RemoveState(key replica.Key)
	SetWarmUp(key replica.Key, entry map[string]string)
	RemoveWarmUp(key replica.Key)
	Hurry(resource string)
	StoreNow()
	StoreSoon()
}

// Outbox is what the executor needs of a [mailbox.Outbox]. Each message that it is
// given ends in exactly one of these calls, unless the context ends first.
type Outbox interface {
	Discard(*mailbox.Message)
	DiscardTransition(*mailbox.Message)
	FinishTransition(m *mailbox.Message, failure error)
	FinishMessage(m *mailbox.Message, result map[string]string, failure error)
}

// Config is what an executor works with. Leases, States and Outbox are called under
// its lock, so they must not call it.
type Config struct {
	Application Application
	Calls       *calls.Runner
	Resets      *calls.Resets
	Replicas    *replica.Table
	Leases      Leases
	States      States
	Outbox      Outbox
	Limits      Limits
	// TokenOffset is added to the zxid of a transition's message to make its fencing token.
	TokenOffset int64
	// Session is the session's name.
	Session string
	Log     *zap.Logger
}

// An Executor is the executor of one session. It is safe for concurrent use.
type Executor struct {
	cfg     Config
	ctx     context.Context
	running sync.WaitGroup
	// stateChanged is fired when a replica has changed its state or been dropped.
	stateChanged concur.Signal

	// mu guards what follows, and the changing fields of every job, transition,
	// batch and warm-up. It is held through each change of cfg.Replicas.
	mu        sync.Mutex
	scheduler scheduler[*job]
	// started has a channel for each job that has a worker, which is closed when it is over.
	started map[*job]chan struct{}
	// What is queued or running. A replica is in both while a transition waits for
	// the warm-up that it has cancelled.
	transitions map[replica.Key]*transition
	warmUps     map[replica.Key]*warmUp
	headers     map[headerKey]replica.Header
	refusals    map[replica.Key]*refusal
	// unfinished counts the transitions by resource. It holds no 0.
	unfinished map[string]int
	// replaced has the newest definition of each model that has changed in this session.
	replaced map[string]*rules.Model
}

// New returns an executor whose handlers' contexts end with ctx.
func New(ctx context.Context, cfg Config) *Executor {
	return &Executor{
		cfg:          cfg,
		ctx:          ctx,
		stateChanged: concur.NewSignal(),
		scheduler:    newScheduler[*job](cfg.Limits),
		started:      map[*job]chan struct{}{},
		replaced:     map[string]*rules.Model{},
		transitions:  map[replica.Key]*transition{},
		warmUps:      map[replica.Key]*warmUp{},
		unfinished:   map[string]int{},
		headers:      map[headerKey]replica.Header{},
		refusals:     map[replica.Key]*refusal{},
	}
}

// Dispatch starts the queued work that has a worker. Queueing does not, so that a
// cancellation can overtake a transition that was read along with it.
func (e *Executor) Dispatch() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dispatch()
}

// Wait returns when every handler has ended or is stuck. Call it once the context has ended
// and nobody calls [Executor.Dispatch] any more. What is still queued never runs.
func (e *Executor) Wait() { e.running.Wait() }

// State returns a replica's state, or "" if the instance does not hold it. Unlike
// the table's answer, it is always a state that the state writer has been given.
func (e *Executor) State(key replica.Key) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	r, _ := e.cfg.Replicas.Get(key)
	return r.State
}

// StateChanged yields a value, to one receiver, after [Executor.State] or
// [Executor.HasNoData] has changed.
func (e *Executor) StateChanged() <-chan struct{} { return e.stateChanged }

// A job is work that takes one worker.
type job struct {
	class class
	// key is the replica that it concerns. That of a message may name none.
	key replica.Key
	// run is called in a goroutine of its own, without the lock.
	run func(context.Context)

	// cancel is nil until the job starts.
	cancel context.CancelCauseFunc
	// withdrawn marks a job that is still in the scheduler, and is not to run.
	withdrawn bool
}

// abort cancels a job. If it has not started it never will, and then abort reports
// true, and the caller must finish the job's message. The caller holds the lock.
func (j *job) abort() (withdrawn bool) {
	if j.cancel == nil {
		j.withdrawn = true
		return true
	}
	j.cancel(ErrCancelled)
	return false
}

// dispatch is called with the lock held.
func (e *Executor) dispatch() {
	for e.ctx.Err() == nil {
		j, ok := e.scheduler.next()
		if !ok {
			return
		}
		if j.withdrawn {
			e.scheduler.done(j.class)
			continue
		}
		ctx, cancel := context.WithCancelCause(e.ctx)
		j.cancel = cancel
		e.started[j] = make(chan struct{})
		e.running.Go(func() {
			defer e.freeWorker(j)
			j.run(ctx)
		})
	}
}

func (e *Executor) freeWorker(j *job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	j.cancel(nil)
	close(e.started[j])
	delete(e.started, j)
	e.scheduler.done(j.class)
	e.dispatch()
}

// A callResult is how one call of a handler ended.
type callResult struct {
	err error
	// cause is why the handler's context had ended by then, or nil if it had not.
	cause error
	// called is false if it did not come to a call.
	called bool
}

// A handlerCall is one call of a handler, yet to be made.
type handlerCall struct {
	name string
	// key is the replica that it must have to itself, or zero.
	key     replica.Key
	timeout time.Duration
	handler func(context.Context) error
}

// call runs a handler under its message's timeout. One that outlasts the timeout has failed,
// whatever it returns. After a [helix.ErrStuck] it may still be running.
func (e *Executor) call(ctx context.Context, c handlerCall) callResult {
	if ctx.Err() != nil {
		return callResult{err: ctx.Err(), cause: context.Cause(ctx)}
	}
	if e.occupied(c.key) {
		return callResult{err: ErrOccupied}
	}
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, mailbox.ErrTimedOut)
		defer cancel()
	}
	err := e.cfg.Calls.RunOn(ctx, c.key, c.name, func() error { return c.handler(ctx) })
	cause := context.Cause(ctx)
	if errors.Is(cause, mailbox.ErrTimedOut) && !errors.Is(err, helix.ErrStuck) {
		err = cause
	}
	return callResult{err: err, cause: cause, called: true}
}
