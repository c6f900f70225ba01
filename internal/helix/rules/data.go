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

// LedMark returns the value of [field.Led] for a replica that is carried over from an entry
// of an earlier session, or "" for none. Carrying over erases the state, and with it the
// only sign of who has the latest data, where no controller has recorded that.
func (m Model) LedMark(old map[string]string) string {
	if m.Leaders() > 0 && old[field.CurrentState] == m.Top().Name {
		return ledFormat + old[field.EndTime]
	}
	return old[field.Led]
}

// LedSince returns when a replica with a [field.Led] was promoted, by its instance's clock.
func LedSince(entry map[string]string) (promoted time.Time, led bool) {
	text, led := strings.CutPrefix(entry[field.Led], ledFormat)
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
