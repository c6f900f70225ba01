package watch

import (
	"strings"
	"sync"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// An inbox takes the link's events for the loop. It folds repeats, so it holds
// no more than one key for each watch.
type inbox struct {
	prefix string
	wake   concur.Signal

	mu    sync.Mutex
	keys  set[key]
	epoch *epoch
}

func newInbox(root string) *inbox {
	return &inbox{prefix: root + "/", wake: concur.NewSignal(), keys: set[key]{}}
}

func (in *inbox) receive(ev zkconn.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	path, ours := strings.CutPrefix(ev.Path, in.prefix)
	switch {
	case ev.Kind == zkconn.SessionSuspended:
		in.endEpoch(ev.Session, zkconn.ErrDisconnected)
	case ev.Kind == zkconn.SessionEnded:
		in.endEpoch(ev.Session, zkconn.ErrExpired)
	case !ours:
		return
	default:
		if ev.Kind != zkconn.ChildrenChanged {
			in.keys.add(key{path, false})
		}
		if ev.Kind != zkconn.NodeChanged {
			in.keys.add(key{path, true})
		}
	}
	in.wake.Fire()
}

func (in *inbox) endEpoch(session *zkconn.Session, why error) {
	if in.epoch != nil && in.epoch.session == session {
		in.epoch.end(why)
	}
}

func (in *inbox) beginEpoch(session *zkconn.Session) *epoch {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.epoch = &epoch{session: session, timeout: session.Timeout(), heard: session.LastHeard}
	return in.epoch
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
