package planner

import (
	"iter"
	"slices"

	"github.com/strand/strand/internal/pmap"
)

// Queued holds the messages that are queued for a resource, by partition. It is immutable,
// and its zero value is empty.
type Queued struct{ byPartition pmap.Sorted[[]Pending] }

// With returns the messages with some partitions' own replaced. It keeps the lists.
func (q Queued) With(byPartition map[string][]Pending) Queued {
	edits := make([]pmap.Edit[[]Pending], 0, len(byPartition))
	for partition, pending := range byPartition {
		edits = append(edits, pmap.Edit[[]Pending]{Key: partition, Value: pending, Delete: len(pending) == 0})
	}
	return Queued{byPartition: q.byPartition.With(edits)}
}

// Empty reports whether there is no message.
func (q Queued) Empty() bool { return q.byPartition.Len() == 0 }

// Of returns a partition's messages, which are not the caller's to change.
func (q Queued) Of(partition string) []Pending {
	pending, _ := q.byPartition.Get(partition)
	return pending
}

// All yields the messages in the order of their partitions.
func (q Queued) All() iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for _, pending := range q.byPartition.All() {
			for _, m := range pending {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// changes yields the partitions whose messages differ.
func (q Queued) changes(since Queued) iter.Seq[string] {
	return q.byPartition.Diff(since.byPartition, slices.Equal)
}
