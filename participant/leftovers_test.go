package participant_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/participant"
)

func TestAMessageWithNoHandlerIsRefused(t *testing.T) {
	r := newRig(t)
	var hooked atomic.Int64
	p := r.start(participant.WithHooks(participant.Hooks{Refused: func(n int) { hooked.Add(int64(n)) }}))
	asker := r.startAs("asker")

	replies, err := asker.Ask(t.Context(), participant.Criteria{}, participant.Message{Subtype: "REFRESH_SEGMENT"})
	require.NoError(t, err)
	require.Len(t, replies, 1)
	assert.ErrorContains(t, replies[0].Err,
		`no handler for messages of type "USER_DEFINE_MSG", subtype "REFRESH_SEGMENT"`)
	r.awaitDrained()
	assert.Equal(t, 1, p.Status().Refused)
	assert.ErrorContains(t, p.Status().Err, "REFRESH_SEGMENT")
	assert.EqualValues(t, 1, hooked.Load())
}

func TestNothingElseStaysInTheQueue(t *testing.T) {
	const theirs = "/demo/INSTANCES/controller/MESSAGES"
	r := newRig(t)
	r.Put(theirs, nil)
	p := r.start(echoing)

	r.Put(queue+"/corrupt", []byte("{"))
	r.send(r.message("OTHER"))
	r.send(r.message(participant.UserMessage, "MSG_STATE", "read"))
	r.send(r.message("PARTICIPANT_STATUS_CHANGE", "TO_STATE", "MOLTEN"))
	r.send(r.message("TASK_REPLY", "CORRELATION_ID", "unknown"))
	r.send(r.message("TASK_REPLY", "CORRELATION_ID", "unknown", "MSG_STATE", "unprocessable"))
	r.awaitDrained()
	assert.Equal(t, 5, p.Status().Refused, "all but the new reply")
	assert.Empty(t, r.Children(theirs), "a reply gets no reply")
}

func TestABacklogIsClearedAndItsRepliesDoNotPileUp(t *testing.T) {
	const (
		backlog = 27_000
		dead    = "/demo/INSTANCES/dead/MESSAGES"
		leader  = "/demo/CONTROLLER/MESSAGES"
	)
	r := newRig(t)
	require.NoError(t, r.start().Close())
	r.Put(dead, nil)
	senders := [][]string{
		{"SRC_NAME", "dead"}, {"SRC_NAME", "dropped"}, {"SRC_NAME", ".."}, {"SRC_INSTANCE_TYPE", "CONTROLLER"},
	}
	for i := range backlog {
		m := r.message(participant.UserMessage, "TGT_SESSION_ID", "*", "CORRELATION_ID", fmt.Sprint(i))
		r.send(with(m, senders[i%len(senders)]...))
	}

	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.awaitStatus(p, func(s participant.Status) bool { return s.Refused == backlog })
	r.awaitDrained()
	r.settle()
	assert.Len(t, r.Children(dead), 100)
	assert.Len(t, r.Children(leader), 100)
}

func TestALiveSenderGetsEveryReply(t *testing.T) {
	const theirs = "/demo/INSTANCES/java/MESSAGES"
	r := newRig(t)
	r.start(echoing)
	r.Put(theirs, nil)
	r.Put("/demo/LIVEINSTANCES/java", nil)
	for i := range 150 {
		r.send(r.message(participant.UserMessage, "SRC_NAME", "java", "CORRELATION_ID", fmt.Sprint(i)))
	}
	r.await("every reply", func() bool { return len(r.Children(theirs)) == 150 })
}

func TestARefusalHidesNoGraverError(t *testing.T) {
	r := newRig(t)
	p := r.start()
	refuse := func(subtype string, total int) {
		r.send(r.message(participant.UserMessage, "MSG_SUBTYPE", subtype))
		r.awaitStatus(p, func(s participant.Status) bool { return s.Refused == total })
	}
	refuse("FIRST", 1)
	refuse("SECOND", 2)
	assert.ErrorContains(t, p.Status().Err, "SECOND")

	r.send(r.transition("db_0", "OFFLINE", "STANDBY", "STATE_MODEL_DEF", "Unhandled"))
	refuse("THIRD", 3)
	assert.ErrorContains(t, p.Status().Err, "needs a handler")
}
