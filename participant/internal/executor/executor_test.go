package executor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/calls"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
)

const grace = 10 * time.Second

var (
	errDisk     = errors.New("disk full")
	masterSlave = rules.NewModel(helix.MasterSlave())
)

// A world is all that surrounds an executor. It writes down what it is told.
type world struct {
	*Executor
	t          *testing.T
	replicas   replica.Table
	endSession context.CancelCauseFunc
	// handler stands for every handler. What is "warm-up", "message" or a hop.
	handler func(ctx context.Context, partition, what string) error
	sent    int64

	mu         sync.Mutex
	transcript []string
	leases     map[replica.Key]int64
	finished   map[string]int // How often each message was.
	hurries    int
}

func newWorld(t *testing.T, workers int) *world {
	w := &world{t: t, leases: map[replica.Key]int64{}, finished: map[string]int{}}
	w.handler = func(context.Context, string, string) error { return nil }
	ctx, end := context.WithCancelCause(t.Context())
	w.endSession = end
	runner := calls.NewRunner(callback.NewMonitor(zap.NewNop()), grace)
	w.Executor = New(ctx, Config{
		Application: w,
		Calls:       runner,
		Resets:      calls.NewResets(runner, &w.replicas, workers, nil),
		Replicas:    &w.replicas,
		Leases:      w,
		States:      w,
		Outbox:      w,
		Limits:      Limits{Workers: workers},
		Log:         zap.NewNop(),
	})
	t.Cleanup(w.Wait)
	return w
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.transcript = append(w.transcript, fmt.Sprintf(format, args...))
}

// expect dispatches, lets all run that can, and checks what has happened since the last call.
func (w *world) expect(lines ...string) {
	w.t.Helper()
	w.Dispatch()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	assert.Equal(w.t, lines, w.transcript)
	w.transcript = nil
}

// order returns a message, named m1, m2 and so on, with that number for its zxid.
func (w *world) order(from, to string, partitions ...string) *mailbox.Message {
	w.sent++
	name := fmt.Sprint("m", w.sent)
	content := message.Message{Resource: "db", Model: "MasterSlave", From: from, To: to, Batch: partitions}
	m := mailbox.Parse(name, w.sent, content.Record())
	m.Definition = &masterSlave
	return m
}

func (w *world) hold(partition, state string) {
	w.replicas.Put(key(partition), replica.Replica{Model: &masterSlave, State: state, Token: 100})
	if state == helix.Master {
		w.leases[key(partition)] = 100
	}
}

func key(partition string) replica.Key { return replica.Key{Resource: "db", Partition: partition} }

func untilCancelled(ctx context.Context, _, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func (w *world) Transition(ctx context.Context, t Transition) error {
	w.note("run %s %s-%s", t.Partition, t.From, t.To)
	return w.handler(ctx, t.Partition, t.From+"-"+t.To)
}

func (w *world) Message(ctx context.Context, m *mailbox.Message) (map[string]string, error) {
	w.note("run %s", m.Node)
	return nil, w.handler(ctx, m.Partition, "message")
}

func (w *world) WarmUp(ctx context.Context, m *mailbox.Message, report func(int64)) error {
	w.note("run %s warm-up", m.Partition)
	defer report(9)
	return w.handler(ctx, m.Partition, "warm-up")
}

func (w *world) TransitionEnded(Transition, Outcome, time.Duration) {}
func (w *world) HandlesWarmUps() bool                               { return true }
func (w *world) BeginPromotion(context.Context)                     {}
func (w *world) EndPromotion()                                      {}
func (w *world) RemoveWarmUp(replica.Key)                           {}
func (w *world) StoreNow()                                          {}
func (w *world) StoreSoon()                                         {}

func (w *world) Hurry(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hurries++
}

func (w *world) Grant(key replica.Key, token int64) {
	w.note("grant %s %d", key.Partition, token)
	w.mu.Lock()
	defer w.mu.Unlock()
	assert.NotContains(w.t, w.leases, key, "granted twice")
	w.leases[key] = token
}

func (w *world) Revoke(key replica.Key) bool {
	had := w.leased(key)
	if had {
		w.note("revoke %s", key.Partition)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.leases, key)
	return had
}

func (w *world) leased(key replica.Key) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, leased := w.leases[key]
	return leased
}

