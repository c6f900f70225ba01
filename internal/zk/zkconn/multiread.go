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

// BatchSize is the most nodes that GetMany reads with one request. Their sizes are not
// known beforehand, and the server builds a reply in memory, so this is what bounds
// one: at 64 MiB if every node is at ZooKeeper's default limit.
const BatchSize = 64

// batchesInFlight bounds the replies that one GetMany has the server hold.
const batchesInFlight = 4

// GetMany is Get for any number of nodes, which must fit in memory together. Where it
// can, it reads them in batches, since a server spends more on a request than on a read.
func (s *Session) GetMany(ctx context.Context, paths []string) []Read {
	reads := make([]Read, len(paths))
	batches := (len(paths) + BatchSize - 1) / BatchSize
	_ = concur.ForEach(batches, batchesInFlight, func(n int) error {
		from := n * BatchSize
		to := min(from+BatchSize, len(paths))
		s.getBatch(ctx, paths[from:to], reads[from:to])
		return nil
	})
	return reads
}

func (s *Session) getBatch(ctx context.Context, paths []string, reads []Read) {
	if len(paths) > 1 && s.Batches() {
		if err := s.multiRead(ctx, paths, reads); err == nil {
			return
		}
	}
	// Single reads get past whatever made the batch fail, or tell of it.
	_ = concur.ForEach(len(paths), BatchSize, func(i int) error {
		data, stat, err := s.Get(ctx, paths[i])
		reads[i] = Read{Data: data, Stat: stat, Err: err}
		return nil
	})
}

func (s *Session) multiRead(ctx context.Context, paths []string, reads []Read) error {
	// Paths that are read together are mostly alike, so the first tells the room for all.
	request := make(zkwire.Buffer, 0, len(paths)*s.link.readSize(paths[0]))
	for _, path := range paths {
		if err := checkPath(path); err != nil {
			return err
		}
		const noOutcome, watch = -1, false
		request = request.MultiHeader(zkwire.OpGetData, noOutcome).Text(s.link.root.add(path)).Bool(watch)
	}
	request = request.MultiEnd()
	if err := s.link.checkSize(zkwire.RequestHeaderSize + len(request)); err != nil {
		return err
	}
	var reply []byte
	err := s.call(ctx, func(conn *zkdriver.Conn) (err error) {
		reply, err = conn.Request(ctx, zkwire.OpMultiRead, request)
		s.learnVersion(conn, err)
		return err
	})
	if err != nil {
		return err
	}
	return parseReads(reply, paths, reads)
}

func parseReads(reply []byte, paths []string, reads []Read) error {
	r := zkwire.NewReader(reply)
	for i, path := range paths {
		op, more := r.MultiHeader()
		switch {
		case !more:
			return zkdriver.ErrNotZooKeeper
		case op == zkwire.OpError:
			reads[i].Err = failedTo("get", path, errorOf(zkwire.Code(r.Int())))
		default:
			reads[i].Data = bytes.Clone(r.Bytes()) // A node that is kept must not keep the whole reply.
			reads[i].Stat = r.Stat()
		}
	}
	if r.Short() {
		return zkdriver.ErrNotZooKeeper
	}
	return nil
}
