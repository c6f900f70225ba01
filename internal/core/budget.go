package core

import (
	"context"
	"math"
	"sync"
	"weak"

	"golang.org/x/sync/semaphore"
)

// The most JSON of a record in the first lane, and in the second. A view of 200,000 segments still
// goes in the second.
const (
	smallJSON = 1 << 20
	largeJSON = 64 << 20
)

// budget bounds the memory of all the gzipped records that are being decoded. It belongs to the
// process, as memory does: a federated router has a client for each cluster, and any number of
// clients may read the same znode at the same moment. Plain JSON takes nothing from it, since what
// that decodes to is in proportion to what was sent.
//
// A record takes all that it may need in one step, and waits for nothing while it has that, so
// there is no deadlock. Records wait in turn, and only for those of their own lane.
var budget = lanes{
	newLane(smallJSON, 64<<20),
	newLane(largeJSON, 192<<20),
	newLane(math.MaxInt, 256<<20),
}

// lanes are sorted by size, and the last takes any.
type lanes []*lane

// A lane is the share of the budget for records of about one size.
type lane struct {
	maxJSON  int
	capacity int64
	free     *semaphore.Weighted

	// spares point to buffers of JSON that has been parsed. To allocate many megabytes for each
	// version of a record would keep the collector busy, and to hold on to them would double a
	// router's heap. This way each lasts until the next collection.
	mu     sync.Mutex
	spares []weak.Pointer[[]byte]
}

func newLane(maxJSON int, capacity int64) *lane {
	return &lane{maxJSON: maxJSON, capacity: capacity, free: semaphore.NewWeighted(capacity)}
}

func (ls lanes) laneFor(size int) *lane {
	for size > ls[0].maxJSON {
		ls = ls[1:]
	}
	return ls[0]
}

// IsHuge reports whether a znode's data is decoded in the last lane, where it may wait for seconds.
func IsHuge(data []byte) bool { return InflatedSize(data) > largeJSON }

// inflaterSize is about what a gzip reader takes.
const inflaterSize = 64 << 10

// reserve waits until there is room for JSON of a size, and for what parsing it allocates. A record
// that needs more than its lane has is decoded alone in it.
func (ls lanes) reserve(ctx context.Context, size int, parsing int64) (release func(), err error) {
	l := ls.laneFor(size)
	need := min(inflaterSize+int64(size)+parsing, l.capacity)
	if err := l.free.Acquire(ctx, need); err != nil {
		return nil, err
	}
	return func() { l.free.Release(need) }, nil
}

// takeBuffer returns one of at least a size.
func (l *lane) takeBuffer(size int) *[]byte {
	if spare := l.takeSpare(); spare != nil && len(*spare) >= size {
		return spare
	}
	buffer := make([]byte, size+size/64) // The record's next version may be a little longer.
	return &buffer
}

func (l *lane) takeSpare() (spare *[]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for spare == nil && len(l.spares) > 0 {
		last := len(l.spares) - 1
		spare = l.spares[last].Value()
		l.spares = l.spares[:last]
	}
	return spare
}

func (l *lane) returnBuffer(buffer *[]byte) {
	spare := weak.Make(buffer)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spares = append(l.spares, spare)
}
