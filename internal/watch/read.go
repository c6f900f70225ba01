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
	err   error

	// Data that has changed comes as a node, or if it is to be decoded aside, as the way to make one.
	node   *Node[V]
	decode *deferred[V]

	names      []string // of a list
	patched    bool     // whether they come from events, and not from the server
	miscounted bool     // whether the server then had another number of children
}

// A deferred is data that has been read, and is yet to be decoded.
type deferred[V any] struct {
	// run makes the node, on any goroutine.
	run  func() *Node[V]
	huge bool // See [core.IsHuge].
}

// A reader reads entries in one session. It changes nothing in the graph, so its reads can
// run concurrently.
type reader[V any] struct {
	policy  *Policy[V]
	session *zkconn.Session
	tree    *Tree[V] // the graph's
	// leavesLarge tells it to leave undecoded what can be decoded aside.
	leavesLarge bool
}

func (r reader[V]) absolute(path string) string { return core.Join(r.policy.Root, path) }

// readAll reads entries, and leaves the watches that they call for. It fails if the
// connection does, since the answers then say nothing about the entries themselves.
func (r reader[V]) readAll(ctx context.Context, entries []*entry[V]) ([]reading[V], error) {
	var requests [][]*entry[V]
	var batchable []*entry[V]
	for i, e := range entries {
		if e.needsOwnWatch() {
			requests = append(requests, entries[i:i+1])
		} else {
			batchable = append(batchable, e)
		}
	}
	requests = append(requests, batches(batchable)...)
	batchSlots := make(chan struct{}, batchesInFlight)
	return readEach(ctx, requests, inFlight, func(request []*entry[V], into []reading[V]) {
		if request[0].needsOwnWatch() {
			into[0] = r.readAndWatch(ctx, request[0])
			return
		}
		batchSlots <- struct{}{} // Each is held for one read, which ends with ctx.
		r.readBatch(ctx, request, into)
		<-batchSlots
	})
}

// readBatch reads data in one request, which sets no watch.
func (r reader[V]) readBatch(ctx context.Context, batch []*entry[V], into []reading[V]) {
	var paths []string
	var places []int
	for i, e := range batch {
		path := r.absolute(e.path())
		if e.mode == unwatched {
			if data, known := r.policy.Memo.Take(path); known {
				into[i] = r.dataReading(ctx, e, data, zkconn.Stat{})
				continue
			}
		}
		paths = append(paths, path)
		places = append(places, i)
	}
	for n, read := range r.session.GetMany(ctx, paths) {
		i := places[n]
		switch {
		case errors.Is(read.Err, zkconn.ErrNotFound):
			into[i] = missingReading(batch[i])
		case read.Err != nil:
			into[i] = reading[V]{entry: batch[i], err: read.Err}
		default:
			into[i] = r.dataReading(ctx, batch[i], read.Data, read.Stat)
		}
	}
}

// readAndWatch reads an entry, and leaves the watch that its mode calls for.
func (r reader[V]) readAndWatch(ctx context.Context, e *entry[V]) reading[V] {
	path := r.absolute(e.path())
	for {
		result, err := r.readExisting(ctx, e, path)
		if err == nil {
			return result
		}
		if !errors.Is(err, zkconn.ErrNotFound) {
			return reading[V]{entry: e, err: err}
		}
		if e.mode != watchAlways {
			return missingReading(e)
		}
		// Of all reads, only a stat can watch a missing node.
		_, err = r.session.StatW(ctx, path)
		if errors.Is(err, zkconn.ErrNotFound) {
			return missingReading(e)
		}
		if err != nil {
			return reading[V]{entry: e, err: err}
		}
		// It was created between the two requests.
	}
}

func (r reader[V]) readExisting(ctx context.Context, e *entry[V], path string) (reading[V], error) {
	if e.list {
		return r.readList(ctx, e, path)
	}
	data, stat, err := r.session.GetW(ctx, path)
	if err != nil {
		return reading[V]{}, err
	}
	return r.dataReading(ctx, e, data, stat), nil
}

