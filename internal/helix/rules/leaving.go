package rules

import (
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

const leavingFormat = "1:"

// LeavingMark returns the value of [field.Leaving] by which a session says that it is
// stopping for a restart. The mark outlasts the session, and the next one removes it.
func LeavingMark(session string) string { return leavingFormat + session }

// LeftForRestart reports whether an instance that is not live said that it would be back.
func LeftForRestart(config *instanceconfig.Config) bool {
	return strings.HasPrefix(config.Field(field.Leaving), leavingFormat)
}

// A Reluctance orders the instances that [MayLead] by how well they would. A top state
// goes to a more reluctant one only for want of another that can take it at once.
type Reluctance int

// The degrees of reluctance, least first.
const (
	Willing Reluctance = iota
	// Loading has yet to let routers in. It keeps a top state that it has.
	Loading
	// Yielding is about to stop, or takes no queries at all. It hands its top states on.
	Yielding
)

// ReluctanceOf judges a live instance that has a config.
func ReluctanceOf(config *instanceconfig.Config, live *helix.LiveInstance) Reluctance {
	switch {
	case config.Field(field.Leaving) == LeavingMark(live.Session()):
		return Yielding
	case flag(config.Field(field.QueriesDisabled), false):
		return Yielding
	case config.NotServing(live):
		return Loading
	default:
		return Willing
	}
}
