package watch

import (
	"strings"
	"sync"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// An inbox takes the link's events for the loop. The link's replies wait for it, so it
// only takes notes. It folds repeats, and the loop empties it after every pass.
type inbox struct {
	prefix string        // of the paths under the cache's root
	wake   concur.Signal // tells the loop that there is something to do, here or in the cache

	mu     sync.Mutex
	events events // since the loop last took them
	// The session that the loop reads in, and its connection. Both are nil at first.
	session    *zkconn.Session
	connection *connection
}

// events is what some of the link's events say.
type events struct {
	changed set[key]
	// exists tells, of each node that was created or deleted, which of the two came last.
	exists map[key]bool
}

func newEvents() events { return events{changed: set[key]{}, exists: map[key]bool{}} }

func newInbox(root string) *inbox {
	return &inbox{prefix: root + "/", wake: concur.NewSignal(), events: newEvents()}
}

func (in *inbox) receive(event zkconn.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch event.Kind {
	case zkconn.SessionSuspended:
		in.endConnection(event.Session, zkconn.ErrDisconnected)
	case zkconn.SessionEnded:
		in.endConnection(event.Session, zkconn.ErrExpired)
	default:
		if path, ours := strings.CutPrefix(event.Path, in.prefix); ours {
			in.events.note(event.Kind, path)
			in.wake.Fire()
		}
	}
}

func (ev events) note(kind zkconn.EventKind, path string) {
	switch kind {
	case zkconn.NodeChanged:
		ev.changed.add(dataKey(path))
	case zkconn.ChildrenChanged:
		ev.changed.add(listKey(path))
	case zkconn.NodeCreated, zkconn.NodeDeleted:
		ev.changed.add(dataKey(path))
		ev.changed.add(listKey(path))
		ev.exists[dataKey(path)] = kind == zkconn.NodeCreated
	}
}

func (in *inbox) endConnection(session *zkconn.Session, reason error) {
	if session == in.session {
		in.connection.end(reason)
	}
	in.wake.Fire()
}

// beginConnection returns a connection that ends when session is next suspended or ended.
func (in *inbox) beginConnection(session *zkconn.Session) *connection {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.session = session
	in.connection = &connection{sessionTimeout: session.Timeout(), lastHeard: session.LastHeard, denial: session.Denial}
	return in.connection
}

func (in *inbox) take() events {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.events.changed) == 0 {
		return events{}
	}
	taken := in.events
	in.events = newEvents()
	return taken
}
