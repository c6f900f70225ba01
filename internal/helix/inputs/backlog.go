package inputs

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
)

// A backlog is the messages that are queued for one resource.
type backlog struct {
	messages int
	// index is as it was last asked for, and edited holds the partitions that have changed since.
	index  planner.Queued
	edited map[string][]planner.Pending
}

func (b *backlog) add(m *message.Message) {
	b.messages++
	for _, partition := range m.Partitions() {
		b.edited[partition] = append(b.editable(partition), planner.Pending{
			Replica: planner.Replica{Instance: m.Target, Partition: partition},
			Hop:     helix.Hop{From: m.From, To: m.To},
			Kind:    plannedKinds[m.Type],
			ID:      m.ID,
			Batched: len(m.Batch) > 1,
		})
	}
}

func (b *backlog) remove(m *message.Message) {
	b.messages--
	isPart := func(part planner.Pending) bool { return part.Instance == m.Target && part.ID == m.ID }
	for _, partition := range m.Partitions() {
		b.edited[partition] = slices.DeleteFunc(b.editable(partition), isPart)
	}
}

// editable returns a partition's messages in a list that no plan has seen.
func (b *backlog) editable(partition string) []planner.Pending {
	if pending, edited := b.edited[partition]; edited {
		return pending
	}
	return slices.Clone(b.index.Of(partition))
}

func (b *backlog) queued() planner.Queued {
	if len(b.edited) > 0 {
		b.index = b.index.With(b.edited)
		b.edited = map[string][]planner.Pending{}
	}
	return b.index
}
