package watch

import (
	"strings"
	"sync"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// An inbox takes the link's events for the loop. The link's replies wait for it, so it
// only takes notes. It folds repeats, and so holds no more than one key for each watch.
type inbox struct {
	prefix string        // of the paths under the cache's root
	wake   concur.Signal // tells the loop that there is something to do, here or in the cache

	mu   sync.Mutex
	keys set[key] // that events have named since the loop last took them
	// The session that the loop reads in, and its connection. Both are nil at first.
	session    *zkconn.Session
	connection *connection
}

func newInbox(root string) *inbox {
	return &inbox{prefix: root + "/", wake: concur.NewSignal(), keys: set[key]{}}
}

func (in *inbox) receive(event zkconn.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch event.Kind {
	case zkconn.SessionSuspended:
		in.endConnection(event.Session, zkconn.ErrDisconnected)
	case zkconn.SessionEnded:
		in.endConnection(event.Session, zkconn.ErrExpired)
	case zkconn.NodeChanged:
		in.note(key{path: event.Path})
	case zkconn.ChildrenChanged:
		in.note(key{path: event.Path, list: true})
	case zkconn.NodeCreated, zkconn.NodeDeleted:
		in.note(key{path: event.Path})
		in.note(key{path: event.Path, list: true})
	}
}

// note takes a key with an absolute path, and ignores it unless it is under the root.
func (in *inbox) note(absolute key) {
	path, ours := strings.CutPrefix(absolute.path, in.prefix)
	if ours {
		in.keys.add(key{path: path, list: absolute.list})
		in.wake.Fire()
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
	in.connection = &connection{sessionTimeout: session.Timeout(), lastHeard: session.LastHeard}
	return in.connection
}

func (in *inbox) take() set[key] {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.keys) == 0 {
		return nil
	}
	keys := in.keys
	in.keys = set[key]{}
	return keys
}
