package participant

import (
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
// The context is the deadline for all but the closing, and no step is skipped because an
// earlier one failed. The first two get a third of that time, or 15 seconds if there is no
// deadline. The marking gets half of the rest, and a session timeout at most. The notice
// gets at most half of what is then left.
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
	var drainErr error
	if drain != nil {
		drainErr = drain(ctx)
	}
	closeErr := p.Close()
	if err := errors.Join(handOffErr, noticeErr, drainErr, closeErr); err != nil {
		return fmt.Errorf("leave %s as %s: %w", p.cluster.Name(), p.id, err)
	}
	return nil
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
