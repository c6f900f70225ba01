package zkdriver

import (
	"context"
	"sync"
)

// A hostList gives the driver the servers' names in turn, unresolved. Apart from
// paused, it belongs to the driver's connecting goroutine.
type hostList struct {
	session context.Context
	servers []string
	next    int

	paused     chan struct{} // closed once the driver has been told to pause
	notePaused func()
}

func newHostList(session context.Context) *hostList {
	h := &hostList{session: session, paused: make(chan struct{})}
	h.notePaused = sync.OnceFunc(func() { close(h.paused) })
	return h
}

// Init takes the names as the driver has shuffled them.
func (h *hostList) Init(servers []string) error {
	h.servers = servers
	return nil
}

func (h *hostList) Len() int { return len(h.servers) }

func (h *hostList) Connected() {}

// Next reports the end of a pass only once the session is over. The driver then pauses
// for a fixed second, which is too long between attempts, but is the one place where
// it notices Close.
func (h *hostList) Next() (server string, passEnded bool) {
	h.next = (h.next + 1) % len(h.servers)
	over := h.session.Err() != nil
	if over {
		h.notePaused()
	}
	return h.servers[h.next], over
}
