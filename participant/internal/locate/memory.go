package locate

import (
	"context"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

const (
	// memoryLife is how long a memory is kept, from its first use.
	memoryLife = time.Minute
	// worthKeeping is the least JSON for which asking whether it has changed beats reading it.
	worthKeeping = 32 << 10
)

// A memory is the large records that recent surveys of one resource have read. Each load of
// a partition asks for a survey, so without it a resource would cost the square of its size.
// It answers nothing without asking ZooKeeper. One survey uses it at a time.
type memory struct {
	// tables has the ideal state and the record of holders, which has the same form.
	tables  versions[*helix.IdealState]
	states  versions[*helix.CurrentState]
	holders holders.Reader
}

func newMemory() *memory {
	return &memory{
		tables: versions[*helix.IdealState]{fromRecord: helix.NewIdealState},
		states: versions[*helix.CurrentState]{fromRecord: helix.NewCurrentState},
	}
}

// A form is a record that is decoded at the cost of what differs from its last version.
type form[T any] interface {
	ParseNext(json []byte) (T, error)
	Field(name string) string
}

// versions is the last version of some records of one form. It is safe for concurrent use.
type versions[T form[T]] struct {
	fromRecord func(*helix.Record) T

	mu     sync.Mutex
	byPath map[helix.Path]version[T]
}

type version[T any] struct {
	value T
	// zxid is the transaction that wrote it. It is 0 in the zero version.
	zxid int64
}

// read returns a record as it is now, with its buckets, or nil if there is none.
func (v *versions[T]) read(ctx context.Context, s *session.Session, path helix.Path) (T, error) {
	var none T
	last := v.last(path)
	data, stat, err := getIfChanged(ctx, s, s.Abs(path), last.zxid)
	if err != nil {
		return none, zkconn.Ignore(err, helix.ErrNotFound)
	}
	if last.zxid != 0 && stat.Mzxid == last.zxid {
		return last.value, nil
	}
	value, err := core.DecodePartitions(ctx, s.Cluster.Codec().With(core.Any), s.Abs(path), data, last.value.ParseNext)
	if err != nil {
		return none, err
	}
	// A head that has not changed proves nothing of its buckets, so such a record is not kept.
	if rules.BucketSize(value.Field) > 0 {
		whole, err := s.Whole(ctx, path)
		if whole == nil {
			return none, err
		}
		return v.fromRecord(whole), nil
	}
	if core.InflatedSize(data) >= worthKeeping {
		v.keep(path, version[T]{value: value, zxid: stat.Mzxid})
	}
	return value, nil
}

// getIfChanged returns no data if the node was last written by the given transaction.
func getIfChanged(
	ctx context.Context, s *session.Session, path string, zxid int64,
) (data []byte, stat zkconn.Stat, err error) {
	err = s.Retry(ctx, func() (err error) {
		if zxid != 0 {
			stat, err = s.ZK.Stat(ctx, path)
			if err != nil || stat.Mzxid == zxid {
				return err
			}
		}
		data, stat, err = s.ZK.Get(ctx, path)
		return err
	})
	return data, stat, err
}

func (v *versions[T]) last(path helix.Path) version[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.byPath[path]
}

func (v *versions[T]) keep(path helix.Path, read version[T]) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byPath == nil {
		v.byPath = map[helix.Path]version[T]{}
	}
	v.byPath[path] = read
}
