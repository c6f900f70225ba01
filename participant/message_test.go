package participant_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/participant"
)

func echo(ctx context.Context, m participant.Message) (map[string]string, error) {
	switch m.Subtype {
	case "FAIL":
		return nil, errDisk
	case "HANG":
		<-ctx.Done()
	case "GARBLE":
		return map[string]string{"answer": "\xff"}, nil
	}
	return map[string]string{"answer": m.Sender + ":" + m.Partition + ":" + m.Fields["question"]}, nil
}

var echoing = participant.WithMessageHandler(participant.UserMessage, echo)

func TestCriteria(t *testing.T) {
	r := newRig(t)
	p := r.startAs("a", echoing)
	r.startAs("b", echoing)
	r.startAs("c.1", echoing)
	view := helix.NewRecord("db")
	view.Maps["db_0"] = map[string]string{"a": "MASTER", "b": "SLAVE", "dead": "SLAVE"}
	view.Maps["db_1"] = map[string]string{"b": "MASTER", "c.1": "SLAVE"}
	r.put("/demo/EXTERNALVIEW/db", view)
	r.Put("/demo/EXTERNALVIEW/corrupt", []byte("{"))
	delete(view.Maps, "db_0")
	r.put("/demo/IDEALSTATES/db", view)

	for c, want := range map[participant.Criteria]string{
		{}:                                  "b c.1",
		{Self: true, AnySession: true}:      "a b c.1",
		{Instance: "C._"}:                   "c.1",
		{Instance: "."}:                     "",
		{Resource: "db"}:                    "b c.1",
		{Resource: "other"}:                 "",
		{Resource: "d%", Partition: "%"}:    "bdb_0 bdb_1 c.1db_1",
		{State: "master", Self: true}:       "a b",
		{IdealStates: true, Partition: "%"}: "bdb_1 c.1db_1",
	} {
		replies, err := p.Ask(t.Context(), c, participant.Message{Fields: map[string]string{"question": "hi"}})
		require.NoError(t, err)
		var got []string
		for _, reply := range replies {
			parts := strings.Split(reply.Result["answer"], ":")
			assert.Equal(t, []string{"a", "hi"}, []string{parts[0], parts[2]})
			got = append(got, reply.Instance+parts[1])
		}
		assert.ElementsMatch(t, strings.Fields(want), got, "%+v", c)
	}

	view.Simple["STRAND_REDUCED"] = "1:REPLICAS"
	r.put("/demo/EXTERNALVIEW/db", view)
	_, err := p.Send(t.Context(), participant.Criteria{Resource: "db"}, participant.Message{})
	assert.ErrorIs(t, err, helix.ErrTooLarge, "some holders would be passed over")

	n, err := p.Send(t.Context(), participant.Criteria{Controller: true}, participant.Message{Type: "CONTROLLER_MSG"})
	require.NoError(t, err)
	assert.Len(t, r.Children("/demo/CONTROLLER/MESSAGES"), n)
}

func TestAskFailures(t *testing.T) {
	r := newRig(t)
	p := r.build(id)
	_, err := p.Send(t.Context(), participant.Criteria{}, participant.Message{})
	assert.ErrorIs(t, err, helix.ErrNotReady)
	require.NoError(t, p.Start(t.Context()))
	r.startAs("b", echoing)

	for want, m := range map[string]participant.Message{
		"disk full": {Subtype: "FAIL"},
		"timeout":   {Subtype: "HANG", Timeout: time.Millisecond},
		"not UTF-8": {Subtype: "GARBLE"},
	} {
		replies, err := p.Ask(t.Context(), participant.Criteria{}, m)
		require.NoError(t, err)
		require.Len(t, replies, 1)
		assert.ErrorContains(t, replies[0].Err, want)
	}
	_, err = p.Send(t.Context(), participant.Criteria{}, participant.Message{Type: message.TypeTransition})
	assert.ErrorIs(t, err, helix.ErrInvalid)

	r.awaitDrained()
	gate := make(chan struct{})
	slow := func(context.Context, participant.Message) (map[string]string, error) {
		<-gate
		return nil, nil
	}
	r.startAs("slow", participant.WithMessageHandler(participant.UserMessage, slow))
	taken := r.count(helixtest.OpDelete, queue)
	ctx, cancel := context.WithCancel(t.Context())
	r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpDelete && strings.HasPrefix(req.Path, queue) {
			cancel()
		}
		return nil
	})
	replies, err := p.Ask(ctx, participant.Criteria{}, participant.Message{})
	assert.ErrorContains(t, err, "no reply from slow")
	assert.Len(t, replies, 1)
	close(gate)
	r.await("the late reply to be deleted", func() bool { return taken.Load() == 2 })
}

func TestOnlyATimeoutIsRetried(t *testing.T) {
	r := newRig(t)
	noteAndEcho := func(ctx context.Context, m participant.Message) (map[string]string, error) {
		r.note("%s", m.Subtype)
		return echo(ctx, m)
	}
	r.start(participant.WithMessageHandler(participant.UserMessage, noteAndEcho))
	r.run(r.message(participant.UserMessage, "MSG_SUBTYPE", "FAIL", "RETRY_COUNT", "2"))
	r.run(r.message(participant.UserMessage, "MSG_SUBTYPE", "HANG", "RETRY_COUNT", "2", "TIMEOUT", "5"))
	assert.Equal(t, []string{"FAIL", "HANG", "HANG", "HANG"}, r.log())
}

func TestLostReplySendsOnce(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.startAs("b", echoing)
	posts := r.count(helixtest.OpCreate, "/demo/INSTANCES/b/MESSAGES/")
	r.failNext(1, helixtest.OpCreate, "/demo/INSTANCES/b/MESSAGES/", helixtest.ErrLoseReply)
	replies, err := p.Ask(t.Context(), participant.Criteria{}, participant.Message{})
	require.NoError(t, err)
	assert.Len(t, replies, 1)
	assert.EqualValues(t, 1, posts.Load())
}

