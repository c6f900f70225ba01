package participant_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/participant"
)

func TestReplicaLife(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.walk("db_1", "offline", "slave")

	state := r.record(r.statePath("db"))
	assert.Equal(t, map[string]string{
		"SESSION_ID": r.session(), "STATE_MODEL_DEF": "MasterSlave", "STATE_MODEL_FACTORY_NAME": "DEFAULT",
		"BUCKET_SIZE": "0", "BATCH_MESSAGE_MODE": "false",
	}, state.Simple)
	assert.Subset(t, state.Maps["db_0"], map[string]string{
		"CURRENT_STATE": "MASTER", "PREVIOUS_STATE": "SLAVE", "TRIGGERED_BY": "controller", "INFO": "",
	})
	assert.Regexp(t, `^\d{13}$`, state.Maps["db_0"]["END_TIME"])
	assert.Equal(t, []participant.Replica{
		{Resource: "db", Partition: "db_0", Model: "MasterSlave", State: "MASTER"},
		{Resource: "db", Partition: "db_1", Model: "MasterSlave", State: "SLAVE"},
	}, slices.Collect(p.Replicas()))

	r.walk("db_0", "MASTER", "SLAVE", "OFFLINE", "DROPPED")
	assert.NotContains(t, r.record(r.statePath("db")).Maps, "db_0")
	assert.Empty(t, p.State("db", "db_0"))
	r.walk("db_1", "SLAVE", "OFFLINE", "DROPPED")
	assert.False(t, r.exists(r.statePath("db")), "the record goes with its last partition")
	r.walk("db_1", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_1"))
}

func TestFailureSpoilsOnlyItsPartition(t *testing.T) {
	r := newRig(t)
	var outcomes sync.Map
	note := func(t participant.Transition, o participant.Outcome, _ time.Duration) { outcomes.Store(t.Partition, o) }
	r.start(participant.WithHooks(participant.Hooks{Transition: note}))
	r.on("db_0", func(context.Context, participant.Transition) error { return errDisk })
	r.on("db_1", func(context.Context, participant.Transition) error { panic("\xff" + strings.Repeat("é", 1<<20)) })
	r.hold("db_2")
	r.together(
		r.transition("db_0", "OFFLINE", "SLAVE"), r.transition("db_1", "OFFLINE", "SLAVE"),
		r.transition("db_2", "OFFLINE", "SLAVE", "TIMEOUT", "10"), r.transition("db_3", "OFFLINE", "NOWHERE"),
		r.transition("db_4", "OFFLINE", "SLAVE"))
	r.awaitDrained()
	for partition, want := range map[string]participant.Outcome{
		"db_0": participant.Failed,
		"db_1": participant.Failed,
		"db_2": participant.TimedOut,
		"db_3": participant.Failed,
	} {
		got, _ := outcomes.Load(partition)
		assert.Equal(t, want, got, partition)
		assert.Equal(t, "ERROR", r.stored(partition), partition)
	}
	assert.Equal(t, "disk full", r.record(r.statePath("db")).Maps["db_0"]["INFO"])
	assert.Equal(t, "SLAVE", r.stored("db_4"))

	r.on("db_0", nil)
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.Equal(t, "ERROR", r.stored("db_0"), "ERROR stays until a reset")
	r.walk("db_0", "ERROR", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_0"))
	r.walk("db_3", "ERROR", "DROPPED")
	assert.Empty(t, r.stored("db_3"))
	r.walk("db_4", "*", "ERROR")
	assert.Equal(t, "ERROR", r.stored("db_4"))
}

func TestIntake(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.hold("db_9")
	running := r.send(r.transition("db_9", "OFFLINE", "SLAVE"))
	r.awaitCall("db_9 OFFLINE-SLAVE")

	r.run(r.transition("db_9", "OFFLINE", "SLAVE"))
	r.run(r.transition("db_0", "SLAVE", "MASTER"))
	r.run(r.transition("db_0", "*", "OFFLINE"))
	r.run(r.transition("db_0", "OFFLINE", "SLAVE", "CREATE_TIMESTAMP", "5", "EXPIRY_PERIOD", "5"))
	r.run(r.transition("db_0", "OFFLINE", "SLAVE", "TGT_SESSION_ID", "abc", "CREATE_TIMESTAMP", "5"))
	assert.Empty(t, r.Children("/demo/CONTROLLER/MESSAGES"))
	sinceJoining := message.Millis(time.Now().Add(time.Second))
	r.run(r.transition("db_0", "OFFLINE", "SLAVE", "TGT_SESSION_ID", "abc", "CREATE_TIMESTAMP", sinceJoining))
	r.await("a session sync", func() bool {
		return r.record("/demo/CONTROLLER/MESSAGES/SESSION-SYNC").Simple["MSG_TYPE"] == "PARTICIPANT_SESSION_CHANGE"
	})

	left := []string{
		running,
		r.send(r.transition("db_0", "OFFLINE", "SLAVE", "MSG_STATE", "read")),
		r.send(r.transition("db_0", "OFFLINE", "STANDBY", "STATE_MODEL_DEF", "LeaderStandby")),
	}
	r.awaitStatus(p, func(s participant.Status) bool {
		return s.Err != nil && strings.Contains(s.Err.Error(), `handler for state model "LeaderStandby"`)
	})
	r.Delete("/demo/STATEMODELDEFS/OnlineOffline")
	left = append(left, r.send(r.transition("db_0", "OFFLINE", "ONLINE", "STATE_MODEL_DEF", "OnlineOffline")))
	for _, m := range []*helix.Record{
		r.transition("db_0", "OFFLINE", "ONLINE", "STATE_MODEL_DEF", ""),
		r.transition("../db_0", "OFFLINE", "SLAVE"),
	} {
		path := r.send(m)
		r.await("the mark", func() bool { return r.record(path).Simple["MSG_STATE"] == "unprocessable" })
	}
	r.run(r.transition("db_1", "OFFLINE", "SLAVE", "TGT_SESSION_ID", "*"))

	for _, path := range left {
		assert.True(t, r.exists(path), path)
	}
	assert.Equal(t, []string{"db_9 OFFLINE-SLAVE", "db_1 OFFLINE-SLAVE"}, r.log())
	assert.False(t, r.exists(r.statePath("db")), "none of these writes a state")
	assert.Empty(t, slices.Collect(p.Replicas()))
}

func TestForbiddenModelStopsNoOther(t *testing.T) {
	r := newRig(t)
	r.start()
	r.Intercept(func(req helixtest.Request) error {
		if req.Path == "/demo/STATEMODELDEFS/OnlineOffline" {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.send(r.transition("cache_0", "OFFLINE", "ONLINE", "STATE_MODEL_DEF", "OnlineOffline"))
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.Equal(t, []string{"db_0 OFFLINE-SLAVE"}, r.log())
}

func TestOldestMessageWins(t *testing.T) {
	r := newRig(t)
	r.start()
	r.together(
		r.transition("db_0", "OFFLINE", "DROPPED", "CREATE_TIMESTAMP", "2"),
		r.transition("db_0", "OFFLINE", "SLAVE", "CREATE_TIMESTAMP", "1"))
	r.awaitDrained()
	assert.Equal(t, []string{"db_0 OFFLINE-SLAVE"}, r.log())
}

func TestCancellation(t *testing.T) {
	r := newRig(t)
	r.start(participant.WithWorkers(1))
	cancel := func(m *helix.Record, fields ...string) {
		r.run(with(message.Cancellation(message.Parse(m), "controller", "1"), fields...))
	}
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.hold("db_0")
	running, queued := r.transition("db_0", "SLAVE", "OFFLINE"), r.transition("db_1", "OFFLINE", "SLAVE")
	r.send(running)
	r.awaitCall("db_0 SLAVE-OFFLINE")
	r.send(queued)

	cancel(queued)
	cancel(running, "TO_STATE", "MASTER")
	assert.Equal(t, []string{running.ID}, r.Children(queue))
	cancel(running)
	r.awaitDrained()
	assert.Equal(t, "SLAVE", r.stored("db_0"))

	r.on("db_2", func(ctx context.Context, _ participant.Transition) error {
		<-ctx.Done()
		assert.ErrorIs(t, context.Cause(ctx), participant.ErrCancelled)
		return nil
	})
	stubborn := r.transition("db_2", "OFFLINE", "SLAVE")
	r.send(stubborn)
	r.awaitCall("db_2 OFFLINE-SLAVE")
	cancel(stubborn)
	r.awaitDrained()
	assert.Equal(t, "SLAVE", r.stored("db_2"), "a handler may finish all the same")
	assert.NotContains(t, r.log(), "db_1 OFFLINE-SLAVE")
}

func TestBatchInBuckets(t *testing.T) {
	r := newRig(t)
	p := r.start()
	batch := func(from, to string, partitions ...string) *helix.Record {
		m := r.transition(partitions[0], from, to, "BATCH_MESSAGE_MODE", "true", "BUCKET_SIZE", "2")
		m.Lists["PARTITION_NAME"] = partitions
		return m
	}
	release := r.hold("db_2")
	path := r.send(batch("OFFLINE", "SLAVE", "db_0", "db_1", "db_2"))
	r.await("the first bucket", func() bool { return len(r.record(r.statePath("db/db_p0-p1")).Maps) == 2 })
	assert.True(t, r.exists(path), "a batch stays until all of it is done")
	release()
	r.awaitGone(path)
	assert.Empty(t, r.record(r.statePath("db")).Maps)
	assert.Equal(t, "SLAVE", r.record(r.statePath("db/db_p2-p3")).Maps["db_2"]["CURRENT_STATE"])

	require.NoError(t, p.Close())
	r.start()
	assert.Equal(t, "OFFLINE", r.record(r.statePath("db/db_p2-p3")).Maps["db_2"]["CURRENT_STATE"])
	r.run(batch("OFFLINE", "DROPPED", "db_1", "db_2"))
	assert.Equal(t, []string{"db_p0-p1"}, r.Children(r.statePath("db")))
	r.run(batch("OFFLINE", "DROPPED", "db_0"))
	assert.False(t, r.exists(r.statePath("db")))
}

func TestRelay(t *testing.T) {
	r := newRig(t)
	r.start()
	heirsSession := r.startAs("heir").Status().ZooKeeper.Session
	demotion := func(partition string) *helix.Record {
		m := r.transition(partition, "MASTER", "SLAVE")
		m.Lists["RELAY_PARTICIPANTS"] = []string{"dropped", "heir"}
		m.Maps["heir"] = r.transition(partition, "OFFLINE", "SLAVE",
			"TGT_NAME", "heir", "TGT_SESSION_ID", heirsSession, "CREATE_TIMESTAMP", "1", "EXPIRY_PERIOD", "60000",
			"MSG_SUBTYPE", "RELAYED_MESSAGE", "RELAY_MSG_ID", "relayed-"+partition, "RELAY_FROM", id).Simple
		m.Maps["dropped"] = m.Maps["heir"]
		return m
	}
	posted := r.count(helixtest.OpCreate, "/demo/INSTANCES/heir/MESSAGES/")
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.on("db_0", func(context.Context, participant.Transition) error { return errDisk })
	r.run(demotion("db_0"))
	assert.Zero(t, posted.Load(), "a failed demotion promotes nobody")

	r.walk("db_1", "OFFLINE", "SLAVE", "MASTER")
	r.run(demotion("db_1"))
	r.await("the heir", func() bool {
		state := r.record("/demo/INSTANCES/heir/CURRENTSTATES/" + heirsSession + "/db")
		return state.Maps["db_1"]["TRIGGERED_BY"] == id
	})
}

func TestRecordedMessages(t *testing.T) {
	batch := []string{"cache_0 OFFLINE-ONLINE", "cache_1 OFFLINE-ONLINE", "cache_2 OFFLINE-ONLINE"}
	for tree, c := range map[string]struct {
		before string // The state of cache_0.
		calls  []string
		after  string
	}{
		"message-transition":   {"", []string{"cache_0 OFFLINE-ONLINE"}, "ONLINE"},
		"message-batch":        {"", batch, "ONLINE"},
		"message-cancellation": {"", nil, ""},
		"message-dropped":      {"", []string{"cache_0 OFFLINE-DROPPED"}, ""},
		"message-error-reset":  {"ERROR", []string{"cache_0 OFFLINE-ERROR", "cache_0 ERROR-OFFLINE"}, "OFFLINE"},
	} {
		t.Run(tree, func(t *testing.T) {
			r := newRig(t)
			r.start()
			if c.before != "" {
				r.run(r.transition("cache_0", "*", c.before, "STATE_MODEL_DEF", "OnlineOffline"))
			}
			r.together(r.recordedMessages(tree, id)...)
			r.awaitDrained()
			assert.ElementsMatch(t, c.calls, r.log())
			assert.Equal(t, c.after, r.stored("cache_0"))
		})
	}
}

// recordedMessages returns a queue that Java wrote, as new messages for the live session.
func (r *rig) recordedMessages(tree, instance string) (messages []*helix.Record) {
	for _, node := range recorded.Nodes(tree) {
		if strings.HasPrefix(node.Path, "/demo/INSTANCES/"+instance+"/MESSAGES/") {
			m, err := helix.ParseRecord(node.Data)
			require.NoError(r, err)
			messages = append(messages, with(m, "MSG_STATE", "new", "TGT_SESSION_ID", r.session()))
		}
	}
	require.NotEmpty(r, messages)
	return messages
}

func TestLoadsDoNotStarveAPromotion(t *testing.T) {
	for name, workers := range map[string]participant.Option{
		"shared workers": participant.WithWorkers(4), "the resource's own": participant.WithResourceWorkers("db", 4),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start(workers)
			r.walk("db_0", "OFFLINE", "SLAVE")
			for i := range 20 {
				partition := fmt.Sprint("db_", i+1)
				r.hold(partition)
				r.send(r.transition(partition, "OFFLINE", "SLAVE"))
			}
			r.await("three loads", func() bool { return len(r.log()) >= 4 })
			r.walk("db_0", "SLAVE", "MASTER")
			assert.Len(t, r.log(), 5)
		})
	}
}

func TestOneKindOfTransitionHasItsOwnWorkers(t *testing.T) {
	r := newRig(t)
	r.start(participant.WithWorkers(1), participant.WithTransitionWorkers("OFFLINE", "SLAVE", 3))
	r.walk("db_0", "OFFLINE", "SLAVE")
	for i := range 5 {
		partition := fmt.Sprint("db_", i+1)
		r.hold(partition)
		r.send(r.transition(partition, "OFFLINE", "SLAVE"))
	}
	r.await("three loads", func() bool { return len(r.log()) >= 4 })
	r.walk("db_0", "SLAVE", "MASTER")
	assert.Len(t, r.log(), 5)
}

func TestHandlerThatEndsItsGoroutineSpoilsOnlyItsPartition(t *testing.T) {
	r := newRig(t)
	r.start()
	r.on("db_0", func(context.Context, participant.Transition) error {
		runtime.Goexit()
		return nil
	})
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.Equal(t, "ERROR", r.stored("db_0"))
	r.on("db_0", nil)
	r.walk("db_0", "ERROR", "OFFLINE", "SLAVE")
	assert.Equal(t, "SLAVE", r.stored("db_0"))
}
