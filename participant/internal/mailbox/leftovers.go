package mailbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/warmup"
)

const (
	// grace is how long a message that nothing here handles stays in the queue. A process
	// that is about to be replaced thus leaves the newest ones to its successor.
	grace = 2 * time.Second
	// maxInGrace is how many may wait so. The rest get no grace, since a Java controller
	// stops working once some queue is too long to list.
	maxInGrace = 1000
	// orderGrace is the grace of a controller's order. The controller sends it again if it
	// still wants it, so deleting it only clears away those that it no longer does. The new
	// one is young again, so the grace must be many times the minute after which a status
	// report calls a message stuck, or a missing handler would hardly ever show there.
	orderGrace = 10 * time.Minute
)

// Leftovers are the messages in the queue that nothing will act on, until their grace is
// over. The zero value is empty. It is for one goroutine.
type Leftovers struct {
	messages map[string]leftover  // By name in the queue.
	orders   map[string]time.Time // The same. They get no reply, so only when each is due is kept.
	// next is no later than any of them is due, so that Take seldom has to look at them.
	next time.Time
}

type leftover struct {
	message *Message
	due     time.Time
}

// Add starts a message's grace. It reports false if there is no room, and the message is
// then due at once.
func (l *Leftovers) Add(m *Message, now time.Time) bool {
	// A map never gives back the memory of a burst, so an empty one is made anew.
	if len(l.messages) == 0 && len(l.orders) == 0 {
		l.messages = map[string]leftover{}
		l.orders = map[string]time.Time{}
	}
	switch {
	case m.IsOrder():
		l.orders[m.Node] = now.Add(orderGrace)
		l.expect(now.Add(orderGrace))
	case len(l.messages) < maxInGrace:
		l.messages[m.Node] = leftover{message: m, due: now.Add(grace)}
		l.expect(now.Add(grace))
	default:
		return false
	}
	return true
}

func (l *Leftovers) expect(due time.Time) {
	if l.next.IsZero() || due.Before(l.next) {
		l.next = due
	}
}

// Remove is for a name that has come back as another message.
func (l *Leftovers) Remove(name string) {
	delete(l.messages, name)
	delete(l.orders, name)
}

// Orders returns the names of the controller's orders.
func (l *Leftovers) Orders() []string { return slices.Collect(maps.Keys(l.orders)) }

// Take removes those whose grace is over: the messages to refuse, and the names of the
// orders to delete. Next is when to call it again, or zero if nothing is left.
func (l *Leftovers) Take(now time.Time) (messages []*Message, orders []string, next time.Time) {
	if now.Before(l.next) {
		return nil, nil, l.next
	}
	l.next = time.Time{}
	isDue := func(due time.Time) bool {
		if !due.After(now) {
			return true
		}
		l.expect(due)
		return false
	}
	for name, left := range l.messages {
		if isDue(left.due) {
			messages = append(messages, left.message)
			delete(l.messages, name)
		}
	}
	for name, due := range l.orders {
		if isDue(due) {
			orders = append(orders, name)
			delete(l.orders, name)
		}
	}
	return messages, orders, l.next
}

// IsOrder reports whether a message is one that a controller repeats until it is carried out.
func (m *Message) IsOrder() bool { return m.Type == message.TypeTransition || m.Type == warmup.Name }

// WhyLeft says why [Triage] has left a message.
func (m *Message) WhyLeft() error {
	switch {
	case m.Unreadable:
		return errors.New("a message is unreadable")
	case !message.IsNew(m.Stored):
		return fmt.Errorf("a message of type %q is marked %s", m.Type, m.Stored.Simple[message.FieldState])
	case m.modelMissing:
		return fmt.Errorf("resource %q needs state model %q, which is missing or unreadable", m.Resource, m.Model)
	case m.Type == message.TypeTransition:
		return fmt.Errorf("resource %q needs a handler for state model %q, factory %q",
			m.Resource, m.Model, m.FactoryName())
	default:
		return fmt.Errorf("no handler for messages of type %q, subtype %q", m.Type, m.Subtype)
	}
}
