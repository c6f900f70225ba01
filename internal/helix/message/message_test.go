package message_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/recorded"
)

func TestBuildsWhatJavaWrote(t *testing.T) {
	var checked int
	trees := []string{"message-transition", "message-batch", "message-cancellation", "message-user-defined"}
	for _, tree := range trees {
		for _, node := range recorded.Nodes(tree) {
			if !strings.Contains(node.Path, "/MESSAGES/") {
				continue
			}
			java, err := helix.ParseRecord(node.Data)
			require.NoError(t, err)
			m := message.Parse(java)
			ours := m.Record()
			assert.Equal(t, m, message.Parse(ours), node.Path)
			assert.Equal(t, java.Lists, ours.Lists, node.Path)
			assert.True(t, message.IsNew(ours))
			delete(ours.Simple, message.FieldState)
			assert.Subset(t, java.Simple, ours.Simple, node.Path)
			checked++
		}
	}
	assert.GreaterOrEqual(t, checked, 5)
}

func TestCancellationIsANewMessage(t *testing.T) {
	sent := message.Transition(message.Message{Target: "a", Partition: "db_0", From: "OFFLINE", To: "SLAVE"})
	pending := message.Parse(sent)
	c := message.Parse(message.Cancellation(pending, "controller", "1"))
	assert.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, c.ID)
	assert.NotEqual(t, pending.ID, c.ID)
	want := []string{message.TypeCancellation, "a", "db_0", "OFFLINE", "SLAVE"}
	assert.Equal(t, want, []string{c.Type, c.Target, c.Partition, c.From, c.To})
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1500":                1500 * time.Millisecond,
		"-1":                  0,
		"soon":                0,
		"9223372036854775807": 0,
	} {
		assert.Equal(t, want, message.Duration(&helix.Record{Simple: map[string]string{"T": text}}, "T"), text)
	}
}
