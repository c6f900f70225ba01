package planner

import (
	"slices"
	"time"

	"github.com/strand/strand/helix"
)

const (
	// purgeAfter is how long a participant has to delete a finished transition.
	purgeAfter = time.Minute
	// A message that is deleted to no effect is sent again at once, then after
	// pauses that double between these two.
	firstPause, longestPause = 50 * time.Millisecond, 10 * time.Second
)

// step takes each replica one hop toward its target, where the bounds allow.
func (p *planning) step(part *partition) {
	type move struct {
		*replica
		hop helix.Hop
	}
	var moves []move
	for _, r := range part.replicas {
		p.purge(part, r)
		hop := helix.Hop{From: r.state, To: p.model.Next(r.state, r.target)}
		if !r.stored && r.target == helix.Dropped {
			hop.To = ""
		}
		switch {
		case r.pending != nil:
			p.running = append(p.running, p.transition(part, r, r.pending.Hop))
			p.keepAttempt(r.pending.Replica)
			p.cancelUnless(hop.To, r)
		case hop.To != "" && r.managed():
			moves = append(moves, move{r, hop})
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return p.model.priority(a.hop) - p.model.priority(b.hop) })
	for _, m := range moves {
		if p.hasRoom(part, m.replica, m.hop.To) {
			m.queued = append(m.queued, &Pending{Hop: m.hop})
			p.want(m.replica, p.transition(part, m.replica, m.hop))
		}
	}
}

// hasRoom reports whether a replica may enter a state. A place counts as taken
// from when a message for it is queued until its holder has stored another state.
// Helix's other bound, the number of live instances, cannot be exceeded.
func (p *planning) hasRoom(part *partition, entering *replica, state string) bool {
	room := int(p.model.count(state))
	if room <= 0 {
		return true
	}
	for _, r := range part.replicas {
		if r != entering && p.mayBeIn(r, state) {
			room--
		}
	}
	if p.model.Next(p.model.Initial(), state) == state {
		// An unread message may also make a replica where there is none yet.
		for _, i := range p.doubtful() {
			if !slices.ContainsFunc(part.replicas, func(r *replica) bool { return r.Instance == i }) {
				room--
			}
		}
	}
	return room > 0
}

func (p *planning) mayBeIn(r *replica, state string) bool {
	return r.stored && r.state == state ||
		r.UnreadMessage && p.model.Next(r.state, state) == state ||
		slices.ContainsFunc(r.queued, func(m *Pending) bool { return m.Kind == Transition && m.To == state })
}

// doubtful returns the live instances that have an unread message.
func (p *planning) doubtful() []*Instance {
	if p.unread == nil {
		p.mentioned, p.unread = nil, []*Instance{}
		for _, i := range p.cluster.Instances {
			if i.live() && i.UnreadMessage {
				p.unread = append(p.unread, i)
			}
		}
	}
	return p.unread
}

func (p *planning) transition(part *partition, r *replica, hop helix.Hop) Send {
	s := Send{Replica: Replica{r.Name, part.name}, Hop: hop, Resource: p.resource.Name, model: p.model.Name(), urgency: balance}
	top := p.model.Top().Name
	active, tops := 0, 0
	for _, other := range part.replicas {
		if p.model.serves(other.state) {
			active++
		}
		if other.state == top {
			tops++
		}
	}
	switch {
	case hop.To == top && tops < p.model.tops():
		s.urgency = failOver
	case active < part.minimum && p.model.rank(hop.To) < p.model.rank(hop.From):
		s.urgency = recovery
	}
	return s
}

// cancelUnless cancels a replica's pending transition, once, unless it leads to
// next. Resets and other operators' messages about ERROR are not ours to judge.
func (p *planning) cancelUnless(next string, r *replica) {
	m := r.pending
	if p.before.cancelled[m.ID] || slices.ContainsFunc(r.queued, func(m *Pending) bool { return m.Kind == Cancellation }) {
		p.memory.cancelled[m.ID] = true
		return
	}
	if p.cluster.Settings.Cancellation && r.managed() && m.To != next && !m.Batched && m.From != helix.Error && m.To != helix.Error {
		p.Wanted = append(p.Wanted, Send{Replica: m.Replica, Hop: m.Hop, Kind: Cancellation, Resource: p.resource.Name, cancels: m.ID})
	}
}

// purge finds the transitions that no longer start from a replica's state. A
// batch is left to its participant, since other parts of it may yet run.
func (p *planning) purge(part *partition, r *replica) {
	for _, m := range r.queued {
		if m.Kind != Transition || m.Batched || startsFrom(m, r.state) {
			continue
		}
		if due := p.resource.States[r.Name].Since(part.name).Add(purgeAfter); due.After(p.cluster.Now) {
			p.wakeAt(due)
		} else {
			p.Purge = append(p.Purge, *m)
		}
	}
}

// An attempt is a message that was sent and has had no effect yet.
type attempt struct {
	session string
	hop     helix.Hop
	kind    Kind
	count   int
	last    time.Time
}

// want asks for a message, unless the same one has just come to nothing.
func (p *planning) want(r *replica, s Send) {
	s.Resource, s.session = p.resource.Name, r.Session
	if a := p.before.attempts[s.Replica]; a.session == r.Session && a.hop == s.Hop && a.kind == s.Kind {
		p.memory.attempts[s.Replica] = a
		if a.count > 1 {
			if due := a.last.Add(min(firstPause<<min(a.count-2, 10), longestPause)); due.After(p.cluster.Now) {
				p.wakeAt(due)
				return
			}
		}
	}
	p.Wanted = append(p.Wanted, s)
}

func (p *planning) keepAttempt(key Replica) {
	if a, ok := p.before.attempts[key]; ok {
		p.memory.attempts[key] = a
	}
}

// Sent notes that one of the wanted messages was sent, or may have been. The
// resource must be planned again, from states that include it, before more are.
func (r *Result) Sent(s Send, now time.Time) {
	if s.Kind == Cancellation {
		r.memory.cancelled[s.cancels] = true
		return
	}
	r.memory.attempts[s.Replica] = attempt{s.session, s.Hop, s.Kind, r.memory.attempts[s.Replica].count + 1, now}
}
