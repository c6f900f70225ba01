package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// purgeAfter is how long a participant has to delete a finished transition.
const purgeAfter = time.Minute

// A move is the next transition of one replica.
type move struct {
	replica *replica
	hop     helix.Hop
}

// step takes each replica one transition toward its target, where the bounds allow.
// Moves are weighed in the model's order of priority, and each that is wanted takes
// its place at once, so that two never claim the same one.
func (p *planning) step(part *partition) {
	var moves []move
	for _, r := range part.replicas {
		p.purge(part, r)
		part.awaitRelays(r)
		next := p.nextState(r)
		switch {
		case r.pending != nil:
			part.running = append(part.running, p.transition(part, r, r.pending.Hop))
			p.keepAttempt(part, r)
			p.cancelIfUnwanted(part, r, next)
		case next != "" && p.model.Circles(r.state, r.target):
			part.noteProblem(fmt.Errorf("%w: state model %s goes in a circle from %s toward %s, so %s on %s stays put",
				helix.ErrBadRecord, p.model.Name(), r.state, r.target, part.name, r.Name))
		case next != "" && r.Managed():
			moves = append(moves, move{replica: r, hop: helix.Hop{From: r.state, To: next}})
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return p.model.Priority(a.hop) - p.model.Priority(b.hop) })
	for _, m := range moves {
		if p.hasRoom(part, m.replica, m.hop.To) {
			m.replica.queued = append(m.replica.queued, &Pending{Kind: Transition, Hop: m.hop})
			p.want(part, m.replica, p.transition(part, m.replica, m.hop))
		}
	}
}

// awaitRelays has the partition planned again when a relay is given up.
func (part *partition) awaitRelays(r *replica) {
	for _, m := range r.queued {
		if !m.Lapses.IsZero() {
			part.wakeAt(m.Lapses)
		}
	}
}

// nextState returns the next state on a replica's way to its target, or "".
func (p *planning) nextState(r *replica) string {
	if r.target == helix.Dropped && !r.stored {
		return "" // There is nothing to drop.
	}
	return p.model.Next(r.state, r.target)
}

// hasRoom reports whether a replica may enter a state. A place counts as taken
// from when a message for it is queued, even as a relay inside another instance's
// message, until its holder has stored another state.
// Helix's other bound, the number of live instances, cannot be exceeded.
func (p *planning) hasRoom(part *partition, entering *replica, state string) bool {
	room := p.model.Bound(state)
	if room == 0 {
		return true // The state has no fixed bound.
	}
	for _, r := range part.replicas {
		if r != entering && p.mayBeIn(r, state) {
			room--
		}
	}
	if p.model.Next(p.model.Initial(), state) == state {
		// An unread message may also make a replica where there is none yet.
		for _, instance := range p.instancesWithUnreadMessage() {
			if part.replicaOn(instance) == nil {
				room--
			}
		}
	}
	return room > 0
}

// mayBeIn reports whether a replica is in a state, or may be on its way there.
func (p *planning) mayBeIn(r *replica, state string) bool {
	if r.stored && r.state == state {
		return true
	}
	if r.UnreadMessage && p.model.Next(r.state, state) == state {
		return true
	}
	return slices.ContainsFunc(r.queued, func(m *Pending) bool { return m.Kind == Transition && m.To == state })
}

// instancesWithUnreadMessage looks through the instances once for each plan, and
// only for a model that needs it, since the plan then depends on all of them.
func (p *planning) instancesWithUnreadMessage() []string {
	if p.result.withUnread == nil {
		p.result.withUnread = p.cluster.withUnreadMessage()
	}
	return p.result.withUnread
}

func (c *Cluster) withUnreadMessage() []string {
	names := []string{}
	for _, name := range c.Names {
		if i := c.Instances[name]; i.Live() && i.UnreadMessage {
			names = append(names, name)
		}
	}
	return names
}

