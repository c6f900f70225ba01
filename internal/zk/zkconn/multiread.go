package zkconn

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// A Read is the outcome of reading one node of many.
type Read struct {
	Data []byte
	Stat Stat
	Err  error
}

// multiReadSupport is what is known of whether an ensemble has multi-read, which
// came with ZooKeeper 3.6.
type multiReadSupport struct {
	worked  atomic.Bool  // one was answered
	absent  atomic.Bool  // no more are to be sent
	hangUps atomic.Int32 // connections that ended with one unanswered, before any worked
}

// An older server says "unimplemented" and hangs up, and the hanging up may be all
// that arrives. One lost connection proves nothing, so it takes this many.
const hangUpsOfAnOldServer = 3

// Batches reports whether GetMany may save requests.
func (s *Session) Batches() bool { return !s.link.multiRead.absent.Load() }

// GetMany is Get for several nodes, which must fit in memory together. Where it
// can, it sends one request, since a server spends more on a request than on a read.
func (s *Session) GetMany(ctx context.Context, paths []string) []Read {
	if len(paths) > 1 && s.Batches() {
		if reads, err := s.multiRead(ctx, paths); err == nil {
			return reads
		}
	}
	// Single reads get past whatever made the batch fail, or tell of it.
	reads := make([]Read, len(paths))
	_ = concur.ForEach(len(paths), zkdriver.MaxInFlight, func(i int) error {
		data, stat, err := s.Get(ctx, paths[i])
		reads[i] = Read{Data: data, Stat: stat, Err: err}
		return nil
	})
	return reads
}

func (s *Session) multiRead(ctx context.Context, paths []string) ([]Read, error) {
	var request zkwire.Buffer
	for _, path := range paths {
		if err := checkPath(path); err != nil {
			return nil, err
		}
		const noOutcome, watch = -1, false
		request = request.MultiHeader(zkwire.OpGetData, noOutcome).Text(s.link.root.add(path)).Bool(watch)
	}
	request = request.MultiEnd()
	if err := s.link.checkSize(zkwire.RequestHeaderSize + len(request)); err != nil {
		return nil, err
	}
	var reply []byte
	err := s.call(ctx, func(conn *zkdriver.Conn) (err error) {
		reply, err = conn.Request(ctx, zkwire.OpMultiRead, request)
		s.learnFromMultiRead(conn, err)
		return err
	})
	if err != nil {
		return nil, err
	}
	return parseReads(reply, paths)
}

// learnFromMultiRead updates what is known of the ensemble with the outcome of an attempt on conn.
func (s *Session) learnFromMultiRead(conn *zkdriver.Conn, err error) {
	support := &s.link.multiRead
	hungUp := errors.Is(err, zkwire.ConnectionLoss) && conn.Err() != nil && s.ctx.Err() == nil
	switch {
	case err == nil:
		support.worked.Store(true)
	case errors.Is(err, zkwire.Unimplemented):
		s.link.stopBatching()
	case hungUp && !support.worked.Load():
		s.countHangUp(conn)
	}
}

// countHangUp counts a connection once, however many multi-reads were lost with it.
func (s *Session) countHangUp(conn *zkdriver.Conn) {
	previous := s.lostBatchOn.Swap(conn)
	if previous == conn {
		return
	}
	hangUps := s.link.multiRead.hangUps.Add(1)
	if hangUps >= hangUpsOfAnOldServer {
		s.link.stopBatching()
	}
}

func (e *ensemble) stopBatching() {
	alreadyStopped := e.multiRead.absent.Swap(true)
	if !alreadyStopped {
		e.cfg.Log.Info("the server seems older than ZooKeeper 3.6; reading one node at a time")
	}
}

func parseReads(reply []byte, paths []string) ([]Read, error) {
	reads := make([]Read, len(paths))
	r := zkwire.NewReader(reply)
	for i, path := range paths {
		op, more := r.MultiHeader()
		switch {
		case !more:
			return nil, zkdriver.ErrNotZooKeeper
		case op == zkwire.OpError:
			reads[i].Err = failedTo("get", path, errorOf(zkwire.Code(r.Int())))
		default:
			reads[i].Data = r.Bytes()
			reads[i].Stat = r.Stat()
		}
	}
	if r.Short() {
		return nil, zkdriver.ErrNotZooKeeper
	}
	return reads, nil
}
