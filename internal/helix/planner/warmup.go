package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/warmup"
)

// warmUpRetry is how long after a failed warm-up another is asked for.
const warmUpRetry = 30 * time.Second

// A WarmUp is what a replica reports of its last warm-up.
type WarmUp struct {
	Request      string // The id of the message that asked for it.
	Warm, Failed bool
}

// An awaitedWarmUp is one that the present move of a top state is waiting for.
type awaitedWarmUp struct {
	session string
	// outdated is the request that was last answered before this move began. The
	// replica may have fallen behind since, so that answer does not count.
	outdated string
	retryAt  time.Time // Set once it has failed.
}

// holdTop leaves the top state where it is while its successor could not take
// it at once. It never delays a fail-over, or keeps a leader that may not lead.
func (p *planning) holdTop(part *partition) {
	if p.model.Leaders() == 0 || !part.listed || !p.resource.Settings.Enabled {
		return
	}
	top := p.model.Top().Name
	for _, successor := range part.replicas {
		if successor.target != top || successor.state == top {
			continue
		}
		leader := p.outgoingLeader(part)
		if leader == nil {
			continue
		}
		ready := false
		if !p.contested(part, successor) {
			ready = p.awaitWarmUp(part, successor)
		}
		if !ready {
			leader.target = top
			successor.target = p.belowTop(successor.state)
		}
	}
}

// outgoingLeader returns a replica that is to give the top state up, has not begun
// to, and could go on leading. It is nil if there is none.
func (p *planning) outgoingLeader(part *partition) *replica {
	top := p.model.Top().Name
	for _, r := range part.replicas {
		outgoing := r.state == top && r.target != top && r.pending == nil
		if outgoing && r.mayLead() && !p.disabled(part, r) {
			return r
		}
	}
	return nil
}

// belowTop returns the last state before the top one on the way from state.
func (p *planning) belowTop(state string) string {
	top := p.model.Top().Name
	for range p.model.States() { // Bounded, since a stored model may loop.
		next := p.model.Next(state, top)
		if next == "" || next == top {
			break
		}
		state = next
	}
	return state
}

// contested reports whether an unread message may be promoting another replica. The
// successor could then not be promoted, and the leader would have stepped down in vain.
func (p *planning) contested(part *partition, successor *replica) bool {
	top := p.model.Top().Name
	return slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return r != successor && r.UnreadMessage && p.model.Next(r.state, top) == top
	})
}

// awaitWarmUp reports whether a replica is ready for the top state, and else sees
// to its warm-up. An instance that is not known to report on warm-ups would never
// finish one, and so is always ready.
func (p *planning) awaitWarmUp(part *partition, r *replica) (ready bool) {
	if !p.warmsUp(r.Name) {
		return true
	}
	if r.pending != nil || !p.nearTop(r.state) {
		return false
	}
	if r.state == p.model.Initial() {
		return true // The model goes straight to the top, so there is nothing to warm.
	}

	report := p.resource.WarmUps[Replica{Instance: r.Name, Partition: part.name}]
	awaited := p.remembered(part, r).warmUp
	if awaited.session != r.Session {
		awaited = beginAwaiting(r, report)
	}
	answered := report.Request != awaited.outdated
	failed := answered && report.Failed
	if failed && awaited.retryAt.IsZero() {
		awaited.retryAt = p.cluster.Now.Add(warmUpRetry)
	}

	switch {
	case answered && report.Warm:
		ready = true
	case failed && awaited.retryAt.After(p.cluster.Now):
		part.noteProblem(fmt.Errorf("the warm-up of %s failed on %s", part.name, r.Name))
		part.wakeAt(awaited.retryAt)
	case failed:
		awaited = awaitedWarmUp{session: r.Session, outdated: report.Request}
		p.requestWarmUp(part, r)
	default:
		p.requestWarmUp(part, r)
	}
	part.memory.of(r.Name).warmUp = awaited
	return ready
}

// warmsUp reports whether the resource asks for warm-ups, and an instance reports on them.
func (p *planning) warmsUp(instance string) bool {
	return p.options.WarmUp && p.cluster.Capabilities.Revision(instance, warmup.Name) >= warmup.Revision
}

// beginAwaiting sets aside what a replica has reported so far, unless that is about
// a request that is still queued, as an earlier leader's may be.
func beginAwaiting(r *replica, report WarmUp) awaitedWarmUp {
	current := slices.ContainsFunc(r.queued, func(m *Pending) bool {
		return m.Kind == WarmUpRequest && m.ID == report.Request
	})
	if current {
		return awaitedWarmUp{session: r.Session}
	}
	return awaitedWarmUp{session: r.Session, outdated: report.Request}
}

// requestWarmUp asks for a warm-up, unless a request is queued.
func (p *planning) requestWarmUp(part *partition, r *replica) {
	if r.hasQueued(WarmUpRequest) {
		p.keepAttempt(part, r)
		return
	}
	p.want(part, r, Send{
		Replica:  Replica{Instance: r.Name, Partition: part.name},
		Hop:      helix.Hop{From: r.state, To: p.model.Top().Name},
		Kind:     WarmUpRequest,
		Resource: p.resource.Name,
		urgency:  balance,
	})
}
