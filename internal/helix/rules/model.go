package rules

import (
	"iter"
	"math"
	"slices"

	"github.com/strand/strand/helix"
)

// A Model is a state model, with the questions that the rules ask of it.
type Model struct {
	*helix.StateModel
	// The model's own methods return copies, which a loop over replicas cannot afford.
	states []helix.State
	hops   []helix.Hop
}

// NewModel prepares a state model for questions.
func NewModel(m *helix.StateModel) Model {
	return Model{StateModel: m, states: m.States(), hops: m.Hops()}
}

// Rank orders states by priority. The top state is 0. ERROR, and a state that the
// model lacks, come after all others.
func (m Model) Rank(state string) int {
	i := slices.IndexFunc(m.states, func(s helix.State) bool { return s.Name == state })
	if i < 0 || state == helix.Error {
		return len(m.states)
	}
	return i
}

// Priority orders transitions as the model lists them, with unlisted ones last.
func (m Model) Priority(hop helix.Hop) int {
	if i := slices.Index(m.hops, hop); i >= 0 {
		return i
	}
	return len(m.hops)
}

// count returns how many of a partition's replicas a controller puts in a state.
func (m Model) count(state string) helix.Count {
	if i := m.Rank(state); i < len(m.states) {
		return m.states[i].Count
	}
	return helix.Unassigned
}

// isDealt reports whether [Deal] can give a replica the state.
func (m Model) isDealt(state string) bool { return m.count(state) != helix.Unassigned }

// Bound returns how many replicas of a partition may be in a state at once, or 0 if
// the model sets no fixed number.
func (m Model) Bound(state string) int { return max(int(m.count(state)), 0) }

// Exclusive reports whether only one replica of a partition may be in a state. Those
// are the states that come with a lease.
func (m Model) Exclusive(state string) bool { return m.Bound(state) == 1 }

// Leaders returns how many replicas of a partition have the top state. It is 0
// where that state is for all of them, as ONLINE is, so that none leads.
func (m Model) Leaders() int { return max(int(m.Top().Count), 0) }

// Places returns how many replicas of a partition the model has states for, which
// is math.MaxInt if some state takes all that are left.
func (m Model) Places() int {
	places := 0
	for _, state := range m.states {
		if state.Count < 0 {
			return math.MaxInt
		}
		places += int(state.Count)
	}
	return places
}

// fixedPlaces returns the sum of the counts that are numbers.
func (m Model) fixedPlaces() int {
	places := 0
	for _, state := range m.states {
		places += max(int(state.Count), 0)
	}
	return places
}

// Circles reports whether the model's way toward a target leads back to the state that it starts
// from, so that a replica which took it would change state for ever.
func (m Model) Circles(from, target string) bool {
	state := from
	for range m.states { // No circle is longer.
		state = m.Next(state, target)
		if state == from || state == "" {
			break
		}
	}
	return state == from
}

// Deal hands out a model's states down a preference list: each state, best first,
// goes to as many of the next entries as its count says. It yields each entry
// that gets a state.
//
// The entries that may not lead go to the end of the list, and are passed over
// for a top state that only some get. With a nil mayLead, all may.
func Deal[Entry any](m Model, list []Entry, mayLead func(Entry) bool) iter.Seq2[Entry, string] {
	return func(yield func(Entry, string) bool) {
		waiting, leaders := leadersFirst(list, mayLead)
		for rank, state := range m.states {
			takers := len(waiting)
			if state.Count >= 0 {
				takers = min(takers, int(state.Count))
			}
			if rank == 0 && m.Leaders() > 0 {
				takers = min(takers, leaders)
			}
			for _, entry := range waiting[:takers] {
				if !yield(entry, state.Name) {
					return
				}
			}
			waiting = waiting[takers:]
		}
	}
}

// leadersFirst moves the entries that may not lead behind the others, keeping the
// order within each kind, and counts those that may. It leaves list as it is.
func leadersFirst[Entry any](list []Entry, mayLead func(Entry) bool) (sorted []Entry, leaders int) {
	followsOnly := func(entry Entry) bool { return !mayLead(entry) }
	if mayLead == nil || !slices.ContainsFunc(list, followsOnly) {
		return list, len(list)
	}
	leading := slices.DeleteFunc(slices.Clone(list), followsOnly)
	following := slices.DeleteFunc(slices.Clone(list), mayLead)
	return append(leading, following...), len(leading)
}
