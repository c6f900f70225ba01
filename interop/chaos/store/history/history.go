// Package history is what the store's rig saw, and the checks of it. It starts no
// process, so the checks can be tested on histories made by hand.
package history

import "time"

// An Op is one call of the store's client.
type Op struct {
	Put bool
	Key string
	// Value is what a put wrote, which no other put does, or what a get read: "" for
	// a key that has none.
	Value string
	// Err is empty if the call was answered. A put that was not may still take effect.
	Err string
	// Call and Return are since the seed began.
	Call, Return time.Duration
}

// Acknowledged reports whether the op is a write that the store promised to keep.
func (op Op) Acknowledged() bool { return op.Put && op.Err == "" }

// A Kind says what is expected of an episode, beyond what is of all.
type Kind int

// The kinds of episode.
const (
	Fault Kind = iota
	// Wipe empties a disk, so something must be copied.
	Wipe
	// RollingRestart may fail no write, and copy nothing.
	RollingRestart
)

// An Episode is some faults, and the wait for the cluster to recover.
type Episode struct {
	Name string
	Kind Kind
	// Healed is when the last fault was over.
	From, Healed, Until time.Duration
	// Unsettled is why the cluster had not converged at Until, if it had not.
	Unsettled string
	// Copies has each time that a node said it was sent a log from its start, and
	// NewLogs each log on disk afterwards that was not there before.
	Copies, NewLogs []string
}

// A History is one seed's.
type History struct {
	Ops      []Op
	Episodes []Episode
	// Crashes describes each process that ended unasked, or failed to leave.
	Crashes []string
}

// Writes returns the puts that began during an episode.
func (h *History) Writes(e Episode) []Op {
	var puts []Op
	for _, op := range h.Ops {
		if op.Put && e.From <= op.Call && op.Call < e.Until {
			puts = append(puts, op)
		}
	}
	return puts
}

// LongestStall returns the longest that a write took during a rolling restart.
func (h *History) LongestStall() time.Duration {
	var longest time.Duration
	for _, e := range h.Episodes {
		if e.Kind != RollingRestart {
			continue
		}
		for _, put := range h.Writes(e) {
			longest = max(longest, put.Return-put.Call)
		}
	}
	return longest
}

func (h *History) byKey() map[string][]Op {
	ops := map[string][]Op{}
	for _, op := range h.Ops {
		ops[op.Key] = append(ops[op.Key], op)
	}
	return ops
}
