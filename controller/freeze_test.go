package controller_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/message"
)

func (r *rig) awaitStatus(mode, progress string) {
	r.Helper()
	r.settle()
	r.await(mode+" "+progress, func() bool {
		status := r.get("STATUS/demo").Simple
		return status["MANAGEMENT_MODE"] == mode && status["MANAGEMENT_MODE_STATUS"] == progress
	})
}

// take waits for an instance's message of some type, and deletes it.
func (r *rig) take(instance, messageType string) message.Message {
	r.Helper()
	var found message.Message
	r.await(messageType+" for "+instance, func() bool {
		queue := r.queue(instance)
		i := slices.IndexFunc(queue, func(m message.Message) bool { return m.Type == messageType })
		if i >= 0 {
			found = queue[i]
		}
		return i >= 0
	})
	if messageType == message.TypeStatusChange {
		r.set("LIVEINSTANCES/"+instance, "STATUS", found.To)
	}
	r.discard(found)
	return found
}

func TestFreezeReportsItsProgress(t *testing.T) {
	r := emptyRig(t, "a")
	r.configure("STATE_TRANSITION_CANCELLATION_ENABLED", "true")
	r.masterSlave("db", "a")
	first := r.start("first")
	load := r.awaitQueue("a", 1)[0]
	require.False(t, r.has("STATUS"))

	r.set("CONTROLLER/PAUSE", "CLUSTER_FREEZE", "true", "REASON", "moving")
	r.take("a", message.TypeStatusChange)
	r.awaitStatus("CLUSTER_FREEZE", "IN_PROGRESS")
	require.Equal(t, []message.Message{load}, r.queue("a"))

	r.set("CONTROLLER/PAUSE", "CANCEL_PENDING_ST", "true")
	cancellation := r.take("a", message.TypeCancellation)
	require.Equal(t, []string{"db", "db_0", "OFFLINE", "SLAVE"},
		[]string{cancellation.Resource, cancellation.Partition, cancellation.From, cancellation.To})
	r.awaitStatus("CLUSTER_FREEZE", "IN_PROGRESS")
	require.Equal(t, []message.Message{load}, r.queue("a"), "it is cancelled once")
	r.discard(load)
	r.awaitStatus("CLUSTER_FREEZE", "COMPLETED")

	require.NoError(t, first.Close())
	r.start("second")
	r.settle()
	r.zk.Delete("/demo/CONTROLLER/PAUSE")
	r.awaitStatus("NORMAL", "IN_PROGRESS")
	r.take("a", message.TypeStatusChange)
	r.awaitStatus("NORMAL", "COMPLETED")
	r.converge("db", one("db_0", "a", "MASTER"))
	r.set("CONTROLLER/PAUSE", "REASON", "looking")
	r.awaitStatus("CONTROLLER_PAUSE", "COMPLETED")

	entries := r.get("CONTROLLER/HISTORY").Lists["MANAGEMENT_MODE_HISTORY"]
	require.Len(t, entries, 3)
	require.Regexp(t,
		`^{STATUS=COMPLETED, CONTROLLER=first, MODE=CLUSTER_FREEZE, TIME=\S+Z, REASON=moving}$`, entries[0])
}

func TestAFreezeThatIsDeletedUnheededIsRepeatedEverMoreSlowly(t *testing.T) {
	r := emptyRig(t, "a")
	r.start("c")
	r.set("CONTROLLER/PAUSE", "CLUSTER_FREEZE", "true")
	var sent []time.Time
	for range 9 { // The eighth pause is 170 ms at the least, whatever its jitter.
		m := r.awaitQueue("a", 1)[0]
		sent = append(sent, m.Created)
		r.discard(m)
	}
	require.Greater(t, sent[8].Sub(sent[7]), 100*time.Millisecond)
}
