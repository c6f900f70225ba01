package planner

import (
	"slices"
	"time"
)

// memory is what a partition's plan hands to the next. Losing it, as a new leader does,
// costs some repeated work and no safety. Most partitions have none.
type memory []memo

// A memo is what is remembered of one replica.
type memo struct {
	instance  string
	attempt   attempt
	warmUp    awaitedWarmUp
	cancelled string // The id of a transition that has been cancelled.
}

// of returns an instance's memo, adding it if need be.
func (m *memory) of(instance string) *memo {
	for i := range *m {
		if (*m)[i].instance == instance {
			return &(*m)[i]
		}
	}
	*m = append(*m, memo{instance: instance})
	return &(*m)[len(*m)-1]
}

// memoryOf returns a partition's memory, with the messages that were sent after the plan.
func (r *Result) memoryOf(partition string) memory {
	if m, sent := r.sent[partition]; sent {
		return m
	}
	if part, planned := r.partitions.Get(partition); planned {
		return part.memory
	}
	return nil
}

// remembered returns what the previous result hands on of a replica.
func (p *planning) remembered(part *partition, r *replica) memo {
	for _, m := range p.previous.memoryOf(part.name) {
		if m.instance == r.Name {
			return m
		}
	}
	return memo{}
}

// Sent notes that one of the wanted messages was sent, or may have been. The
// resource must be planned again, from states that include it, before more are.
func (r *Result) Sent(s Send, now time.Time) {
	m := slices.Clone(r.memoryOf(s.Partition)) // Other results share the partition's own.
	memo := m.of(s.Instance)
	if s.Kind == Cancellation {
		memo.cancelled = s.cancels
	} else {
		memo.attempt = attempt{session: s.session, hop: s.Hop, kind: s.Kind, count: memo.attempt.count + 1, last: now}
	}
	if r.sent == nil {
		r.sent = map[string]memory{}
	}
	r.sent[s.Partition] = m
}
