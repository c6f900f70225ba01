package rules

import (
	"strconv"
	"strings"
	"time"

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

const ledFormat = "1:"

// LedMark returns the value of [field.Led] for a replica that was promoted at a time.
func LedMark(promoted time.Time) string {
	return ledFormat + strconv.FormatInt(promoted.UnixMilli(), 10)
}

// Promoted returns when the replica of an entry in a current state last took the top
// state, by its instance's clock. It reports false if it is not known to have led.
func (m Model) Promoted(entry map[string]string) (time.Time, bool) {
	text, led := strings.CutPrefix(entry[field.Led], ledFormat)
	if m.Leaders() > 0 && entry[field.CurrentState] == m.Top().Name {
		text, led = entry[field.EndTime], true
	}
	millis, _ := strconv.ParseInt(text, 10, 64) // With no time, it counts as long ago.
	return time.UnixMilli(millis), led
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
