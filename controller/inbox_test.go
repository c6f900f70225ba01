package controller_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/message"
)

// ask has an instance send the controller a message, and returns the result in the reply.
func (r *rig) ask(source, messageType string, fields ...string) map[string]string {
	r.Helper()
	id := message.NewID()
	fields = append(fields, "MSG_TYPE", messageType, "SRC_NAME", source, "CORRELATION_ID", id)
	r.set("CONTROLLER/MESSAGES/"+id, fields...)
	var result map[string]string
	r.await("a reply", func() bool {
		for _, m := range r.queue(source) {
			if m.Type == message.TypeReply && m.Correlation == id {
				result = r.get("INSTANCES/" + source + "/MESSAGES/" + m.ID).Maps[message.FieldResult]
				r.discard(m)
			}
		}
		return result != nil
	})
	require.False(r, r.has("CONTROLLER/MESSAGES/"+id))
	return result
}

func TestParticipantAsksToBeDisabled(t *testing.T) {
	r, c := pair(t)
	for range 2 { // The second time, an operator's entry in the list of operations says ENABLE.
		result := r.ask("a", message.TypeErrorReport, "ActionOnError", "DISABLE_INSTANCE")
		require.Equal(t, "true", result["SUCCESS"])
		r.converge("db", one("db_0", "a", "OFFLINE", "b", "MASTER"))
		require.NoError(t, r.operator().EnableInstance(t.Context(), "a"))
		r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	}

	const requests = 50
	for i := range requests {
		r.set(fmt.Sprint("CONTROLLER/MESSAGES/", i), "MSG_TYPE", message.TypeErrorReport, "SRC_NAME", "b",
			"ActionOnError", "DISABLE_PARTITION", "RESOURCE_NAME", "db", "PARTITION_NAME", fmt.Sprint("db_", i))
	}
	r.converge("db", one("db_0", "a", "MASTER", "b", "OFFLINE"))
	r.settle()
	require.Len(t, instanceconfig.Parse(r.get("CONFIGS/PARTICIPANT/b")).DisabledPartitions()["db"], requests)
	require.Empty(t, c.Status().Problems)
}

func TestNoMessageIsDroppedInSilence(t *testing.T) {
	r, c := pair(t)
	require.Equal(t, "true", r.ask("a", message.TypeController)["SUCCESS"])
	require.Empty(t, c.Status().Problems)

	reported := func(text string) {
		r.settle()
		require.ErrorContains(t, r.awaitProblem(c, "", ""), text)
	}
	for text, request := range map[string][]string{
		"SCHEDULER_MSG":    {"SCHEDULER_MSG"},
		"USER_DEFINE_MSG":  {message.TypeUser},
		"DISABLE_RESOURCE": {message.TypeErrorReport, "ActionOnError", "DISABLE_RESOURCE"},
		"is empty":         {message.TypeErrorReport, "ActionOnError", "DISABLE_PARTITION"},
		"has expired":      {message.TypeController, "CREATE_TIMESTAMP", "1", "EXPIRY_PERIOD", "1"},
	} {
		result := r.ask("a", request[0], request[1:]...)
		require.Equal(t, "false", result["SUCCESS"], text)
		require.Contains(t, result["ERRORINFO"], text)
		reported(text)
	}

	r.zk.Put("/demo/CONTROLLER/MESSAGES/garbled", []byte("{"))
	reported("garbled")
	r.set("CONTROLLER/MESSAGES/stranger", "MSG_TYPE", message.TypeErrorReport, "SRC_NAME", "nobody",
		"ActionOnError", "DISABLE_INSTANCE", "CORRELATION_ID", "1")
	reported("nobody")
	require.Empty(t, r.zk.Children("/demo/CONTROLLER/MESSAGES"))
}

func TestARequestToBeDisabledMakesNoWorkingTwins(t *testing.T) {
	r, _ := pair(t)
	operator, ctx := r.operator(), t.Context()
	require.NoError(t, operator.UpdateInstance(ctx, "a", instanceconfig.Domain("host=a")))
	require.NoError(t, operator.UpdateInstance(ctx, "b", instanceconfig.Domain("host=b")))
	require.NoError(t, operator.SetClusterField(ctx, "TOPOLOGY", "/zone/host"))
	require.NoError(t, operator.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "true"))
	place := instanceconfig.Domain("zone=a,host=h1")
	require.NoError(t, operator.AddInstance(ctx, "old", place))
	require.NoError(t, operator.SetOperation(ctx, "old", instanceconfig.Evacuate, ""))
	require.NoError(t, operator.AddInstance(ctx, "new", place))

	result := r.ask("old", message.TypeErrorReport, "ActionOnError", "DISABLE_INSTANCE")
	require.Contains(t, result["ERRORINFO"], "new has the same place")
	require.Equal(t, instanceconfig.Evacuate, instanceconfig.Parse(r.get("CONFIGS/PARTICIPANT/old")).Operation())

	require.NoError(t, operator.DropInstance(ctx, "new"))
	result = r.ask("old", message.TypeErrorReport, "ActionOnError", "DISABLE_INSTANCE")
	require.Equal(t, "true", result["SUCCESS"])
}

func TestRepliesDoNotPileUpForASenderThatIsAway(t *testing.T) {
	r, _ := pair(t)
	require.NoError(t, r.operator().AddInstance(t.Context(), "away"))
	const requests = 150
	for _, source := range []string{"away", "a"} {
		for i := range requests {
			r.set(fmt.Sprint("CONTROLLER/MESSAGES/", source, i),
				"MSG_TYPE", message.TypeController, "SRC_NAME", source, "CORRELATION_ID", fmt.Sprint(i))
		}
	}
	r.await("an empty queue", func() bool { return len(r.zk.Children("/demo/CONTROLLER/MESSAGES")) == 0 })
	require.Len(t, r.zk.Children("/demo/INSTANCES/away/MESSAGES"), 100)
	require.Len(t, r.zk.Children("/demo/INSTANCES/a/MESSAGES"), requests)
}
