package zkconn

import (
	"bytes"
	"context"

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
		s.learnVersion(conn, err)
		return err
	})
	if err != nil {
		return nil, err
	}
	return parseReads(reply, paths)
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
			reads[i].Data = bytes.Clone(r.Bytes()) // A node that is kept must not keep the whole reply.
			reads[i].Stat = r.Stat()
		}
	}
	if r.Short() {
		return nil, zkdriver.ErrNotZooKeeper
	}
	return reads, nil
}
