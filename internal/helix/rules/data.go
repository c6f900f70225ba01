package rules

import (
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// guardingPlacement is the first [Placement] that guards data.
const guardingPlacement = 3

// GuardsData reports whether a leader keeps the record of holders, and moves top states
// off an instance that is [Yielding]. Java's does neither, nor does an older Strand's.
func GuardsData(leader Fields) bool {
	placement, err := strconv.Atoi(leader(field.Placement))
	return err == nil && placement >= guardingPlacement
}

// IsJavaLeader reports whether a leader is Java's. Each of Strand's names its placement.
func IsJavaLeader(leader Fields) bool { return leader(field.Placement) == "" }

// UnfilledFormat is the value of [field.Unfilled].
const UnfilledFormat = "1"

// ShowsData reports whether a partition's entry in a current state shows that the
// instance has had its data. Any entry does, even one in the initial state, unless it
// says otherwise in a known format.
func ShowsData(entry map[string]string) bool {
	return entry[field.CurrentState] != "" && entry[field.Unfilled] != UnfilledFormat
}

// Fills reports whether a replica has its partition's data by the time that it is in a
// state. That is so in all but ERROR, the initial state, and those such as BOOTSTRAP
// that it only passes through on its way up.
func (m Model) Fills(state string) bool {
	if state == helix.Error || state == m.Initial() {
		return false
	}
	passed := m.Initial()
	for range m.states { // No way up is longer.
		passed = m.Next(passed, m.Top().Name)
		if passed == "" || m.isDealt(passed) {
			break
		}
		if passed == state {
			return false
		}
	}
	return true
}
