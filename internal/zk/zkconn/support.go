package zkconn

import (
	"errors"
	"sync/atomic"

	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// support is what is known of whether an ensemble has multi-read and tree watches, which
// both came with ZooKeeper 3.6. The protocol has no way to ask, so it is learned by trying.
type support struct {
	worked  atomic.Bool  // such a request was answered
	old     atomic.Bool  // no more are to be sent
	hangUps atomic.Int32 // connections that ended with one unanswered, before any worked
	noTrees atomic.Bool  // a server has refused to watch a tree
}

// An older server says "unimplemented" and hangs up, and the hanging up may be all
// that arrives. One lost connection proves nothing, so it takes this many.
const hangUpsOfAnOldServer = 3

// Batches reports whether GetMany may save requests.
func (s *Session) Batches() bool { return !s.link.support.old.Load() }

// WatchesTrees reports whether WatchTree may succeed. It is true until a server has shown otherwise.
func (s *Session) WatchesTrees() bool { return s.Batches() && !s.link.support.noTrees.Load() }

// learnVersion updates what is known of the ensemble with the outcome on conn of a
// request that came with ZooKeeper 3.6.
func (s *Session) learnVersion(conn *zkdriver.Conn, err error) {
	known := &s.link.support
	switch {
	case err == nil:
		known.worked.Store(true)
	case errors.Is(err, zkwire.Unimplemented):
		s.link.noteOldServer()
	case s.hungUp(conn, err) && !known.worked.Load():
		s.countHangUp(conn)
	}
}

// learnTrees is learnVersion for a request to watch a tree. A server whose watch manager
// has no trees, as WatchManagerOptimized has not, reports that as a marshalling error.
func (s *Session) learnTrees(conn *zkdriver.Conn, err error) {
	s.learnVersion(conn, err)
	if errors.Is(err, zkwire.MarshallingError) {
		s.link.stopWatchingTrees()
	}
}

// hungUp reports whether a call failed with err because conn was lost.
func (s *Session) hungUp(conn *zkdriver.Conn, err error) bool {
	return errors.Is(err, zkwire.ConnectionLoss) && conn.Err() != nil && s.ctx.Err() == nil
}

// countHangUp counts a connection once, however many requests were lost with it.
func (s *Session) countHangUp(conn *zkdriver.Conn) {
	previous := s.lastHangUp.Swap(conn)
	if previous == conn {
		return
	}
	hangUps := s.link.support.hangUps.Add(1)
	if hangUps >= hangUpsOfAnOldServer {
		s.link.noteOldServer()
	}
}

func (e *ensemble) noteOldServer() {
	known := e.support.old.Swap(true)
	if !known {
		e.cfg.Log.Info("the server seems older than ZooKeeper 3.6; reading and watching one node at a time")
	}
}

func (e *ensemble) stopWatchingTrees() {
	known := e.support.noTrees.Swap(true)
	if !known {
		e.cfg.Log.Info("the server has no persistent watches; watching one node at a time")
	}
}
