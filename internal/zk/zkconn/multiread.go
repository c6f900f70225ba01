package zkconn

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/strand/strand/internal/concur"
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
	worked, absent atomic.Bool
	hangUps        atomic.Int32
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
	_ = concur.ForEach(len(paths), maxInFlight, func(i int) error {
		reads[i].Data, reads[i].Stat, reads[i].Err = s.Get(ctx, paths[i])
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
		request = request.MultiHeader(zkwire.OpGetData, zkwire.SystemError).Text(s.link.root.add(path)).Bool(false)
	}
	request = request.MultiEnd()
	if err := s.checkSize(requestHeader + len(request)); err != nil {
		return nil, err
	}
	var reply []byte
	if err := s.call(ctx, func() (err error) {
		w := s.dialer.wire.Load()
		if w == nil || !w.proven.Load() {
			return ErrDisconnected
		}
		reply, err = w.ask(zkwire.OpMultiRead, request)
		s.noteMultiRead(w, err)
		return err
	}); err != nil {
		return nil, err
	}
	return parseReads(reply, paths)
}

// noteMultiRead learns from an attempt on w.
func (s *Session) noteMultiRead(w *wire, err error) {
	known := &s.link.multiRead
	if err == nil {
		known.worked.Store(true)
		return
	}
	hungUp := errors.Is(err, ErrDisconnected) && s.ctx.Err() == nil && !known.worked.Load() && !w.asks.lost.Swap(true)
	old := errors.Is(err, errors.ErrUnsupported) || hungUp && known.hangUps.Add(1) >= hangUpsOfAnOldServer
	if old && !known.absent.Swap(true) {
		s.link.cfg.Log.Info("the server seems older than ZooKeeper 3.6; reading one node at a time")
	}
}

func parseReads(reply []byte, paths []string) ([]Read, error) {
	reads, r := make([]Read, 0, len(paths)), zkwire.NewReader(reply)
	for op, more := r.MultiHeader(); more && len(reads) < len(paths); op, more = r.MultiHeader() {
		if op == zkwire.OpError {
			reads = append(reads, Read{Err: &callError{"get", paths[len(reads)], errorOf(zkwire.Code(r.Int()))}})
			continue
		}
		data, s := r.Bytes(), r.Stat()
		reads = append(reads, Read{Data: data, Stat: Stat{
			Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid, Ctime: s.Ctime, Mtime: s.Mtime,
			Version: s.Version, NumChildren: s.NumChildren, DataLength: s.DataLength, Owner: s.Owner,
		}})
	}
	if r.Short() || len(reads) != len(paths) {
		return nil, errNotZooKeeper
	}
	return reads, nil
}
