package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// maintenance is the settings by which a controller enters and leaves maintenance.
type maintenance struct {
	// How many instances may be out before the controller enters maintenance, and
	// how few before it leaves it again. Either may be Unset.
	maxOffline, exitOffline int
}

func parseMaintenance(config *helix.Record) maintenance {
	return maintenance{
		maxOffline:  count(config.Simple[field.MaxOfflineInstances]),
		exitOffline: count(config.Simple[field.ExitOfflineInstances]),
	}
}

// CountsAsOut reports whether an instance counts toward automatic maintenance: it
// belongs to the cluster, and cannot be given replicas.
func CountsAsOut(config *instanceconfig.Config, live bool) bool {
	usable := live && TakesNewReplicas(config)
	return Routable(config) && !usable
}

// EntersMaintenance reports whether so many instances being out is too many.
func (m maintenance) EntersMaintenance(out int) bool {
	return m.maxOffline != Unset && out > m.maxOffline
}

// LeavesMaintenance reports whether a maintenance that began with too many
// instances out ends with so many.
func (m maintenance) LeavesMaintenance(out int) bool {
	return m.exitOffline != Unset && out <= m.exitOffline && !m.EntersMaintenance(out)
}
