package mailbox

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/helix/message"
)

func queued(name, messageType string) *Message {
	return &Message{Node: name, Message: message.Message{Type: messageType}}
}

func TestLeftoversFallDue(t *testing.T) {
	var l Leftovers
	start := time.UnixMilli(1000)
	user := queued("user", message.TypeUser)
	order, back := queued("order", message.TypeTransition), queued("back", message.TypeTransition)
	for _, m := range []*Message{user, order, back} {
		require.True(t, l.Add(m, start))
	}
	l.Remove("back")

	messages, orders, next := l.Take(start)
	assert.Empty(t, messages)
	assert.Empty(t, orders)
	require.Equal(t, start.Add(grace), next)

	messages, orders, next = l.Take(next)
	assert.Equal(t, []*Message{user}, messages)
	assert.Empty(t, orders)
	require.Equal(t, start.Add(orderGrace), next)

	messages, orders, next = l.Take(next)
	assert.Empty(t, messages)
	assert.Equal(t, []string{"order"}, orders)
	assert.Zero(t, next)
}

func TestOnlySoManyLeftoversGetAGrace(t *testing.T) {
	var l Leftovers
	for i := range maxInGrace {
		require.True(t, l.Add(queued(fmt.Sprint(i), message.TypeUser), time.Time{}))
	}
	assert.False(t, l.Add(queued("one more", message.TypeUser), time.Time{}))
	assert.True(t, l.Add(queued("order", message.TypeTransition), time.Time{}), "it would only be sent again")
}

func TestAnOrderStaysLongEnoughToBeReportedAsStuck(t *testing.T) {
	var l Leftovers
	start := time.UnixMilli(1000)
	l.Add(queued("order", message.TypeTransition), start)
	_, orders, _ := l.Take(start.Add(5 * diagnose.StuckAfter))
	assert.Empty(t, orders)
}
