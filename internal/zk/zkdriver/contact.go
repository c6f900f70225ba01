package zkdriver

import (
	"slices"
	"sync"
	"time"
)

// An Exchange is a request that was answered. The server had it at some moment between the two times.
type Exchange struct{ Sent, Answered time.Time }

// A Contact tells when the server of one connection is known to have heard from the session.
type Contact struct {
	// Opened is just before the handshake was sent. It tells a session's connections apart.
	Opened time.Time
	// Pings has the last few that were answered, oldest first.
	Pings []Exchange
}

// pingsKept reach back a session timeout.
const pingsKept = 4

// A contactLog times a socket's pings. They all have one id, and are answered in order.
type contactLog struct {
	mu         sync.Mutex
	contact    Contact
	unanswered []time.Time
}

func (l *contactLog) pingSent() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered = append(l.unanswered, time.Now())
}

func (l *contactLog) pingAnswered() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unanswered) == 0 {
		return
	}
	if len(l.contact.Pings) == pingsKept {
		l.contact.Pings = l.contact.Pings[1:]
	}
	l.contact.Pings = append(l.contact.Pings, Exchange{Sent: l.unanswered[0], Answered: time.Now()})
	l.unanswered = l.unanswered[1:]
}

// Contact returns what the connection's server has heard so far.
func (c *Conn) Contact() Contact {
	l := &c.socket.contacts
	l.mu.Lock()
	defer l.mu.Unlock()
	return Contact{Opened: l.contact.Opened, Pings: slices.Clone(l.contact.Pings)}
}
