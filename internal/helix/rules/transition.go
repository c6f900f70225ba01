package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Group returns the name of the group that the resource is in, or "".
func (r Resource) Group() string { return r.fields(field.ResourceGroup) }

// ToldTag returns the tag that a transition tells its handler. As in Java it is the ideal
// state's, even where WAGED places by that of the resource config.
func (r Resource) ToldTag() string { return r.fields(field.GroupTag) }

// ToldAsActive reports whether a state is counted in the number of active replicas that a
// transition tells its handler. This is Java's definition, which is not that of [Serving]:
// the top state, ERROR, and any state but OFFLINE from which one transition leads to the top.
func (m Model) ToldAsActive(state string) bool {
	top := m.Top().Name
	if state == top || state == helix.Error {
		return true
	}
	return state != helix.Offline && m.Next(state, top) == top
}
