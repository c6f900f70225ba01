package planner

import (
	"math"
	"slices"

	"github.com/strand/strand/helix"
)

// A model is a state model with the questions that planning asks of it.
type model struct {
	*helix.StateModel
	states []helix.State
	hops   []helix.Hop
}

func newModel(m *helix.StateModel) model { return model{m, m.States(), m.Hops()} }

// rank orders states by priority, with ERROR after all others.
func (m model) rank(state string) int {
	i := slices.IndexFunc(m.states, func(s helix.State) bool { return s.Name == state })
	if i < 0 || state == helix.Error {
		return len(m.states)
	}
	return i
}

func (m model) count(state string) helix.Count {
	if i := m.rank(state); i < len(m.states) {
		return m.states[i].Count
	}
	return helix.Unassigned
}

// serves reports whether a controller leaves replicas in this state to do work.
func (m model) serves(state string) bool {
	return state != m.Initial() && m.count(state) != helix.Unassigned
}

// priority orders transitions, with unlisted ones last.
func (m model) priority(hop helix.Hop) int {
	if i := slices.Index(m.hops, hop); i >= 0 {
		return i
	}
	return len(m.hops)
}

// tops returns how many replicas have the top state, or 0 if all do.
func (m model) tops() int { return max(int(m.Top().Count), 0) }

// nearTop reports whether state is the top state or one hop from it.
func (m model) nearTop(state string) bool {
	top := m.Top().Name
	return state == top || m.Next(state, top) == top
}

// belowTop returns the last state before the top one on the way from state.
func (m model) belowTop(state string) string {
	for range m.states {
		next := m.Next(state, m.Top().Name)
		if next == "" || next == m.Top().Name {
			break
		}
		state = next
	}
	return state
}

// capacity returns how many replicas of a partition the model has states for.
func (m model) capacity() (n int) {
	for _, s := range m.states {
		if s.Count < 0 {
			return math.MaxInt
		}
		n += int(s.Count)
	}
	return n
}
