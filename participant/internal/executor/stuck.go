package executor

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant/internal/replica"
)

// ErrOccupied is why nothing is done to a replica that a stuck callback still has.
var ErrOccupied = fmt.Errorf("the replica waits for a callback that is %w", helix.ErrStuck)

// Running returns, for each replica that running handlers concern, the channels that are closed
// when those have ended or are stuck. Call it once the context has ended, so that no more start.
func (e *Executor) Running() map[replica.Key][]<-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	running := map[replica.Key][]<-chan struct{}{}
	for j, over := range e.started {
		running[j.key] = append(running[j.key], over)
	}
	return running
}

// Recover stores the initial state of each replica whose reset had to wait for a stuck
// callback, and is now done. It returns when ctx ends.
func (e *Executor) Recover(ctx context.Context) error {
	e.settleResets() // An earlier session may have taken the signal as it ended.
	for e.cfg.Resets.Finished().Await(ctx) {
		e.settleResets()
	}
	return context.Cause(ctx)
}

func (e *Executor) settleResets() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, key := range e.cfg.Resets.Settle() {
		e.report(key)
	}
}

// occupied reports whether no handler may be called on a replica.
func (e *Executor) occupied(key replica.Key) bool {
	return e.cfg.Calls.IsStuck(key) || e.cfg.Resets.Owes(key)
}