func (w *world) SetState(key replica.Key, _ replica.Header, entry map[string]string) {
	r, _ := w.replicas.Get(key)
	assert.Equal(w.t, entry["CURRENT_STATE"], r.State, "the table comes before the writer")
	assert.Equal(w.t, r.State == helix.Master, w.leased(key), "the lease comes before the writer")
	w.note("%s", strings.TrimSpace("store "+key.Partition+" "+r.State+" "+entry["INFO"]))
}

func (w *world) RemoveState(key replica.Key) { w.note("remove %s", key.Partition) }

func (w *world) SetWarmUp(key replica.Key, entry map[string]string) {
	w.note("store %s %s %s", key.Partition, entry["CURRENT_STATE"], entry["LAG"])
}

func (w *world) Discard(m *mailbox.Message)           { w.FinishTransition(m, nil) }
func (w *world) DiscardTransition(m *mailbox.Message) { w.FinishTransition(m, nil) }

func (w *world) FinishMessage(m *mailbox.Message, _ map[string]string, failure error) {
	w.FinishTransition(m, failure)
}

func (w *world) FinishTransition(m *mailbox.Message, failure error) {
	if failure != nil {
		w.note("delete %s: %v", m.Node, failure)
	} else {
		w.note("delete %s", m.Node)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished[m.Node]++
}

func TestOrderOfEffects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.QueueTransition(w.order("offline", "slave", "a"))
		w.expect("run a OFFLINE-SLAVE", "store a SLAVE", "delete m1")
		w.QueueTransition(w.order("SLAVE", "MASTER", "a"))
		w.expect("run a SLAVE-MASTER", "grant a 2", "store a MASTER", "delete m2")
		w.QueueTransition(w.order("SLAVE", "MASTER", "a"))
		w.expect("delete m3")
		w.QueueTransition(w.order("*", "DROPPED", "a"))
		w.expect("revoke a", "run a MASTER-DROPPED", "remove a", "delete m4")
		assert.Empty(t, w.replicas.All())
	})
}

func TestWhatHurriesTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 4)
		lastMayEnd := make(chan struct{})
		w.handler = func(_ context.Context, partition, _ string) error {
			switch partition {
			case "last":
				<-lastMayEnd
			case "bad":
				return errDisk
			}
			return nil
		}
		hurries := func(m *mailbox.Message) bool {
			before := w.hurries
			w.QueueTransition(m)
			w.Dispatch()
			synctest.Wait()
			return w.hurries > before
		}
		assert.False(t, hurries(w.order("OFFLINE", "SLAVE", "last")))
		assert.False(t, hurries(w.order("OFFLINE", "SLAVE", "a")))
		assert.True(t, hurries(w.order("SLAVE", "MASTER", "a")))
		assert.True(t, hurries(w.order("MASTER", "SLAVE", "a")))
		assert.True(t, hurries(w.order("SLAVE", "OFFLINE", "a")))
		assert.False(t, hurries(w.order("OFFLINE", "DROPPED", "a")))
		assert.True(t, hurries(w.order("OFFLINE", "SLAVE", "bad")))

		before := w.hurries
		close(lastMayEnd)
		synctest.Wait()
		assert.Greater(t, w.hurries, before)
	})
}

func TestBatchEndsWithItsLastPartitionAndFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.hold("b", helix.Slave)
		w.handler = func(_ context.Context, partition, _ string) error { return errors.New("no " + partition) }
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "a", "a", "b", "c"))
		w.expect(
			"run a OFFLINE-SLAVE", "store a ERROR no a",
			"run c OFFLINE-SLAVE", "store c ERROR no c",
			"delete m1: no a",
		)
	})
}

func TestCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.hold("a", helix.Master)
		w.handler = untilCancelled
		w.QueueTransition(w.order("MASTER", "SLAVE", "a"))
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "b"))
		w.expect("revoke a", "run a MASTER-SLAVE")
		w.QueueTransition(w.order("MASTER", "OFFLINE", "a"))
		w.expect("delete m3")

		w.CancelTransition(w.order("OFFLINE", "SLAVE", "a", "b"))
		w.expect("delete m2: cancelled by the controller", "delete m4")
		w.CancelTransition(w.order("MASTER", "SLAVE", "a"))
		w.expect("delete m5", "grant a 100", "delete m1: context canceled")
		assert.Equal(t, helix.Master, w.State(key("a")))
		assert.Empty(t, w.State(key("b")))
	})
}

func TestEndOfSessionStartsNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.handler = untilCancelled
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "a", "b"))
		w.expect("run a OFFLINE-SLAVE")
		w.endSession(helix.ErrClosed)
		w.Wait()
		w.expect("store a ERROR context canceled")
		assert.Len(t, w.replicas.All(), 1)
	})
}

