// Package replica holds the replicas of one instance, which outlive its sessions.
package replica

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Key names a replica within its instance.
type Key struct{ Resource, Partition string }

// A Header is the simple fields of a resource's current state. Replicas share one,
// so it is not changed once made.
type Header map[string]string

// A Replica is this instance's copy of one partition.
type Replica struct {
	Model  *rules.Model
	Header Header
	// State is never DROPPED, since a dropped replica leaves the table.
	State string
	// Token is the fencing token of the transition that led to State.
	Token int64
	// Unfilled marks a replica that has never had the partition's data.
	Unfilled bool
	// Promoted is when the replica last took a top state that only some have, or zero.
	Promoted time.Time
	// ServedUntil is the last moment at which the copy is known to have had every write, on the
	// scale of fencing tokens, or zero. It is that of the end of its last session in a loaded
	// state, or of the transition in which it ceased to take writes.
	ServedUntil int64
	// Testimony is zero unless the replica has had no transition since the cluster was restored.
	Testimony holders.Testimony
}

// Report returns what the replica's entry in a current state must hold.
func (r Replica) Report() map[string]string {
	entry := map[string]string{field.CurrentState: r.State}
	if r.Unfilled {
		entry[field.Unfilled] = rules.UnfilledFormat
	}
	if !r.Promoted.IsZero() && r.State != r.Model.Top().Name {
		entry[field.Led] = rules.LedMark(r.Promoted)
	}
	r.Testimony.AddTo(entry)
	return entry
}

// Under returns the replica under a new definition of its model. One that is idle stays so,
// whatever the initial state is now called.
func (r Replica) Under(model *rules.Model) Replica {
	if r.State == r.Model.Initial() {
		r.State = model.Initial()
	}
	r.Model = model
	return r
}

// TakesWrites reports whether the replica leads, or is loaded where a model has no leaders.
func (r Replica) TakesWrites() bool {
	if r.Model.Leaders() > 0 {
		return r.State == r.Model.Top().Name
	}
	return r.Model.Fills(r.State)
}

// A Table is the replicas that an instance holds. A replica enters it with the
// result of its first transition, or by being carried over from an earlier session.
//
// Anyone may read it. A replica has one writer at a time: the executor while a session is
// served and until the replica's handlers have ended, and between sessions whoever resets and
// joins. So a writer may get a replica and put it back without another change coming between.
//
// The zero Table is empty. Nothing else is locked or called under its lock.
type Table struct {
	mu       sync.Mutex
	replicas map[Key]Replica
}

// Get returns a replica, and whether the instance holds it.
func (t *Table) Get(key Key) (Replica, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, held := t.replicas[key]
	return r, held
}

// Put adds or replaces a replica.
func (t *Table) Put(key Key, r Replica) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.replicas == nil {
		t.replicas = map[Key]Replica{}
	}
	t.replicas[key] = r
}

// Drop removes a replica.
func (t *Table) Drop(key Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.replicas, key)
}

// An Entry is a replica with its key.
type Entry struct {
	Key
	Replica
}

// All returns the replicas as they were at one moment, in no order.
func (t *Table) All() []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make([]Entry, 0, len(t.replicas))
	for key, r := range t.replicas {
		all = append(all, Entry{Key: key, Replica: r})
	}
	return all
}

// Keys returns the keys of the replicas, in no order.
func (t *Table) Keys() []Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.replicas))
}

// The methods below pass over a key that the table lacks.

// SetState changes a replica's state, and nothing else of it.
func (t *Table) SetState(key Key, state string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r, held := t.replicas[key]; held {
		r.State = state
		t.replicas[key] = r
	}
}

// NoteServed sets [Replica.ServedUntil] of each of some replicas that is loaded.
func (t *Table) NoteServed(keys []Key, until int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		if r, held := t.replicas[key]; held && r.Model.Fills(r.State) {
			r.ServedUntil = until
			t.replicas[key] = r
		}
	}
}

// Reset puts some replicas in their initial state. It returns those that were in
// another, as they were.
func (t *Table) Reset(keys []Key) []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	var changed []Entry
	for _, key := range keys {
		r, held := t.replicas[key]
		if !held || r.State == r.Model.Initial() {
			continue
		}
		changed = append(changed, Entry{Key: key, Replica: r})
		r.State = r.Model.Initial()
		t.replicas[key] = r
	}
	return changed
}
