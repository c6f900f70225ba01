package controller

import "github.com/strand/strand/internal/helix/layout"

// drainOwnQueue deletes what is sent to the controller. Those messages ask it to
// look again, as it does on every change, or answer questions that it never asks.
func (t *term) drainOwnQueue() []write {
	var cluster subject
	if t.failed[cluster] {
		return nil // The retry's time has not come.
	}
	var writes []write
	for _, id := range t.snap.Records(layout.ControllerMessages).Names() {
		writes = append(writes, t.discard(cluster, layout.ControllerMessages.Child(id)))
	}
	return writes
}