func (p *planning) transition(part *partition, r *replica, hop helix.Hop) Send {
	return Send{
		Replica:  Replica{Instance: r.Name, Partition: part.name},
		Hop:      hop,
		Kind:     Transition,
		Resource: p.resource.Name,
		Active:   p.activeToTell(part, hop),
		urgency:  p.urgencyOf(part, hop),
		moves:    p.loadsSurplus(part, hop),
		makes:    !r.stored && hop.To != helix.Dropped,
	}
}

// activeToTell counts a partition's active replicas for a transition that rises into an
// active state. Java tells no other transition, and so for those it is rules.Unset.
func (p *planning) activeToTell(part *partition, hop helix.Hop) int {
	if !p.isUpward(hop) || !p.model.ToldAsActive(hop.To) {
		return rules.Unset
	}
	active := 0
	for _, r := range part.replicas {
		if r.stored && p.model.ToldAsActive(r.state) {
			active++
		}
	}
	return active
}

// Recovers reports whether a transition restores a top state or a partition's minimum of
// active replicas. Any other balances load.
func (s Send) Recovers() bool { return s.urgency != balance }

// FailOver reports whether a message fills a top state that only some replicas have, or is a
// cancellation, which may clear the way for one that does.
func (s Send) FailOver() bool { return s.urgency == failOver }

// loadsSurplus reports whether a transition loads a replica of a partition that has all it should.
func (p *planning) loadsSurplus(part *partition, hop helix.Hop) bool {
	loads := p.isUpward(hop) && hop.From != helix.Error && !p.isLoaded(part, hop.From)
	return loads && p.active(part) >= part.count
}

func (p *planning) isUpward(hop helix.Hop) bool { return p.model.Rank(hop.To) < p.model.Rank(hop.From) }

// active counts the replicas in a state that serves, on instances that clients can reach.
func (p *planning) active(part *partition) (n int) {
	for _, r := range part.replicas {
		if p.serving.Serves(part.name, r.state) && !rules.Hidden(r.Config) {
			n++
		}
	}
	return n
}

func (p *planning) urgencyOf(part *partition, hop helix.Hop) urgency {
	top := p.model.Top().Name
	leaders := 0
	for _, r := range part.replicas {
		if r.state == top {
			leaders++
		}
	}
	switch {
	case hop.To == top && leaders < p.model.Leaders():
		return failOver
	case p.isUpward(hop) && p.active(part) < part.minimum:
		return recovery
	default:
		return balance
	}
}

// cancelIfUnwanted cancels a replica's pending transition, once, unless it leads to
// the state that is wanted next.
func (p *planning) cancelIfUnwanted(part *partition, r *replica, next string) {
	m := r.pending
	cancelled := p.remembered(part, r).cancelled
	if (cancelled != "" && cancelled == m.ID) || r.hasQueued(Cancellation) {
		part.memory.of(r.Name).cancelled = m.ID
		return
	}
	// Resets, and other messages about ERROR, are an operator's and not ours to judge.
	byOperator := m.From == helix.Error || m.To == helix.Error
	cancellable := p.cluster.Settings.Cancellation && r.Managed() && !m.Batched && !m.Relayed && !byOperator
	if cancellable && m.To != next {
		part.ask(Send{
			Replica:  m.Replica,
			Hop:      m.Hop,
			Kind:     Cancellation,
			Resource: p.resource.Name,
			cancels:  m.ID,
		})
	}
}

// purge finds the transitions that no longer start from a replica's state. A
// batch is left to its participant, since other parts of it may yet run.
func (p *planning) purge(part *partition, r *replica) {
	for _, m := range r.queued {
		if m.Kind != Transition || m.Batched || m.Relayed || m.MovesFrom(r.state) {
			continue
		}
		due := p.resource.States[r.Name].Since(part.name).Add(purgeAfter)
		if due.After(p.cluster.Now) {
			part.wakeAt(due)
		} else {
			part.purge = append(part.purge, *m)
		}
	}
}
