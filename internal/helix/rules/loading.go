package rules

import (
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// WillLoad reports whether an instance can be expected to bring up a replica that a
// CUSTOMIZED placement gives it: a controller sends it the transition, and it is
// there to run it. Live is its live instance, or nil.
func WillLoad(config *instanceconfig.Config, live *helix.LiveInstance, resource, partition string) bool {
	running := live != nil && !Frozen(live)
	return running && Assignable(config) && !Disabled(config, resource, partition)
}

// EnabledSince returns when an instance was last enabled, by the clock of whoever
// did that. It is the zero time if it is disabled, or its config does not say.
func EnabledSince(config *instanceconfig.Config) time.Time {
	millis, err := strconv.ParseInt(config.Field(field.EnabledTime), 10, 64)
	if err != nil || roleOf(config).Disabled {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