func TestTransitionWaitsForTheWarmUpThatItCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 4)
		w.hold("a", helix.Slave)
		release := make(chan struct{})
		w.handler = func(context.Context, string, string) error {
			<-release
			return nil
		}
		w.QueueWarmUp(w.order("", "MASTER", "a"))
		w.expect("store a WARMING 0", "run a warm-up")
		w.QueueTransition(w.order("SLAVE", "OFFLINE", "a"))
		w.expect()
		close(release)
		w.expect("delete m1", "run a SLAVE-OFFLINE", "store a OFFLINE", "delete m2")
	})
}

func TestHandlerThatEndsItsGoroutineHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.handler = func(context.Context, string, string) error {
			runtime.Goexit()
			return nil
		}
		reason := "the callback ended its goroutine with runtime.Goexit"
		w.QueueTransition(w.order("OFFLINE", "SLAVE", "a"))
		w.expect("run a OFFLINE-SLAVE", "store a ERROR "+reason, "delete m1: "+reason)
		w.QueueMessage(w.order("", "", "a"))
		w.expect("run m2", "delete m2: "+reason)
		w.QueueWarmUp(w.order("", "MASTER", "a"))
		w.expect("store a WARMING 0", "run a warm-up", "store a WARMING 9", "store a FAILED 9", "delete m3")
	})
}

// Whatever is asked, and however handlers end, the package's invariants hold.
func TestInvariants(t *testing.T) {
	states := []string{helix.Offline, helix.Slave, helix.Master, helix.Error, helix.Dropped}
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, 3)
			var running sync.Map
			w.handler = func(ctx context.Context, partition, what string) error {
				_, overlaps := running.LoadOrStore(partition, what)
				assert.False(t, overlaps, "seed %d: two handlers of %s at once", seed, partition)
				defer running.Delete(partition)
				if what != "warm-up" {
					assert.False(t, w.leased(key(partition)), "seed %d: %s ran under a lease", seed, what)
				}
				// The clock is the bubble's, so the seed decides this too.
				draw := rand.New(rand.NewPCG(seed, uint64(time.Now().UnixNano())))
				time.Sleep(time.Duration(draw.IntN(5000)) * time.Microsecond)
				return []error{nil, nil, errDisk, ctx.Err()}[draw.IntN(4)]
			}
			random := rand.New(rand.NewPCG(seed, 0))
			for range 300 {
				partition := fmt.Sprint("db_", random.IntN(4))
				m := w.order("*", states[random.IntN(len(states))], partition, fmt.Sprint("db_", random.IntN(4)))
				act := []func(*mailbox.Message){w.QueueTransition, w.CancelTransition, w.QueueWarmUp}
				act[random.IntN(len(act))](m)
				w.Dispatch()
				time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
			}
			time.Sleep(time.Minute)
			w.Wait()

			require.Len(t, w.finished, int(w.sent), "seed %d", seed)
			for name, times := range w.finished {
				assert.Equal(t, 1, times, "seed %d: %s", seed, name)
			}
			for _, r := range w.replicas.All() {
				assert.Equal(t, r.State == helix.Master, w.leased(r.Key), "seed %d: %s", seed, r.Partition)
			}
			assert.Empty(t, w.transitions)
			assert.Empty(t, w.warmUps)
		})
	}
}

func TestApplies(t *testing.T) {
	assert.True(t, applies("offline", "SLAVE", "OFFLINE"))
	assert.True(t, applies("*", "ERROR", "MASTER"))
	assert.False(t, applies("*", "slave", "SLAVE"), "there already")
	assert.False(t, applies("SLAVE", "MASTER", "OFFLINE"), "elsewhere")
}

func TestOutcome(t *testing.T) {
	for _, c := range []struct {
		err, cause error
		want       Outcome
	}{
		{nil, nil, Succeeded},
		{errDisk, nil, Failed},
		{context.Canceled, nil, Failed},
		{nil, mailbox.ErrTimedOut, TimedOut},
		{nil, ErrCancelled, Succeeded},
		{fmt.Errorf("load: %w", context.Canceled), ErrCancelled, Cancelled},
		{ErrCancelled, nil, Cancelled},
		{errDisk, ErrCancelled, Failed},
		{context.Canceled, helix.ErrClosed, Interrupted},
	} {
		assert.Equal(t, c.want, callResult{err: c.err, cause: c.cause}.outcome(true), "%v after %v", c.err, c.cause)
	}
}
