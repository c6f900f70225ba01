package participant

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant/internal/replica"
)

// reset returns every replica to its initial state, which also ends a freeze. No handler
// is running but those that are stuck, whose replicas stay in ERROR until they return.
func (p *Participant) reset() {
	p.resets.Begin(p.replicas.Keys())
	p.freeze.end()
	p.resets.Wait()
}

// letGo deals with each replica of a term whose loops have ended, as soon as its own handlers
// have ended or are stuck. It notes until when the replica served, and begins its reset unless
// it is to keep its state. It returns when it has done so for all.
func (p *Participant) letGo(t *term, lastSeen int64, keepStates bool) {
	release := func(keys ...replica.Key) {
		p.replicas.NoteServed(keys, lastSeen)
		if !keepStates {
			p.resets.Begin(keys)
		}
	}
	running := t.executor.Running()
	idle := slices.DeleteFunc(p.replicas.Keys(), func(key replica.Key) bool { return running[key] != nil })
	release(idle...)

	var waits sync.WaitGroup
	for key, handlers := range running {
		waits.Go(func() {
			for _, over := range handlers {
				<-over
			}
			release(key)
		})
	}
	waits.Wait()
}

// finishCalls is the end of Close. It returns a [helix.ErrStuck] if a callback is left running.
func (p *Participant) finishCalls() error {
	p.resets.Close()
	stuck := p.monitor.Finish()
	if owed := p.resets.Owed(); owed > 0 {
		return fmt.Errorf("%w, so %d of the replicas could not be reset", cmp.Or(stuck, helix.ErrStuck), owed)
	}
	return stuck
}
