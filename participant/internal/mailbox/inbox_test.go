package mailbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant/internal/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type noFailures struct{ *testing.T }

func (t noFailures) Fail(err error) { t.Error(err) }

func TestInboxReturnsAMessageOnceUntilItIsForgotten(t *testing.T) {
	const queue = "INSTANCES/me/MESSAGES"
	env := testenv.New(t, "empty-cluster")
	ctx := testenv.Context(t)
	cluster := (*core.Cluster)(env.Cluster)
	zk, err := cluster.Link().Connected(ctx)
	require.NoError(t, err)
	s := session.New(cluster, zk, "me", zap.NewNop(), noFailures{t})
	var listed int
	inbox := NewInbox(s, session.NewModels(s), someHandlers{}, func(length int) { listed = length })

	send := func(id string, created int64) {
		m := message.Message{ID: id, Model: "MasterSlave", Created: time.UnixMilli(created)}
		env.Write(queue, message.Transition(m))
	}
	next := func() (ids []string) {
		inbox.Watch().Changed.Fire()
		messages, err := inbox.Next(ctx)
		require.NoError(t, err)
		for _, m := range messages {
			assert.Equal(t, m.Node == "corrupt", m.Unreadable)
			assert.Equal(t, m.Unreadable, m.Definition == nil)
			ids = append(ids, m.Node)
		}
		return ids
	}

	send("c", 2)
	send("a", 2)
	send("b", 1)
	env.Put("/demo/"+queue+"/corrupt", []byte("{"))
	assert.Equal(t, []string{"corrupt", "b", "c", "a"}, next(), "by their time, and then as they were stored")
	assert.Equal(t, 4, listed)
	assert.Empty(t, next())

	inbox.Forget([]string{"a"})
	assert.Empty(t, next(), "it is the same message")
	send("a", 2)
	inbox.Forget([]string{"a"})
	assert.Equal(t, []string{"a"}, next())

	env.Delete("/demo/" + queue + "/b")
	assert.Empty(t, next())
	send("b", 3)
	assert.Equal(t, []string{"b"}, next(), "a name that another has deleted can come back")

	env.Delete("/demo/" + queue)
	inbox.Watch().Changed.Fire()
	_, err = inbox.Next(ctx)
	assert.ErrorIs(t, err, session.ErrEvicted)
}
