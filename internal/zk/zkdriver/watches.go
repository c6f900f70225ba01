package zkdriver

import (
	"sync"

	"github.com/strand/strand/internal/zk/zkwire"
)

// watchKind is a set of the kinds of watch that the driver keeps for a path.
type watchKind uint8

const noWatch watchKind = 0

const (
	dataWatch   watchKind = 1 << iota // on a node that exists
	createWatch                       // on one that does not
	childWatch
)

// A watchKey names one watch on the server, which keeps data and create watches in one table.
type watchKey struct {
	path     string
	children bool
}

// A mark stands from the first attempt to arm a watch until its event.
type mark struct {
	serial uint64    // tells this mark from a later one of the same key
	armed  watchKind // noWatch while no attempt has succeeded
}

// watches knows what is armed, because the driver leaks a channel for each repeated watch.
// When in doubt it forgets: that costs one repeat, while the other error would lose events.
type watches struct {
	mu         sync.Mutex
	marks      map[watchKey]mark
	lastSerial uint64
}

// begin returns the key's mark. It makes one if there is none, since the event
// can come before the reader gets to see its reply.
func (w *watches) begin(key watchKey) mark {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m, ok := w.marks[key]; ok {
		return m
	}
	if w.marks == nil {
		w.marks = map[watchKey]mark{}
	}
	w.lastSerial++
	m := mark{serial: w.lastSerial}
	w.marks[key] = m
	return m
}

// finish records what an attempt has armed, given the mark that it began with.
func (w *watches) finish(key watchKey, begun mark, armed watchKind) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.marks[key]
	if m.serial != begun.serial {
		return // The watch has fired already.
	}
	m.armed |= armed
	if m.armed == noWatch {
		delete(w.marks, key)
	} else {
		w.marks[key] = m
	}
}

// stands reports whether no event has come since begin returned the mark.
func (w *watches) stands(key watchKey, begun mark) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.marks[key].serial == begun.serial
}

// fired removes the marks of the watches that an event uses up.
func (w *watches) fired(event zkwire.EventType, path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if event != zkwire.ChildrenChanged {
		delete(w.marks, watchKey{path: path})
	}
	if event == zkwire.ChildrenChanged || event == zkwire.NodeDeleted {
		delete(w.marks, watchKey{path: path, children: true})
	}
}

// Disarm forgets that path is watched, so that the next watching read arms it again.
func (c *Client) Disarm(path string) { c.watches.fired(zkwire.NodeDeleted, path) }
