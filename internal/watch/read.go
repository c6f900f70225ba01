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

// A reading is the outcome of reading one entry. If err is set, only entry is too.
type reading[V any] struct {
	entry *entry[V]
	stamp stamp
	node  *Node[V] // of data; nil if that is unchanged
	names []string // of a list
	err   error
}

// A reader reads entries in one session. It changes no entry, so its reads can run concurrently.
type reader[V any] struct {
	policy  *Policy[V]
	session *zkconn.Session
	tree    *Tree[V]
}

func (r reader[V]) absolutePath(e *entry[V]) string { return core.Join(r.policy.Root, e.path) }

// read reads an entry, and leaves the watch that its mode calls for.
func (r reader[V]) read(ctx context.Context, e *entry[V]) reading[V] {
	path := r.absolutePath(e)
	for {
		result := r.readExisting(ctx, e, path)
		if !errors.Is(result.err, zkconn.ErrNotFound) {
			return result
		}
		if e.mode != watchAlways {
			return missingReading(e)
		}
		// Of all reads, only a stat can watch a missing node.
		_, err := r.session.StatW(ctx, path)
		if errors.Is(err, zkconn.ErrNotFound) {
			return missingReading(e)
		}
		if err != nil {
			return reading[V]{entry: e, err: err}
		}
		// It was created between the two requests.
	}
}

func missingReading[V any](e *entry[V]) reading[V] {
	result := reading[V]{entry: e, stamp: missingStamp}
	if !e.stamp.missing() {
		result.node = &Node[V]{Missing: true}
	}
	return result
}

func (r reader[V]) readExisting(ctx context.Context, e *entry[V], path string) reading[V] {
	if e.list {
		names, stat, err := r.session.ChildrenW(ctx, path)
		if err != nil {
			return reading[V]{entry: e, err: err}
		}
		return reading[V]{entry: e, stamp: e.stampOf(stat), names: names}
	}

	data, stat, err := r.get(ctx, path, e.mode)
	if err != nil {
		return reading[V]{entry: e, err: err}
	}
	result := reading[V]{entry: e, stamp: e.stampOf(stat)}
	result.stamp.sum = sumOf(data, stat)
	if result.stamp.sum != e.stamp.sum {
		value, err := r.policy.Decode(e.path, data, stat, r.tree.value(e.path))
		result.node = &Node[V]{Value: value, Err: err, Version: stat.Version, Ctime: stat.Ctime, Mtime: stat.Mtime}
	}
	return result
}

func (r reader[V]) get(ctx context.Context, path string, mode watchMode) ([]byte, zkconn.Stat, error) {
	if mode != unwatched {
		return r.session.GetW(ctx, path)
	}
	data, known := r.policy.Memo.Take(path)
	if known {
		return data, zkconn.Stat{}, nil
	}
	return r.session.Get(ctx, path)
}

var sumSeed = maphash.MakeSeed()

// sumOf hashes a node's data, and the parts of its stat that mean the same to every session.
func sumOf(data []byte, stat zkconn.Stat) uint64 {
	metadata := [...]int64{stat.Owner, stat.Ctime, stat.Mtime, int64(stat.Version)}
	return maphash.Bytes(sumSeed, data) ^ maphash.Comparable(sumSeed, metadata)
}

// A readFunc makes the reading of one entry.
type readFunc[V any] = func(context.Context, *entry[V]) reading[V]

// readEach runs read on several entries at once. It fails if the connection does, since
// the answers then say nothing about the entries themselves.
func readEach[V any](ctx context.Context, entries []*entry[V], read readFunc[V]) ([]reading[V], error) {
	readings := make([]reading[V], len(entries))
	err := concur.ForEach(len(entries), inFlight, func(i int) error {
		readings[i] = read(ctx, entries[i])
		if ctx.Err() != nil || isConnectionLost(readings[i].err) {
			return readings[i].err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return readings, nil
}

func isConnectionLost(err error) bool {
	return errors.Is(err, zkconn.ErrDisconnected) ||
		errors.Is(err, zkconn.ErrExpired) ||
		errors.Is(err, zkconn.ErrClosed)
}

// isAboutTheNode reports a failure that is a fact about one node, as corrupt data is,
// and so casts no doubt on the others.
func isAboutTheNode(err error) bool {
	return errors.Is(err, zkconn.ErrDenied) ||
		errors.Is(err, zkconn.ErrTooLarge) ||
		errors.Is(err, zkconn.ErrInvalid)
}
