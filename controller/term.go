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
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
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
	optional map[string]spectator.Topic // The topics that only some clusters need.

	snap         *spectator.Snapshot
	shared       planner.Cluster
	configErr    error // Why the cluster config cannot be read.
	constraints  planner.Constraints
	capabilities *capability.Reading
	viewTypes    []string
	paused       bool
	queues       queues
	absences     map[string]*absence
	// opaque holds the live instances that may have any replica, and unreadable, by
	// resource and instance, the single current states that cannot be read.
	opaque     map[string]error
	unreadable map[string]map[string]error

	dirty        map[string]bool // The resources to compute.
	membersDirty bool            // Whether instances or the cluster's mode have changed.
	results      map[string]*planner.Result
	busy         map[string]*planner.Resource // Those whose results want or await messages.
	wakes        map[string]time.Time

	failed  map[subject]bool
	retryAt time.Time
	pace    backoff.BackOff
}

// lead runs the cluster until the term ends, and returns why it did.
func (c *candidate) lead(ctx context.Context, f *fence) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer context.AfterFunc(f.session.Context(), func() { cancel(context.Cause(f.session.Context())) })()
	t := &term{
		candidate: c, fence: f, session: core.SessionName(f.session.ID()),
		optional: map[string]spectator.Topic{}, queues: newQueues(), absences: map[string]*absence{},
		opaque: map[string]error{}, unreadable: map[string]map[string]error{},
		dirty: map[string]bool{}, results: map[string]*planner.Result{}, busy: map[string]*planner.Resource{},
		wakes: map[string]time.Time{}, failed: map[subject]bool{}, pace: concur.NewBackoff(),
	}
	t.shared.Instances = map[string]*planner.Instance{}
	t.shared.Revision = func(instance, name string) int { return t.capabilities.Revision(instance, name) }
	t.listener = spectator.New((*helix.Cluster)(c.cluster)).Listen(
		spectator.Controller(), spectator.ClusterConfig(), spectator.StateModels(), spectator.InstanceConfigs(),
		spectator.IdealStates(), spectator.ResourceConfigs(), spectator.CurrentStates(), spectator.Messages(),
		spectator.ExternalViews(), capability.Topic(), spectator.Record(constraintsPath),
		spectator.Records(layout.CustomizedStateConfig), spectator.Names(layout.CustomizedViews),
		spectator.Names(layout.ControllerMessages),
	)

	changed := concur.NewSignal()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for range t.listener.Watch(ctx) {
			changed.Fire()
		}
	})
	cancel(t.run(ctx, changed))
	watcher.Wait()
	_ = t.listener.Close() // It cannot fail.
	return context.Cause(ctx)
}

func (t *term) run(ctx context.Context, changed concur.Signal) error {
	// The server may lag behind what the last leader wrote.
	err := t.retry(ctx, func() error { return t.fence.session.Sync(ctx, t.cluster.Root()) })
	if err == nil {
		err = t.listener.Start(ctx)
	}
	for behind := true; err == nil; {
		snap := t.listener.Snapshot()
		if behind {
			if snap, err = t.listener.Sync(ctx); err != nil {
				break
			}
		}
		if behind = snap.Stale(); behind {
			// Freshness can come back with no change to announce it.
			err = wait(ctx, changed, time.Now().Add(t.pace.NextBackOff()))
		} else if behind, err = t.pass(ctx, snap); err == nil && !behind {
			err = wait(ctx, changed, t.nextDeadline())
		}
		if errors.Is(err, errFenced) || errors.Is(err, zkconn.ErrDisconnected) {
			behind, err = true, t.retry(ctx, func() error { return t.fence.renew(ctx, nil) })
		}
	}
	return err
}

// retry runs f until the term's session gets an answer.
func (t *term) retry(ctx context.Context, f func() error) error {
	return zkconn.Retry(ctx, t.fence.session, func(*zkconn.Session) error { return f() })
}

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

func (t *term) nextDeadline() time.Time {
	next := t.retryAt
	for _, wake := range t.wakes {
		if next.IsZero() || wake.Before(next) {
			next = wake
		}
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
	if !t.retryAt.IsZero() && !t.retryAt.After(now) {
		t.retryAt, t.membersDirty = time.Time{}, true
		for about := range t.failed {
			if about.resource != "" {
				t.dirty[about.resource] = true
			}
		}
		clear(t.failed)
	}
}

// watch adds or removes an optional topic, and reports whether it was added.
func (t *term) watch(key string, topic spectator.Topic, wanted bool) (added bool) {
	_, watched := t.optional[key]
	switch {
	case wanted && !watched:
		t.optional[key] = topic
		t.listener.Add(topic)
	case watched && !wanted:
		delete(t.optional, key)
		t.listener.Remove(topic)
	}
	return wanted && !watched
}
