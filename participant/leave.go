package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/participant/internal/handoff"
)

const (
	// handOffWithoutDeadline is how long a hand-off may take if Leave's context sets no limit.
	handOffWithoutDeadline = 15 * time.Second
	// releaseLimit is how long closing waits for ZooKeeper to enable what a hand-off disabled.
	releaseLimit = time.Second
	// overtime is what draining and closing are each given when Leave's context has run out.
	overtime = 500 * time.Millisecond
)

// Leave stops for a restart, and needs no undoing. In this order it:
//
//  1. says so in the instance's config, for which Strand's controller keeps its places;
//  2. waits until others have taken its top states, such as MASTER;
//  3. marks the instance as not serving, and waits out [WithLeaveNotice] for routers to hear;
//  4. calls drain, which may be nil;
//  5. closes the participant.
//
// Transitions, messages and leases go on until the last step. It does not wait for a top
// state that cannot move: one that is CUSTOMIZED or has no follower that could take it,
// or any while no controller leads or the cluster is paused. Under Java's controller it
// moves the others by disabling their partitions on this instance, until it closes.
//
// The context is the deadline for all of it, and no step is skipped because an
// earlier one failed. The first two get a third of that time, or 15 seconds if there is no
// deadline. The marking gets half of the rest, and a session timeout at most. The notice
// gets at most half of what is then left. Once it has passed, drain and the closing get half
// a second each. Leave then returns a [helix.ErrStuck] that names the callbacks which are still
// running. The closing goes on, and [Participant.Close] waits for it.
//
// A broker, which is an instance with [WithBrokerRole], closes the participant in place of
// the marking. It then waits up to 15 seconds for the external view to drop it, gives
// clients the notice to hear of that, and drains last.
func (p *Participant) Leave(ctx context.Context, drain func(context.Context) error) error {
	handOffErr := p.handOff(ctx)
	turnAway := p.turnRoutersAway
	if p.settings.broker {
		turnAway = p.turnClientsAway
	}
	noticeErr := turnAway(ctx)
	drainErr := p.drain(ctx, drain)
	closeErr := p.closeWithin(ctx)
	if err := errors.Join(handOffErr, noticeErr, drainErr, closeErr); err != nil {
		return fmt.Errorf("leave %s as %s: %w", p.cluster.Name(), p.id, err)
	}
	return nil
}

func (p *Participant) drain(ctx context.Context, drain func(context.Context) error) error {
	if drain == nil {
		return nil
	}
	if err := p.monitor.Call(ctx, overtime, "drain", func() error { return drain(ctx) }); err != nil {
		return fmt.Errorf("drain: %w", err)
	}
	return nil
}

// closeWithin closes the participant, and waits for that until ctx ends. The wait is never
// shorter than the overtime, lest a process whose drain ran out exit with its session open.
func (p *Participant) closeWithin(ctx context.Context) error {
	closed := make(chan error, 1)
	go func() { closed <- p.Close() }() // Any later Close waits for the same closing.
	select {
	case err := <-closed:
		return err
	case <-time.After(overtime):
	}
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
	}
	if unfinished := cmp.Or(p.calls.Unfinished(), p.monitor.Err()); unfinished != nil {
		return fmt.Errorf("still closing: %w: %w", unfinished, ctx.Err())
	}
	return fmt.Errorf("still closing: %w", ctx.Err())
}

// handOff announces the departure, and waits for the top states to move. Without a term
// the instance has none, and the next term marks the config by itself.
func (p *Participant) handOff(ctx context.Context) error {
	p.departure.Announced.Store(true)
	t := p.term.Load()
	if t == nil {
		return nil
	}
	limit := handOffWithoutDeadline
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline) / 3
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ctx, detach := concur.Within(ctx, t.ctx)
	defer detach()

	// The top states are noted first, since the controller acts on the mark at once.
	tops := handoff.New(t.session, p.replicas, t.config)
	err := t.syncConfig(ctx, t.session.ZK.Timeout())
	if err == nil {
		err = tops.Wait(ctx)
	}
	if err != nil && t.ctx.Err() == nil { // The end of a term takes its top states along.
		return fmt.Errorf("hand off top states: %w", err)
	}
	return nil
}

// turnRoutersAway marks the config, and gives routers the notice to hear of that.
func (p *Participant) turnRoutersAway(ctx context.Context) error {
	p.departure.Hidden.Store(true)
	t := p.term.Load()
	if t == nil {
		return nil
	}
	p.board.update(func(s *Status) { s.Serving = false })
	if err := t.syncConfig(ctx, atMostHalfLeft(ctx, t.session.ZK.Timeout())); err != nil {
		return fmt.Errorf("mark the instance as not serving: %w", err)
	}
	_ = concur.Sleep(ctx, atMostHalfLeft(ctx, p.settings.leaveNotice)) // A short notice is no failure.
	return nil
}

// syncConfig gives up after a limit, since a ZooKeeper that is away must not use up the
// time for draining. The config's keeper then makes the change as soon as it can.
func (t *term) syncConfig(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.config.Sync(ctx)
}

// releaseConfig undoes a hand-off's disabling, as the last act of a term that has stopped.
func (t *term) releaseConfig() {
	ctx, cancel := context.WithTimeout(t.session.ZK.Context(), releaseLimit)
	defer cancel()
	if err := t.config.Release(ctx); err != nil {
		t.session.Log.Warn("partitions that were handed off stay disabled until the next start", zap.Error(err))
	}
}

// atMostHalfLeft shortens d to half of the time that is left until ctx's deadline.
func atMostHalfLeft(ctx context.Context, d time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(d, time.Until(deadline)/2)
	}
	return d
}
