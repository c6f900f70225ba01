package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

const constraintsPath helix.Path = "CONFIGS/CONSTRAINT/MESSAGE_CONSTRAINT"

// A term is one unbroken stretch of leading, on one session. All that it knows
// dies with it. One goroutine runs it.
type term struct {
	*candidate
	fence    *fence
	session  string
	listener *spectator.Listener
	// optional holds the topics that only some clusters need. TopicsAdded says that
	// one was added after snap was taken.
	optional    map[string]spectator.Topic
	topicsAdded bool

	// holdersOutdated says that the records of holders have yet to be corrected, after a
	// leader that did not keep them.
	holdersOutdated bool
	// holdersUnnoted says that they have been, and that the history refused to say so.
	holdersUnnoted bool

	yielding    yielding
	sharing     sharing
	assignments *assignments

	// What the last pass read from its snapshot.
	snap             *spectator.Snapshot
	shared           planner.Cluster
	configUnreadable bool
	constraints      []rules.Constraint
	capabilities     *capability.Reading
	viewTypes        []string // The types of customized state that get a view.
	paused           bool
	trigger          rules.Trigger // Why a controller began the maintenance, if one did.
	queues           *inputs.Queues
	absences         map[string]*absence
	// opaque holds the instances that may have replicas which the snapshot does not
	// show, with the reason.
	opaque map[string]error
	// unreadable holds, by resource and instance, why a current state cannot be read.
	unreadable map[string]map[string]error

	// What the next pass has to do, and what it can reuse. Each map is by resource.
	dirty     map[string]bool
	choresDue bool // Whether instances or the cluster's modes have changed.
	results   map[string]*planner.Result
	busy      map[string]*planner.Resource // Those whose results want or await messages.
	wakes     map[string]time.Time         // When a result runs out.
	reader    *inputs.Reader
	holders   map[string]*keptHolders
	views     map[string]map[helix.Path]*view // Then by directory.
	waiting   map[string]*view                // The external views that have yet to be written.

	loads          loads
	management     management
	deregistration deregistration
	refusedUntil   time.Time // When the report of a refused message is taken down.

	// What failed to be written, and when it is tried again.
	failed  map[subject]bool
	retryAt time.Time
	pace    backoff.BackOff
	// unsent holds the messages that could not be stored.
	unsent map[outboxKey][]*message.Message
}

func newTerm(c *candidate, f *fence) *term {
	return &term{
		candidate:       c,
		fence:           f,
		holdersOutdated: !f.holdersKept,
		yielding:        yielding{schedule: offer.Schedule{Pace: c.offerPace}},
		sharing:         sharing{sizes: map[helix.Path]problems.Problem{}},
		assignments:     newAssignments(),
		session:         core.SessionName(f.session.ID()),
		listener:        spectator.New((*helix.Cluster)(c.cluster)).Listen(leaderTopic(c.cluster.Name())),
		optional:        map[string]spectator.Topic{},
		shared:          planner.Cluster{Instances: map[string]*planner.Instance{}},
		queues:          inputs.NewQueues(),
		absences:        map[string]*absence{},
		opaque:          map[string]error{},
		unreadable:      map[string]map[string]error{},
		dirty:           map[string]bool{},
		results:         map[string]*planner.Result{},
		busy:            map[string]*planner.Resource{},
		wakes:           map[string]time.Time{},
		reader:          inputs.NewReader(),
		holders:         map[string]*keptHolders{},
		views:           map[string]map[helix.Path]*view{},
		waiting:         map[string]*view{},
		failed:          map[subject]bool{},
		unsent:          map[outboxKey][]*message.Message{},
		pace:            concur.NewBackoff(),
	}
}

// leaderTopic is what every leader watches.
func leaderTopic(cluster string) spectator.Topic {
	return spectator.Topics(
		spectator.Controller(),
		spectator.ClusterConfig(),
		spectator.StateModels(),
		spectator.InstanceConfigs(),
		spectator.IdealStates(),
		spectator.ResourceConfigs(),
		spectator.CurrentStates(),
		spectator.Messages(),
		spectator.ExternalViews(),
		spectator.Records(holders.Dir),
		capability.Topic(),
		spectator.Record(constraintsPath),
		spectator.Record(layout.Statuses.Child(cluster)),
		spectator.Records(layout.CustomizedStateConfig),
		spectator.Names(layout.CustomizedViews),
		spectator.Names(layout.ControllerMessages),
	)
}

