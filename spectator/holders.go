package spectator

import (
	"iter"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/pmap"
)

// reports is the current states of one resource, which ZooKeeper keeps by instance.
type reports struct {
	states pmap.Map[*helix.CurrentState]
	view   func() *helix.View // Made only if a replica table asks.
}

func newReports(resource string, states pmap.Map[*helix.CurrentState]) *reports {
	build := func() *helix.View {
		r := helix.NewRecord(resource)
		for instance, current := range states.All() {
			for partition, state := range current.All() {
				r.SetEntry(partition, instance, state)
			}
		}
		return helix.NewView(r)
	}
	return &reports{states: states, view: sync.OnceValue(build)}
}

// reporterOf returns the instance whose current states depend on path.
func reporterOf(path string) (string, bool) {
	if dir, name := core.Split(path); helix.Path(dir) == layout.LiveInstances {
		return name, true
	}
	instance, area := instanceArea(path)
	return instance, area == "CURRENTSTATES"
}

// indexHolder updates a snapshot in the making for one instance's changes.
func (s *Snapshot) indexHolder(instance string, before *Snapshot) {
	current := s.CurrentStates(instance)
	for resource := range current.Changes(before.CurrentStates(instance)) {
		var states pmap.Map[*helix.CurrentState]
		if h, ok := s.holders.Get(resource); ok {
			states = h.states
		}
		if state, ok := current.lookup(resource); ok {
			states = states.Set(instance, state)
		} else {
			states = states.Delete(instance)
		}
		if states.Len() == 0 {
			s.holders = s.holders.Delete(resource)
		} else {
			s.holders = s.holders.Set(resource, newReports(resource, states))
		}
	}
}

// Reported returns the sorted resources that some live instance has a current
// state of.
func (s *Snapshot) Reported() []string { return s.holders.Keys() }

// Holders yields, in order, the live instances that have a readable current
// state of a resource, each with that state.
func (s *Snapshot) Holders(resource string) iter.Seq2[string, *helix.CurrentState] {
	return func(yield func(string, *helix.CurrentState) bool) {
		h, ok := s.holders.Get(resource)
		if !ok {
			return
		}
		for _, instance := range h.states.Keys() {
			state, _ := h.states.Get(instance)
			if !yield(instance, state) {
				return
			}
		}
	}
}
