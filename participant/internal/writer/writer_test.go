package writer_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/participant/internal/writer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	livePath = "/demo/LIVEINSTANCES/me"
	queue    = "/demo/INSTANCES/me/MESSAGES"
	letter   = "/demo/CONTROLLER/MESSAGES/letter"
)

// A rig is a writer for a live instance. It is also the writer's queue.
type rig struct {
	*testenv.Env
	*writer.Writer
	t   *testing.T
	ctx context.Context
	dir string

	mu        sync.Mutex
	forgotten []string
}

func newRig(t *testing.T) *rig {
	r := &rig{Env: testenv.New(t, "empty-cluster"), t: t, ctx: testenv.Context(t)}
	cluster := (*core.Cluster)(r.Cluster)
	zk, err := cluster.Link().Connected(r.ctx)
	require.NoError(t, err)
	s := session.New(cluster, zk, "me", zap.NewNop(), r)
	r.dir = "/demo/INSTANCES/me/CURRENTSTATES/" + s.Name
	r.Put(r.dir, nil)
	r.Put(livePath, nil)
	r.Writer = writer.New(s, r)
	return r
}

func (r *rig) Fail(error) {}

func (r *rig) Forget(names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgotten = append(r.forgotten, names...)
}

// start runs the writer until the test ends.
func (r *rig) start() {
	var running sync.WaitGroup
	running.Go(func() { _ = r.Run(r.ctx) }) // Flush returns the same error.
	r.t.Cleanup(running.Wait)
}

// finish does what ends a transition of a partition, whose message has its name.
func (r *rig) finish(partition string) {
	r.Put(queue+"/"+partition, nil)
	key := replica.Key{Resource: "db", Partition: partition}
	r.SetState(key, replica.Header{}, map[string]string{"CURRENT_STATE": "SLAVE"})
	r.SubmitAfterState("db", []string{partition}, writer.DeleteMessage(queue, partition))
}

func (r *rig) storedStates() int {
	data, found := r.Get(r.dir + "/db")
	require.True(r.t, found)
	record, err := helix.ParseRecord(data)
	require.NoError(r.t, err)
	return len(record.Maps)
}

func TestWhatGathersIsOneTransaction(t *testing.T) {
	r := newRig(t)
	for i := range 100 {
		r.finish(fmt.Sprint("db_", i))
	}
	transactions := r.Count(helixtest.OpCheck)
	r.start()
	require.NoError(t, r.Flush(r.ctx))
	assert.EqualValues(t, 1, transactions.Load())
	assert.Equal(t, 100, r.storedStates())
	assert.Empty(t, r.Children(queue))
	assert.Len(t, r.forgotten, 100)
}

func TestNothingIsWrittenWithoutTheLiveNode(t *testing.T) {
	r := newRig(t)
	r.finish("db_0")
	r.Delete(livePath)
	r.start()
	assert.ErrorIs(t, r.Flush(r.ctx), session.ErrEvicted)
	assert.Empty(t, r.Children(r.dir))
	assert.Len(t, r.Children(queue), 1)
}

func TestRefusedWriteSpoilsNoOther(t *testing.T) {
	r := newRig(t)
	r.start()
	refused := writer.Create("/demo/INSTANCES/nobody/MESSAGES/letter", nil)
	sent := writer.Create(letter, nil)
	require.NoError(t, r.Flush(r.ctx, refused, sent))
	assert.ErrorIs(t, refused.Err(), helix.ErrNotFound)
	assert.NoError(t, sent.Err())
	assert.Equal(t, []string{"letter"}, r.Children("/demo/CONTROLLER/MESSAGES"))
}

func TestLostReplyLosesNoStateAndRepeatsNoMessage(t *testing.T) {
	for _, when := range testenv.Moments {
		for foreignWrites := range 3 {
			t.Run(fmt.Sprintf("%s, then %d writes to the directory", when, foreignWrites), func(t *testing.T) {
				r := newRig(t)
				r.finish("db_0")
				sent := writer.Create(letter, nil)
				r.Submit(sent)
				testenv.CutAt(t, r.Server, when, letter, func() {
					r.Delete(letter) // Its recipient has taken it, if it was sent.
					for range foreignWrites {
						r.Put(r.dir, []byte("another's"))
					}
				})
				r.start()
				require.NoError(t, r.Flush(r.ctx))

				assert.Equal(t, 1, r.storedStates())
				assert.Empty(t, r.Children(queue))
				_, sentAfterTheCut := r.Get(letter)
				if when == testenv.AfterWrite {
					assert.False(t, sentAfterTheCut, "it was sent twice")
				} else {
					assert.Equal(t, sent.Err() == nil, sentAfterTheCut, "it is sent, or its sender is told")
				}
				if foreignWrites == 0 {
					assert.NoError(t, sent.Err())
				}
			})
		}
	}
}