// lead runs the cluster until the term ends, and returns why it did.
func (c *candidate) lead(ctx context.Context, f *fence) error {
	ctx, cancel := context.WithCancelCause(ctx)
	session := f.session.Context()
	stopFollowingSession := context.AfterFunc(session, func() { cancel(context.Cause(session)) })
	defer stopFollowingSession()

	t := newTerm(c, f)
	changed := concur.NewSignal()
	var background sync.WaitGroup
	background.Go(func() { cancel(t.board.hooks.awaitStuck(ctx)) })
	background.Go(func() { t.assignments.run(ctx, t.board, changed) })
	background.Go(func() {
		for range t.listener.Watch(ctx) {
			changed.Fire()
		}
	})
	err := t.run(ctx, changed)
	cancel(err)
	background.Wait()
	_ = t.listener.Close() // It cannot fail.
	return context.Cause(ctx)
}

// run makes one pass after another, until an error ends the term.
func (t *term) run(ctx context.Context, changed concur.Signal) error {
	// The server may lag behind what the last leader wrote.
	if err := t.retry(ctx, func() error { return t.fence.session.Sync(ctx, t.cluster.Root()) }); err != nil {
		return err
	}
	if err := t.listener.Start(ctx); err != nil {
		return err
	}
	t.queues.ExpectRelays(t.listener.Snapshot())
	behind := true
	for {
		snap, err := t.snapshot(ctx, behind)
		if err != nil {
			return err
		}
		behind, err = t.passAndWait(ctx, snap, changed)
		if errors.Is(err, errFenced) || errors.Is(err, zkconn.ErrDisconnected) {
			// A write may be in doubt. Once the fence is renewed it can no longer land,
			// so the next snapshot shows for certain whether it did.
			behind = true
			err = t.retry(ctx, func() error { return t.fence.renew(ctx, nil) })
		}
		if err != nil {
			return err
		}
	}
}

// snapshot returns the newest snapshot. If that may be behind our own writes, it
// first waits for one that has them.
func (t *term) snapshot(ctx context.Context, behind bool) (*spectator.Snapshot, error) {
	if behind {
		return t.listener.Sync(ctx)
	}
	return t.listener.Snapshot(), nil
}

// passAndWait acts on a snapshot, and returns when there may be more to do. It reports
// whether the next snapshot must first catch up with ZooKeeper.
func (t *term) passAndWait(ctx context.Context, snap *spectator.Snapshot, changed concur.Signal) (bool, error) {
	if snap.Stale() {
		// Freshness can come back with no change to announce it.
		return true, wait(ctx, changed, time.Now().Add(t.pace.NextBackOff()))
	}
	if t.deposed(snap) {
		return false, errDeposed
	}
	offered, err := t.yield(ctx, snap, changed)
	if offered || err != nil {
		return true, err
	}
	t.assignments.follow(snap, t.fence)
	behind, err := t.pass(ctx, snap)
	t.forgetUnsent()
	t.shareProblems(ctx)
	workIsLeft := len(t.shared.Postponed) > 0
	if behind || workIsLeft || err != nil {
		return behind, err
	}
	return false, wait(ctx, changed, rules.Earliest(t.nextDeadline(), t.nextOffer()))
}

// retry runs f until the term's session gets an answer.
func (t *term) retry(ctx context.Context, f func() error) error {
	return zkconn.Retry(ctx, t.fence.session, func(*zkconn.Session) error { return f() })
}

// wait returns after a change, or at the deadline unless that is zero.
func wait(ctx context.Context, changed concur.Signal, deadline time.Time) error {
	var due <-chan time.Time
	if !deadline.IsZero() {
		due = time.After(time.Until(deadline))
	}
	select {
	case <-changed:
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// nextDeadline returns when a pass is due even if nothing changes, or the zero time.
func (t *term) nextDeadline() time.Time {
	next := rules.Earliest(t.retryAt, t.refusedUntil, t.deregistration.due, t.management.due)
	for _, wake := range t.wakes {
		next = rules.Earliest(next, wake)
	}
	for _, v := range t.waiting {
		next = rules.Earliest(next, v.due())
	}
	return next
}

// noteDeadlines marks what is due to be looked at again.
func (t *term) noteDeadlines(now time.Time) {
	for resource, wake := range t.wakes {
		if !wake.After(now) {
			t.dirty[resource] = true
			delete(t.wakes, resource)
		}
	}
	if due := t.management.due; !due.IsZero() && !due.After(now) {
		t.management.due = time.Time{}
		t.choresDue = true
	}
	if due := t.deregistration.due; !due.IsZero() && !due.After(now) {
		t.choresDue = true
	}
	if t.retryAt.IsZero() || t.retryAt.After(now) {
		return
	}
	t.retryAt = time.Time{}
	t.choresDue = true
	for about := range t.failed {
		if about.resource != "" {
			t.dirty[about.resource] = true
		}
	}
	clear(t.failed)
}
