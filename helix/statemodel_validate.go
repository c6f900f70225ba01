package helix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/internal/spelling"
)

// maxStates bounds the work on a model, which grows with the fourth power of its states.
const maxStates = 128

func checkModelSize(states, hops int) error {
	if states > maxStates || hops > maxStates*maxStates {
		return fmt.Errorf("has %d states and %d transitions, and the limits are %d and %d",
			states, hops, maxStates, maxStates*maxStates)
	}
	return nil
}

// Validate returns an [ErrInvalid] if a controller could not run the model. Every count must be
// one that Java reads, and every way between states must arrive. Each state needs a way to
// DROPPED, and each that has a count needs one from the initial state.
func (m *StateModel) Validate() error {
	if err := cmp.Or(CheckName(m.name), m.checkStates(), m.checkHops(), m.checkWays(), m.checkReach()); err != nil {
		return fmt.Errorf("state model %q: %w", m.name, err)
	}
	return nil
}

func (m *StateModel) checkStates() error {
	if !m.has(m.initial) {
		return fmt.Errorf("%w: initial state %q is not among its states%s", ErrInvalid, m.initial, m.hint(m.initial))
	}
	seen := map[string]bool{}
	for _, s := range m.states {
		text, unreadable := m.badCounts[s.Name]
		switch {
		case s.Name == "" || strings.Contains(s.Name, "-"):
			return fmt.Errorf("%w: state name %q is empty or holds a hyphen", ErrInvalid, s.Name)
		case seen[s.Name]:
			return fmt.Errorf("%w: state %s is listed twice", ErrInvalid, s.Name)
		case s.Count < AllCandidates:
			return fmt.Errorf("%w: state %s has count %d", ErrInvalid, s.Name, s.Count)
		case unreadable:
			return fmt.Errorf("%w: state %s has count %q, which is not a whole number, R or N",
				ErrInvalid, s.Name, text)
		}
		seen[s.Name] = true
	}
	return nil
}

func (m *StateModel) checkHops() error {
	for _, hop := range m.hops {
		for _, state := range []string{hop.From, hop.To} {
			if !m.knows(state) {
				return fmt.Errorf("%w: transition %s-%s names an unknown state%s",
					ErrInvalid, hop.From, hop.To, m.hint(state))
			}
		}
	}
	return nil
}

// checkWays follows each way in the table of next states to its end.
func (m *StateModel) checkWays() error {
	ways := slices.SortedFunc(maps.Keys(m.next), func(a, b Hop) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	for _, way := range ways {
		for _, state := range []string{way.To, m.next[way]} {
			if !m.knows(state) {
				return fmt.Errorf("%w: the way from %s to %s names the unknown state %q%s",
					ErrInvalid, way.From, way.To, state, m.hint(state))
			}
		}
	}
	for _, way := range ways {
		if err := m.follow(way); err != nil {
			return err
		}
	}
	return nil
}

func (m *StateModel) follow(way Hop) error {
	passed := []string{way.From}
	for state := way.From; state != way.To; {
		next := m.Next(state, way.To)
		switch {
		case next == "":
			return fmt.Errorf("%w: the way from %s to %s ends at %s", ErrInvalid, way.From, way.To, state)
		case slices.Contains(passed, next):
			return fmt.Errorf("%w: the way from %s to %s goes in a circle: %s, %s",
				ErrInvalid, way.From, way.To, strings.Join(passed, ", "), next)
		}
		passed = append(passed, next)
		state = next
	}
	return nil
}

func (m *StateModel) checkReach() error {
	for _, s := range m.states {
		isFilled := s.Count != Unassigned && s.Name != m.initial && s.Name != Error
		switch {
		case s.Name != Dropped && m.Next(s.Name, Dropped) == "":
			return fmt.Errorf("%w: state %s has no way to DROPPED", ErrInvalid, s.Name)
		case isFilled && m.Next(m.initial, s.Name) == "":
			return fmt.Errorf("%w: state %s has a count, and no way leads there from %s", ErrInvalid, s.Name, m.initial)
		}
	}
	return nil
}

// knows is has, with the two states that every model has without listing them.
func (m *StateModel) knows(state string) bool {
	return m.has(state) || state == Dropped || state == Error
}

// hint returns the end of an error about an unknown state, which names the one that it resembles.
func (m *StateModel) hint(unknown string) string {
	var names []string
	for _, s := range m.states {
		names = append(names, s.Name)
	}
	if nearest, near := spelling.Nearest(unknown, names); near {
		return "; did you mean " + nearest + "?"
	}
	return ""
}
