package session

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Watch follows one node for one goroutine. That goroutine reads the node with a
// ZooKeeper watch, calls [Watch.NoteRead], and waits for Changed.
type Watch struct {
	Path    string
	Changed concur.Signal

	// lastRead is the zxid of the node's last change, as of the last read.
	lastRead atomic.Int64
}

// NewWatch returns a watch on an absolute path.
func NewWatch(path string) *Watch { return &Watch{Path: path, Changed: concur.NewSignal()} }

// NoteRead takes note of what a read has seen. A missing node has the zero stat.
func (w *Watch) NoteRead(stat zkconn.Stat) { w.lastRead.Store(lastChange(stat)) }

// Notify fires Changed if the node may have changed by an event of the session.
func (w *Watch) Notify(e zkconn.Event) {
	if e.Path == w.Path || e.Kind == zkconn.SessionResumed {
		w.Changed.Fire()
	}
}

// lastChange covers both a node's data and its list of children.
func lastChange(stat zkconn.Stat) int64 { return max(stat.Mzxid, stat.Pzxid) }

// Audit makes up for watch events that never came. Once in each session timeout it
// compares the nodes with what was last read of them. It returns when ctx ends.
func (s *Session) Audit(ctx context.Context, watches func() []*Watch) {
	for concur.Sleep(ctx, s.ZK.Timeout()) == nil {
		for _, w := range watches() {
			stat, err := s.ZK.Stat(ctx, w.Path)
			answered := err == nil || errors.Is(err, helix.ErrNotFound)
			if answered && lastChange(stat) != w.lastRead.Load() {
				w.Changed.Fire()
			}
		}
	}
}
