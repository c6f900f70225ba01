package admin

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/spectator"
)

const (
	// quietTime is how long a FULL_AUTO resource must stay converged. Between two
	// batches of moves it looks so too.
	quietTime = 250 * time.Millisecond
	// checkPace keeps a wait from taking a core while a large cluster changes.
	checkPace = 10 * time.Millisecond
)

// Progress reads the cluster once and applies [CheckConverged].
func (a *Admin) Progress(ctx context.Context, resources ...string) (p Progress, err error) {
	snap, err := New(a.cluster).readFor(ctx, resources...) // It is no part of a dry run.
	if err == nil {
		p, err = CheckConverged(snap, resources...)
	}
	return p, a.failed(ctx, "check convergence", err)
}

// WaitConverged waits until the named resources, or else all, have converged as
// [CheckConverged] defines it, counting every write made before the call. If ctx
// ends after the cluster was read, the error is a [*NotConvergedError].
func (a *Admin) WaitConverged(ctx context.Context, resources ...string) error {
	for _, err := range a.WatchConvergence(ctx, resources...) {
		if err != nil {
			return err
		}
	}
	return nil
}

// WatchConvergence is [Admin.WaitConverged] that yields the progress after each
// change. The last thing that it yields is a progress that is done, or an error.
func (a *Admin) WatchConvergence(ctx context.Context, resources ...string) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		l := spectator.New(a.cluster).Listen(inputs.TopicWithViews(resources...))
		defer l.Close()
		w := waiter{listener: l, resources: resources}
		err := l.Start(ctx)
		if err == nil {
			err = w.wait(ctx, func(p Progress) bool { return yield(p, nil) })
		}
		if err != nil {
			yield(w.last, a.failed(ctx, "wait for convergence", err))
		}
	}
}

type waiter struct {
	listener  *spectator.Listener
	resources []string
	last      Progress
	// watchesOthers says that the listener has been given every resource's records too.
	watchesOthers bool
}

func (w *waiter) wait(ctx context.Context, report func(Progress) bool) error {
	if _, err := w.listener.Sync(ctx); err != nil {
		return err
	}
	var stale error // Why the last snapshot could not be judged, if it could not.
	for ctx.Err() == nil {
		snap := w.listener.Snapshot()
		if !w.watchesOthers && lacksOthers(snap, w.resources) {
			w.watchesOthers = true
			w.listener.Add(inputs.Topic())
			return w.wait(ctx, report)
		}
		j, err := w.check(ctx, snap)
		stale = nil
		switch {
		case errors.Is(err, helix.ErrNotReady):
			stale = err
		case err != nil && ctx.Err() == nil:
			return err
		case err == nil:
			w.last = j.Progress
			wantsMore := report(j.Progress)
			if !wantsMore || j.Done() {
				return nil
			}
		}
		w.awaitChange(ctx, snap, j.changesAt)
	}
	cause := ctx.Err()
	if stale != nil {
		cause = errors.Join(cause, stale)
	}
	return &NotConvergedError{Progress: w.last, cause: cause}
}

// awaitChange returns once there is a newer snapshot than seen, at the deadline unless
// that is zero, or when ctx ends.
func (w *waiter) awaitChange(ctx context.Context, seen *spectator.Snapshot, deadline time.Time) {
	_ = concur.Sleep(ctx, checkPace) // The watch below ends with ctx too.
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	for snap := range w.listener.Watch(ctx) {
		if snap != seen {
			return
		}
	}
}

// check believes that FULL_AUTO resources have converged only once their external
// views have stood still for a moment.
func (w *waiter) check(ctx context.Context, snap *spectator.Snapshot) (judgement, error) {
	stoodStill := false
	for {
		j, err := judgeAll(snap, time.Now(), w.resources)
		if err != nil || !j.Done() || stoodStill || !hasFullAuto(snap) {
			return j, err
		}
		if err := concur.Sleep(ctx, quietTime); err != nil {
			return j, err
		}
		later, err := w.listener.Sync(ctx)
		if err != nil {
			return j, err
		}
		stoodStill = !fullAutoMoved(snap, later)
		snap = later
	}
}

func hasFullAuto(snap *spectator.Snapshot) bool {
	for _, ideal := range snap.IdealStates().All() {
		if ideal.Mode() == helix.FullAuto {
			return true
		}
	}
	return false
}

func fullAutoMoved(before, after *spectator.Snapshot) bool {
	for name := range after.ExternalViews().Changes(before.ExternalViews()) {
		if ideal, err := after.IdealStates().Get(name); err == nil && ideal.Mode() == helix.FullAuto {
			return true
		}
	}
	return false
}
