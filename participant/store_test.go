package participant_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
)

func (r *rig) loads(n, resources int) (messages []*helix.Record) {
	for i := range n {
		messages = append(messages, r.transition(fmt.Sprintf("db%d_%d", i%resources, i), "OFFLINE", "SLAVE"))
	}
	return messages
}

func TestBurstIsGrouped(t *testing.T) {
	const n = 10_000
	r := newRig(t)
	var deepest, depth atomic.Int64
	r.start(participant.WithHooks(participant.Hooks{QueueDepth: func(n int) {
		depth.Store(int64(n))
		deepest.Store(max(deepest.Load(), int64(n)))
	}}))
	r.settle()
	rewrites, listings := r.count(helixtest.OpSet, r.statePath("db0")), r.count(helixtest.OpChildren, queue)
	r.together(r.loads(n, 1)...)
	r.await("the queue to drain", func() bool { return deepest.Load() == n && depth.Load() == 0 })
	assert.Len(t, r.record(r.statePath("db0")).Maps, n)
	assert.Len(t, r.log(), n)
	assert.Less(t, rewrites.Load(), int64(n/10))
	assert.Less(t, listings.Load(), int64(n/10))
}

func BenchmarkDrain(b *testing.B) {
	for _, resources := range []int{1, 100} {
		b.Run(fmt.Sprint(resources, " resources"), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				r := newRig(b)
				var depth atomic.Int64
				hooks := participant.Hooks{QueueDepth: func(n int) { depth.Store(int64(n)) }}
				p := r.start(participant.WithHooks(hooks))
				r.settle()
				r.together(r.loads(10_000, resources)...)
				b.StartTimer()
				r.await("the queue to drain", func() bool { return p.State("db0", "db0_0") != "" && depth.Load() == 0 })
				b.StopTimer()
				require.NoError(b, p.Close())
			}
		})
	}
}

func TestWritesAreSettled(t *testing.T) {
	t.Run("lost reply", func(t *testing.T) {
		r := newRig(t)
		r.start()
		creates := r.count(helixtest.OpCreate, r.statePath("db"))
		r.failNext(1, helixtest.OpDelete, queue, helixtest.ErrLoseReply)
		r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
		assert.Equal(t, "MASTER", r.stored("db_0"))
		assert.EqualValues(t, 1, creates.Load())
	})
	t.Run("server errors", func(t *testing.T) {
		r := newRig(t)
		p := r.start()
		r.failNext(2, helixtest.OpGet, queue+"/", errDisk)
		r.failNext(2, helixtest.OpCreate, r.statePath("db"), helixtest.ErrDeny)
		r.walk("db_0", "OFFLINE", "SLAVE")
		assert.Equal(t, "SLAVE", r.stored("db_0"))
		assert.ErrorIs(t, p.Status().Err, helix.ErrDenied)
	})
	t.Run("message and state deleted meanwhile", func(t *testing.T) {
		r := newRig(t)
		r.start()
		r.walk("db_0", "OFFLINE", "SLAVE")
		release := r.hold("db_1")
		path := r.send(r.transition("db_1", "OFFLINE", "SLAVE"))
		r.awaitCall("db_1 OFFLINE-SLAVE")
		r.Delete(path)
		r.Delete(r.statePath("db"))
		release()
		r.await("both states", func() bool { return r.stored("db_0") == "SLAVE" && r.stored("db_1") == "SLAVE" })
	})
	t.Run("record too large", func(t *testing.T) {
		r := newRig(t, helix.WithMaxRecordSize(2000))
		p := r.start()
		var name strings.Builder
		for range 200 {
			name.WriteString(message.NewID())
		}
		stuck := r.send(r.transition("big_0", "OFFLINE", "SLAVE", "PARTITION_NAME", name.String()))
		r.awaitStatus(p, func(s participant.Status) bool { return s.Err != nil })
		assert.ErrorIs(t, p.Status().Err, helix.ErrTooLarge)
		assert.ErrorContains(t, p.Status().Err, r.statePath("big"))
		r.walk("db_0", "OFFLINE", "SLAVE")
		assert.True(t, r.exists(stuck), "no message goes without its state")
	})
}

func TestMissedEventIsMadeUpFor(t *testing.T) {
	r := newRig(t, helix.WithSessionTimeout(2*time.Second))
	r.start()
	r.settle()
	r.DropEvents(func(path string) bool { return path == queue })
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
}

func TestAnothersWriteDoesNotPassForOursAfterACut(t *testing.T) {
	r := newRig(t)
	r.start()
	sessionDir := home + "/CURRENTSTATES/" + r.session()
	testenv.CutAt(t, r.Server, testenv.BeforeWrite, r.statePath("db"), func() { r.Put(sessionDir, []byte("{}")) })
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_0"), "no message goes without its state")
}
