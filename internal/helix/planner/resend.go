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
func (p *planning) want(r *replica, s Send) {
	s.session = r.Session
	if earlier := p.remembered.attempts[s.Replica]; earlier.repeats(s) {
		p.memory.attempts[s.Replica] = earlier
		if due := earlier.due(); due.After(p.cluster.Now) {
			p.wakeAt(due)
			return
		}
	}
	p.Wanted = append(p.Wanted, s)
}

// keepAttempt carries the count for a message that is still queued into the next plan.
func (p *planning) keepAttempt(replica Replica) {
	if earlier, ok := p.remembered.attempts[replica]; ok {
		p.memory.attempts[replica] = earlier
	}
}
