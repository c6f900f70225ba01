package participant_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant"
)

// impatient has a callback count as stuck soon. On a slow machine a sound one may then be
// stuck for a moment, so the tests wait for what comes of it in the end.
var impatient = participant.WithStopTimeout(100 * time.Millisecond)

// gate returns a function that blocks until release is called or the test ends.
func (r *rig) gate() (block, release func()) {
	open := make(chan struct{})
	release = sync.OnceFunc(func() { close(open) })
	r.Cleanup(release)
	return func() { <-open }, release
}

// jam sends a transition whose handler ignores its context, and succeeds once it is released.
func (r *rig) jam(partition, from, to string, fields ...string) (release func()) {
	block, release := r.gate()
	r.on(partition, func(context.Context, participant.Transition) error {
		r.on(partition, nil)
		block()
		r.note("%s returns", partition)
		return nil
	})
	r.send(r.transition(partition, from, to, fields...))
	r.awaitCall(partition + " " + from + "-" + to)
	return release
}

func (r *rig) awaitStored(partition, state string) {
	r.Helper()
	r.await(partition+" to be "+state, func() bool { return r.stored(partition) == state })
}

func (r *rig) awaitUnstuck(p *participant.Participant) {
	r.Helper()
	r.awaitStatus(p, func(s participant.Status) bool { return !errors.Is(s.Err, helix.ErrStuck) })
}

func (r *rig) callsOf(partition string) []string {
	return slices.DeleteFunc(r.log(), func(call string) bool { return !strings.HasPrefix(call, partition) })
}

func TestOtherReplicasAreResetWithoutWaitingForAHandler(t *testing.T) {
	r := newRig(t)
	p := r.start(participant.WithStopTimeout(time.Hour))
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.hold("db_1")
	r.send(r.transition("db_1", "OFFLINE", "SLAVE"))
	r.awaitCall("db_1 OFFLINE-SLAVE")
	release := r.jam("db_2", "OFFLINE", "SLAVE")

	r.expire()
	r.awaitCall("db_0 reset from MASTER")
	r.awaitCall("db_1 reset from ERROR")
	assert.NotErrorIs(t, p.Status().Err, helix.ErrStuck, "it is only slow so far")
	assert.False(t, r.exists(livePath))

	release()
	r.awaitJoins(p, 2)
	assert.Equal(t, []string{"db_2 OFFLINE-SLAVE", "db_2 returns", "db_2 reset from SLAVE"}, r.callsOf("db_2"))
}

