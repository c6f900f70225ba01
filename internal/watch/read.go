package watch

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// inFlight is how many requests one cache keeps on the wire.
const inFlight = 64

// A stamp tells one state of a key from another.
type stamp struct {
	// zxid is that of the last change, and -1 for a missing node. It means
	// nothing to another session, which may be with a rebuilt ensemble.
	zxid int64
	// sum spares us decoding what a new session reads again unchanged.
	sum uint64
	// large tells that the data is too big to read just for a comparison.
	large bool
}

var (
	missingStamp = stamp{zxid: -1}
	sumSeed      = maphash.MakeSeed()
)

func (s stamp) missing() bool { return s == missingStamp }

func (k key) stampOf(stat zkconn.Stat) stamp {
	s := stamp{zxid: stat.Mzxid, large: stat.DataLength > smallNode}
	if k.list {
		s.zxid = stat.Pzxid
	}
	return s
}

// A reading is the outcome of reading one entry.
type reading[V any] struct {
	entry *entry[V]
	stamp stamp
	node  *Node[V] // Nil if the data is unchanged.
	names []string
	err   error
}

// A reader reads entries in one session.
type reader[V any] struct {
	*Policy[V]
	session *zkconn.Session
}

func (r reader[V]) read(ctx context.Context, e *entry[V]) reading[V] {
	path := core.Join(r.Root, e.path)
	for {
		result := r.readExisting(ctx, e, path)
		if !errors.Is(result.err, zkconn.ErrNotFound) {
			return result
		}
		if e.vigilance == evenIfAbsent {
			_, err := r.session.StatW(ctx, path)
			if err == nil {
				continue // It has just been created.
			}
			if !errors.Is(err, zkconn.ErrNotFound) {
				return reading[V]{entry: e, err: err}
			}
		}
		result = reading[V]{entry: e, stamp: missingStamp}
		if !e.stamp.missing() {
			result.node = &Node[V]{Missing: true}
		}
		return result
	}
}

func (r reader[V]) readExisting(ctx context.Context, e *entry[V], path string) reading[V] {
	if e.list {
		names, stat, err := r.session.ChildrenW(ctx, path)
		return reading[V]{entry: e, stamp: e.stampOf(stat), names: names, err: err}
	}
	get := r.session.GetW
	if e.vigilance == readOnce {
		get = r.getOnce
	}
	data, stat, err := get(ctx, path)
	if err != nil {
		return reading[V]{entry: e, err: err}
	}
	result := reading[V]{entry: e, stamp: e.stampOf(stat)}
	result.stamp.sum = maphash.Bytes(sumSeed, data) ^ maphash.Comparable(sumSeed, [...]int64{stat.Owner, stat.Ctime, stat.Mtime, int64(stat.Version)})
	if result.stamp.sum != e.stamp.sum {
		result.node = &Node[V]{Version: stat.Version, Ctime: stat.Ctime, Mtime: stat.Mtime}
		result.node.Value, result.node.Err = r.Decode(e.path, data, stat)
	}
	return result
}

func (r reader[V]) getOnce(ctx context.Context, path string) ([]byte, zkconn.Stat, error) {
	if data, ok := r.Memo.Take(path); ok {
		return data, zkconn.Stat{}, nil
	}
	return r.session.Get(ctx, path)
}

// pipeline runs ask on every entry. It fails if the connection does, since the
// answers then say nothing about the entries themselves.
func pipeline[V any](ctx context.Context, entries []*entry[V], ask func(context.Context, *entry[V]) reading[V]) ([]reading[V], error) {
	results := make([]reading[V], len(entries))
	if err := concur.ForEach(len(entries), inFlight, func(i int) error {
		if results[i] = ask(ctx, entries[i]); ctx.Err() != nil || isLost(results[i].err) {
			return results[i].err
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return results, nil
}

func isLost(err error) bool {
	return errors.Is(err, zkconn.ErrDisconnected) || errors.Is(err, zkconn.ErrExpired) || errors.Is(err, zkconn.ErrClosed)
}

// isLasting reports a failure that is a fact about one node, as corrupt data is,
// and so casts no doubt on the others.
func isLasting(err error) bool {
	return errors.Is(err, zkconn.ErrDenied) || errors.Is(err, zkconn.ErrTooLarge) || errors.Is(err, zkconn.ErrInvalid)
}
