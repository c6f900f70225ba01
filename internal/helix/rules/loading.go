package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// WillLoad reports whether an instance can be expected to bring up a replica that a
// CUSTOMIZED placement gives it: a controller sends it the transition, and it is
// there to run it. Live is its live instance, or nil.
func WillLoad(config *instanceconfig.Config, live *helix.LiveInstance, resource, partition string) bool {
	running := live != nil && !Frozen(live)
	return running && Assignable(config) && !Disabled(config, resource, partition)
}