func TestRepliesToJava(t *testing.T) {
	r := newRig(t)
	r.start(echoing)
	for _, c := range []struct{ sourceType, cluster, queue string }{
		{"PARTICIPANT", "demo", "/demo/INSTANCES/java/MESSAGES"},
		{"PARTICIPANT", "west", "/west/INSTANCES/java/MESSAGES"},
		{"CONTROLLER", "demo", "/demo/CONTROLLER/MESSAGES"},
	} {
		r.Put(c.queue, nil)
		recorded := r.recordedMessages("message-user-defined", "server-2_12000")[0]
		question := with(recorded, "SRC_NAME", "java", "SRC_CLUSTER", c.cluster)
		r.run(with(question, "SRC_INSTANCE_TYPE", "SPECTATOR"))
		assert.Empty(t, r.Children(c.queue))
		r.run(with(question, "SRC_INSTANCE_TYPE", c.sourceType))
		require.Len(t, r.Children(c.queue), 1)
		reply := r.record(c.queue + "/" + r.Children(c.queue)[0])
		assert.Subset(t, reply.Simple, map[string]string{
			"MSG_TYPE":       "TASK_REPLY",
			"CORRELATION_ID": question.Simple["CORRELATION_ID"],
			"TGT_SESSION_ID": "*",
			"SRC_NAME":       id,
		})
		result := map[string]string{"SUCCESS": "true", "INTERRUPTED": "false", "answer": "java::ping"}
		assert.Equal(t, result, reply.Maps["MESSAGE_RESULT"])
	}
}

func TestCustomizedStateAndHealth(t *testing.T) {
	const path = home + "/CUSTOMIZEDSTATES/ingestion/db"
	r := newRig(t)
	p := r.start()
	setAll := func(state string, fields map[string]string) {
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() {
				assert.NoError(t, p.SetCustomizedState(t.Context(), participant.CustomizedState{
					Type: "ingestion", Resource: "db", Partition: fmt.Sprint("db_", i), State: state, Fields: fields,
				}))
			})
		}
		calls.Wait()
	}
	setAll("STARTED", map[string]string{"offset": "42"})
	r.expire()
	r.awaitJoins(p, 2)
	setAll("COMPLETED", nil)
	assert.Len(t, r.record(path).Maps, 50)
	completed := map[string]string{"CURRENT_STATE": "COMPLETED", "PREVIOUS_STATE": "STARTED", "offset": "42"}
	assert.Subset(t, r.record(path).Maps["db_7"], completed)
	setAll("", nil)
	assert.False(t, r.exists(path))
	badType := participant.CustomizedState{Type: "..", Resource: "db", Partition: "db_0", State: "X"}
	assert.ErrorIs(t, p.SetCustomizedState(t.Context(), badType), helix.ErrInvalid)

	require.NoError(t, p.ReportHealth(t.Context(), with(helix.NewRecord("disk"), "failing", "sda")))
	require.NoError(t, p.ReportHealth(t.Context(), with(helix.NewRecord("disk"), "free", "9")))
	assert.Equal(t, map[string]string{"free": "9"}, r.record(home+"/HEALTHREPORT/disk").Simple)
}

func TestWarmUp(t *testing.T) {
	const path = home + "/CUSTOMIZEDSTATES/STRAND_WARM_UP/db"
	r := newRig(t)
	results := make(chan error)
	p := r.start(append(build(t, "v1"), participant.WithWarmUp(func(ctx context.Context, w participant.WarmUp) error {
		defer r.note("%s warm-up for %s over", w.Partition, w.To)
		w.Report(40)
		select {
		case err := <-results:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}))...)
	assert.Equal(t, "1", r.record(livePath).Maps["capabilities"]["STRAND_WARM_UP"])
	entry := func(partition string) map[string]string { return r.record(path).Maps[partition] }
	request := func(partition string) *helix.Record {
		return r.message(warmup.Name, "RESOURCE_NAME", "db", "PARTITION_NAME", partition, "TO_STATE", "MASTER")
	}
	begin := func(partition string) *helix.Record {
		r.walk(partition, "OFFLINE", "SLAVE")
		m := request(partition)
		r.send(m)
		r.await("the lag", func() bool { return entry(partition)["LAG"] == "40" })
		assert.Equal(t, "WARMING", entry(partition)["CURRENT_STATE"])
		return m
	}

	m := begin("db_0")
	results <- nil
	r.awaitDrained()
	warm := map[string]string{"CURRENT_STATE": "WARM", "LAG": "40", "SESSION_ID": r.session(), "MSG_ID": m.ID}
	assert.Equal(t, warm, entry("db_0"))
	assert.Equal(t, "1", r.record(path).Simple["FORMAT_VERSION"])
	r.walk("db_0", "SLAVE", "MASTER")
	assert.False(t, r.exists(path))

	begin("db_1")
	r.walk("db_1", "SLAVE", "OFFLINE")
	r.awaitDrained()
	assert.Empty(t, entry("db_1"))
	assert.Equal(t, []string{"db_1 warm-up for MASTER over", "db_1 SLAVE-OFFLINE"}, r.log()[4:])

	begin("db_2")
	results <- errDisk
	r.run(request("db_3"))
	r.awaitDrained()
	assert.Equal(t, "FAILED", entry("db_2")["CURRENT_STATE"])
	assert.Equal(t, "FAILED", entry("db_3")["CURRENT_STATE"])
	r.expire()
	r.awaitJoins(p, 2)
	assert.False(t, r.exists(path))
}
