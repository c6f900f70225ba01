package executor

import (
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/replica"
)

// ReplaceModel gives the replicas of a state model its new definition. One that has a
// transition gets it when that ends.
func (e *Executor) ReplaceModel(model *rules.Model) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.replaced[model.Name()] = model
	for _, key := range e.cfg.Replicas.Keys() {
		if e.transitions[key] == nil {
			e.followModel(key)
		}
	}
}

// followModel brings a replica's definition up to date. A state that has become exclusive
// gets no lease by that, since other replicas may have it too. The caller holds the lock.
func (e *Executor) followModel(key replica.Key) {
	before, held := e.cfg.Replicas.Get(key)
	if !held {
		return
	}
	model := e.replaced[before.Model.Name()]
	if model == nil || model == before.Model {
		return
	}
	after := before.Under(model)
	if !model.Exclusive(after.State) {
		e.cfg.Leases.Revoke(key)
	}
	e.cfg.Replicas.Put(key, after)
	if after.State != before.State {
		e.report(key)
	}
}
