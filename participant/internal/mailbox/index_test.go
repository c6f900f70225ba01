package mailbox

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A changingQueue changes between any two steps of its reader, and tells the index as ZooKeeper would.
type changingQueue struct {
	index
	random    *rand.Rand
	hasEvents bool

	zxid     int64
	messages map[string]int64
	// returned counts how often each message was, by its zxid.
	returned map[int64]int
	// ours is the names that we have deleted, and have yet to tell the index of.
	ours []string
}

func (q *changingQueue) change() {
	for range q.random.IntN(4) {
		name := string(rune('a' + q.random.IntN(3)))
		zxid, queued := q.messages[name]
		switch {
		case q.random.IntN(4) == 0:
			q.recheck(q.ours)
			q.ours = nil
		case !queued:
			q.zxid++
			q.messages[name] = q.zxid
			if q.hasEvents {
				q.created(name)
			}
		case q.hasEvents || q.returned[zxid] > 0: // Listings cannot tell that another has reused a name.
			delete(q.messages, name)
			if q.returned[zxid] > 0 {
				q.ours = append(q.ours, name)
			}
			if q.hasEvents {
				q.deleted(name)
			}
		}
	}
}

func (q *changingQueue) read(list bool, meanwhile func()) {
	if list {
		listing := slices.Sorted(maps.Keys(q.messages))
		meanwhile()
		q.listed(listing)
	}
	meanwhile()
	names := q.takeToRead()
	meanwhile()
	read := make([]*Message, len(names))
	for i, name := range names {
		if zxid, queued := q.messages[name]; queued {
			read[i] = &Message{modified: zxid}
		}
	}
	meanwhile()
	for _, m := range q.keepNew(names, read) {
		q.returned[m.modified]++
	}
}

func TestIndexReturnsEachMessageOnce(t *testing.T) {
	for seed := range uint64(500) {
		q := &changingQueue{
			random:    rand.New(rand.NewPCG(seed, 0)),
			hasEvents: seed%2 == 0,
			messages:  map[string]int64{},
			returned:  map[int64]int{},
		}
		for range 30 {
			q.read(!q.hasEvents || q.random.IntN(3) == 0, q.change)
		}
		q.recheck(q.ours)
		q.read(!q.hasEvents, func() {})

		for _, zxid := range q.messages {
			require.Equal(t, 1, q.returned[zxid], "seed %d", seed)
		}
		for _, times := range q.returned {
			require.Equal(t, 1, times, "seed %d", seed)
		}
		require.Len(t, q.messages, q.len(), "seed %d", seed)
	}
}
