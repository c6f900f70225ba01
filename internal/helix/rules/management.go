package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A ManagementMode is what the pause signal asks of a cluster.
type ManagementMode string

// The modes, as they are stored.
const (
	Normal ManagementMode = "NORMAL"
	Pause  ManagementMode = "CONTROLLER_PAUSE"
	Freeze ManagementMode = "CLUSTER_FREEZE"
)

// ManagementModeOf returns the mode that a pause signal asks for. With none, give nil.
func ManagementModeOf(pause *helix.Record) ManagementMode {
	switch {
	case pause == nil:
		return Normal
	case pause.Bool(field.ClusterFreeze, false):
		return Freeze
	default:
		return Pause
	}
}

// CancelsPending reports whether a pause signal, which may be nil, has the controller
// cancel the transitions that are under way.
func (c Cluster) CancelsPending(pause *helix.Record) bool {
	return c.Cancellation && pause != nil && pause.Bool(field.CancelPending, false)
}
