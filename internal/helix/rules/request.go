package rules

import (
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// DisableOnRequest is the edit that grants a participant's request to be disabled. It sets the
// flag that every Helix reads, and leaves the list of operations alone: an entry there would
// replace an operator's own, such as an evacuation.
func DisableOnRequest(now time.Time) instanceconfig.Edit {
	return func(config *helix.Record) error {
		if !config.Bool(field.Enabled, true) {
			return nil // A later time would start the rebalance delay again.
		}
		config.Simple[field.Enabled] = "false"
		config.Simple[field.EnabledTime] = strconv.FormatInt(now.UnixMilli(), 10)
		config.Simple[field.DisabledReason] = "the participant reported an error, and asked to be disabled"
		return nil
	}
}
