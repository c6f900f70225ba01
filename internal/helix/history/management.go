package history

import (
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

const (
	managementList = "MANAGEMENT_MODE_HISTORY"
	managementKept = 10
)

// NoteManagementMode adds to the controllers' history that the cluster has reached a mode.
// Pause is the signal that asked for it, or nil.
func NoteManagementMode(controllers *helix.Record, leader, mode string, pause *helix.Record, now time.Time) {
	details := []string{
		"STATUS=" + field.Completed,
		"CONTROLLER=" + leader,
		"MODE=" + mode,
		"TIME=" + now.UTC().Format("2006-01-02T15:04:05.000Z"),
	}
	for _, name := range []string{field.FromHost, field.Reason} {
		if pause != nil && pause.Simple[name] != "" {
			details = append(details, name+"="+pause.Simple[name])
		}
	}
	add(controllers, managementList, "{"+strings.Join(details, ", ")+"}", managementKept)
}