// readList brings a child list up to date. A patched one keeps a watch of its own, and is
// checked by its length, because a recursive watch is silent about a child that we may not read.
func (r reader[V]) readList(ctx context.Context, e *entry[V], path string) (reading[V], error) {
	known := r.tree.names(e.dir.path)
	if !e.dir.patchable(len(known)) {
		names, stat, err := r.session.ChildrenW(ctx, path)
		return reading[V]{entry: e, stamp: e.stampOf(stat), names: names}, err
	}
	stat, err := r.session.StatChildrenW(ctx, path)
	names := patch(known, e.dir.exists)
	return reading[V]{
		entry:      e,
		stamp:      e.stampOf(stat),
		names:      names,
		patched:    true,
		miscounted: len(names) != int(stat.NumChildren),
	}, err
}

func missingReading[V any](e *entry[V]) reading[V] {
	result := reading[V]{entry: e, stamp: missingStamp}
	if !e.stamp.missing() {
		result.node = &Node[V]{Missing: true}
	}
	return result
}

// dataReading makes the reading of data, which it decodes only if it has changed.
func (r reader[V]) dataReading(ctx context.Context, e *entry[V], data []byte, stat zkconn.Stat) reading[V] {
	result := reading[V]{entry: e, stamp: e.stampOf(stat)}
	result.stamp.sum = sumOf(data, stat)
	if result.stamp.sum == e.stamp.sum {
		return result
	}
	var previous V
	if node := r.tree.node(e.key()); node != nil {
		previous = node.Value
	}
	path := e.path()
	abridged := !e.whole
	decode := func() *Node[V] {
		value, err := r.policy.Decode(ctx, path, data, stat, previous)
		if abridged {
			value = r.policy.Abridge(value, e.name)
		}
		return &Node[V]{Value: value, Err: err, Version: stat.Version, Ctime: stat.Ctime, Mtime: stat.Mtime}
	}
	if r.leavesLarge && worthDecodingAside(path, data, r.policy.Order) {
		result.decode = &deferred[V]{run: decode, huge: core.IsHuge(data)}
	} else {
		result.node = decode()
	}
	return result
}

var sumSeed = maphash.MakeSeed()

// sumOf hashes a node's data, and the parts of its stat that mean the same to every session.
func sumOf(data []byte, stat zkconn.Stat) uint64 {
	metadata := [...]int64{stat.Owner, stat.Ctime, stat.Mtime, int64(stat.Version)}
	return maphash.Bytes(sumSeed, data) ^ maphash.Comparable(sumSeed, metadata)
}

// readEach has read make the readings of each request, for several at once. It fails if
// the connection does.
func readEach[V any](
	ctx context.Context,
	requests [][]*entry[V],
	atOnce int,
	read func(request []*entry[V], into []reading[V]),
) ([]reading[V], error) {
	starts := make([]int, len(requests)+1)
	for i, request := range requests {
		starts[i+1] = starts[i] + len(request)
	}
	readings := make([]reading[V], starts[len(requests)])
	err := concur.ForEach(len(requests), atOnce, func(i int) error {
		into := readings[starts[i]:starts[i+1]]
		read(requests[i], into)
		for _, r := range into {
			if err := interruption(ctx, r.err); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return readings, nil
}

// interruption returns a request's error if that ends the work on this connection.
func interruption(ctx context.Context, err error) error {
	lost := errors.Is(err, zkconn.ErrDisconnected) ||
		errors.Is(err, zkconn.ErrExpired) ||
		errors.Is(err, zkconn.ErrClosed)
	if lost || ctx.Err() != nil {
		return err
	}
	return nil
}

// isAboutTheNode reports a failure that is a fact about one node, as corrupt data is,
// and so casts no doubt on the others.
func isAboutTheNode(err error) bool {
	return errors.Is(err, zkconn.ErrDenied) ||
		errors.Is(err, zkconn.ErrTooLarge) ||
		errors.Is(err, zkconn.ErrInvalid)
}
