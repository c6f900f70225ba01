package zkconn

import "sync"

// watchKind is a set of the kinds of watch that the client keeps per path.
type watchKind uint8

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
	serial uint64
	armed  watchKind // zero while no attempt has succeeded
}

// watches knows what is armed, because the client leaks a channel for each repeated watch.
// When in doubt it forgets: that costs one repeat, while the other error would lose events.
type watches struct {
	mu     sync.Mutex
	marks  map[watchKey]mark
	serial uint64
}

// begin returns the key's mark. It makes one if there is none, since the event
// can come before the reader gets to see its reply.
func (w *watches) begin(key watchKey) mark {
	w.mu.Lock()
	defer w.mu.Unlock()
	m, ok := w.marks[key]
	if !ok {
		if w.marks == nil {
			w.marks = map[watchKey]mark{}
		}
		w.serial++
		m.serial = w.serial
		w.marks[key] = m
	}
	return m
}

// settle records what an attempt begun at m has armed.
func (w *watches) settle(key watchKey, m mark, armed watchKind) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch now := w.marks[key]; {
	case now.serial != m.serial: // it has fired already
	case now.armed|armed == 0:
		delete(w.marks, key)
	default:
		w.marks[key] = mark{serial: m.serial, armed: now.armed | armed}
	}
}

// stands reports whether no event has come since m was read.
func (w *watches) stands(key watchKey, m mark) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.marks[key].serial == m.serial
}

func (w *watches) fired(kind EventKind, path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if kind != ChildrenChanged {
		delete(w.marks, watchKey{path: path})
	}
	if kind == ChildrenChanged || kind == NodeDeleted {
		delete(w.marks, watchKey{path: path, children: true})
	}
}

// Disarm forgets that path is watched, so that the next watching read arms it
// again. It is for a caller who finds that an event was lost.
func (s *Session) Disarm(path string) { s.watches.fired(NodeDeleted, path) }

// watching runs read so that a watch is armed from its answer on. read is told
// whether to arm one, and returns the kind of watch that its answer calls for.
func (s *Session) watching(key watchKey, read func(arm bool) (watchKind, error)) error {
	m := s.watches.begin(key)
	if m.armed != 0 {
		// Events come before later replies, so a mark that outlasts the read held for it.
		needed, err := read(false)
		if needed == 0 || (m.armed&needed != 0 && s.watches.stands(key, m)) {
			return err
		}
		m = s.watches.begin(key)
	}
	armed, err := read(true)
	s.watches.settle(key, m, armed)
	return err
}