func TestRejoinsBesideAStuckHandlerAndRecovers(t *testing.T) {
	core, logs := observer.New(zap.ErrorLevel)
	r := newRig(t, helix.WithLogger(zap.New(core)))
	p := r.start(impatient, participant.WithWorkers(1))
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	lease := r.lease(p, "db_0")
	r.walk("db_1", "OFFLINE", "SLAVE")
	release := r.jam("db_1", "SLAVE", "MASTER")
	const name = "transition SLAVE-MASTER of db_1 in db"

	for joins := 2; joins <= 3; joins++ {
		r.expire()
		r.awaitJoins(p, joins)
		assert.False(t, lease.Valid())
		assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
		assert.ErrorContains(t, p.Status().Err, name)
		assert.Equal(t, "ERROR", r.stored("db_1"))
		r.awaitStored("db_0", "OFFLINE")
		r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
		r.lease(p, "db_0")
		r.walk("db_1", "ERROR", "DROPPED")
		assert.Equal(t, "ERROR", r.stored("db_1"))
	}
	assert.Equal(t, 1, logs.FilterField(zap.String("callback", name)).Len())

	release()
	r.awaitStored("db_1", "OFFLINE")
	r.awaitUnstuck(p)
	_, leased := p.Lease("db", "db_1")
	assert.False(t, leased, "the late success counts for nothing")
	assert.Equal(t, []string{"db_1 SLAVE-MASTER", "db_1 returns", "db_1 reset from ERROR"}, r.callsOf("db_1")[1:])
	r.walk("db_1", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_1"))
}

func TestHandlerThatIsStuckWhileTheSessionLives(t *testing.T) {
	for _, ignored := range []string{"timeout", "cancellation"} {
		t.Run(ignored, func(t *testing.T) {
			r := newRig(t)
			p := r.start(impatient, participant.WithWorkers(1))
			r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
			var release func()
			if ignored == "timeout" {
				release = r.jam("db_0", "MASTER", "SLAVE", "TIMEOUT", "100")
			} else {
				release = r.jam("db_0", "MASTER", "SLAVE")
				r.send(r.transition("db_0", "MASTER", "SLAVE", "MSG_TYPE", message.TypeCancellation))
			}
			r.walk("db_1", "OFFLINE", "SLAVE") // It is queued for the only worker.
			r.awaitStored("db_0", "ERROR")
			assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
			assert.Contains(t, r.record(r.statePath("db")).Maps["db_0"]["INFO"], "stuck in transition MASTER-SLAVE")
			r.walk("db_0", "ERROR", "OFFLINE")

			release()
			r.awaitUnstuck(p)
			r.settle()
			assert.Equal(t, "ERROR", r.stored("db_0"))
			_, leased := p.Lease("db", "db_0")
			assert.False(t, leased)
			r.walk("db_0", "ERROR", "OFFLINE")
			assert.Equal(t, []string{"db_0 returns", "db_0 ERROR-OFFLINE"}, r.callsOf("db_0")[3:])
		})
	}
}

func TestCloseNamesAStuckHandlerAndCallsNothingLater(t *testing.T) {
	r := newRig(t)
	p := r.start(impatient)
	r.walk("db_0", "OFFLINE", "SLAVE")
	release := r.jam("db_1", "OFFLINE", "SLAVE")
	err := p.Close()
	assert.ErrorIs(t, err, helix.ErrStuck)
	assert.ErrorContains(t, err, "transition OFFLINE-SLAVE of db_1 in db")
	assert.False(t, r.exists(livePath))
	r.awaitCall("db_0 reset from SLAVE")

	release()
	r.await("the handler's end", func() bool { return !errors.Is(p.Status().Err, helix.ErrStuck) })
	assert.Equal(t, []string{"db_1 OFFLINE-SLAVE", "db_1 returns"}, r.callsOf("db_1"))
}

func TestLeaveDoesNotOutwaitItsContext(t *testing.T) {
	r := newRig(t)
	p := r.start(participant.WithStopTimeout(time.Hour))
	release := r.jam("db_0", "OFFLINE", "SLAVE")
	block, releaseDrain := r.gate()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := p.Leave(ctx, func(context.Context) error {
		cancel()
		block()
		return nil
	})
	assert.ErrorIs(t, err, helix.ErrStuck)
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "stuck in drain")
	assert.ErrorContains(t, err, "transition OFFLINE-SLAVE of db_0 in db")

	releaseDrain()
	r.awaitUnstuck(p)
	release()
	require.NoError(t, p.Close())
	assert.Contains(t, r.log(), "db_0 reset from SLAVE", "the closing went on")
}

func TestStuckResetHoldsUpOnlyItsReplica(t *testing.T) {
	r := newRig(t)
	block, release := r.gate()
	p := r.start(impatient, participant.WithWorkers(1), participant.WithReset(func(replica participant.Replica) {
		if replica.Partition == "db_0" {
			block()
		}
	}))
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.walk("db_1", "OFFLINE", "SLAVE")
	r.expire()
	r.awaitJoins(p, 2)
	assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
	assert.ErrorContains(t, p.Status().Err, "reset of db_0 in db")
	assert.Equal(t, "ERROR", r.stored("db_0"))
	r.awaitStored("db_1", "OFFLINE")

	release()
	r.awaitStored("db_0", "OFFLINE")
	r.awaitUnstuck(p)
}

func TestStuckMessageHandlerIsAnsweredForAndNotCalledAgain(t *testing.T) {
	r := newRig(t)
	block, release := r.gate()
	handler := func(_ context.Context, m participant.Message) (map[string]string, error) {
		r.note("%s", m.Subtype)
		if m.Subtype == "HANG" {
			block()
		}
		return map[string]string{"late": "true"}, nil
	}
	p := r.start(impatient, participant.WithWorkers(1),
		participant.WithMessageHandler(participant.UserMessage, handler))
	r.run(r.message(participant.UserMessage, "MSG_SUBTYPE", "HANG", "RETRY_COUNT", "2", "TIMEOUT", "100"))
	r.run(r.message(participant.UserMessage, "MSG_SUBTYPE", "NEXT"))
	assert.Equal(t, []string{"HANG", "NEXT"}, r.log())
	assert.ErrorIs(t, p.Status().Err, helix.ErrStuck)
	assert.ErrorContains(t, p.Status().Err, "HANG")
	release()
	r.awaitUnstuck(p)
}
