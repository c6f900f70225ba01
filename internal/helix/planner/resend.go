package planner

import (
	"time"

	"github.com/strand/strand/helix"
)

// A participant may delete a message without acting on it, and the next plan then
// wants the same message. It is sent again at once, and after that with pauses that
// double between these two, so that the pair does not spin.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 10 * time.Second
)

// An attempt is a message that was sent and has had no effect yet.
type attempt struct {
	session string
	hop     helix.Hop
	kind    Kind
	count   int // How many times it was sent.
	last    time.Time
}

// repeats reports whether s is the same message again.
func (a attempt) repeats(s Send) bool {
	return a.session == s.session && a.hop == s.Hop && a.kind == s.Kind
}

// due returns when the message may be sent again.
func (a attempt) due() time.Time {
	if a.count < 2 {
		return time.Time{}
	}
	const mostDoublings = 10 // Past the longest pause, and far from an overflow.
	pause := firstPause << min(a.count-2, mostDoublings)
	return a.last.Add(min(pause, longestPause))
}

// want asks for a message, unless the same one has just come to nothing.
func (p *planning) want(part *partition, r *replica, s Send) {
	s.session = r.Session
	if earlier := p.remembered(part, r).attempt; earlier.repeats(s) {
		part.memory.of(r.Name).attempt = earlier
		if due := earlier.due(); due.After(p.cluster.Now) {
			part.wakeAt(due)
			return
		}
	}
	part.ask(s)
}

func (o *outcome) ask(s Send) {
	s.order = len(o.wanted)
	o.wanted = append(o.wanted, s)
}

// keepAttempt carries the count for a message that is still queued into the next plan.
func (p *planning) keepAttempt(part *partition, r *replica) {
	if earlier := p.remembered(part, r).attempt; earlier.count > 0 {
		part.memory.of(r.Name).attempt = earlier
	}
}
