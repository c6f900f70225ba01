package participant

import (
	"strconv"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/warmup"
)

// advertisement returns what the instance says of its capabilities, as the fields
// of a config. They are none unless it has a registry or handles warm-ups.
func (s *settings) advertisement(id string) (fields *helix.Record, err error) {
	fields, registry := helix.NewRecord(id), s.capabilities
	if registry == nil && s.onWarmUp != nil {
		registry, err = capability.NewRegistry(nil)
	}
	if registry == nil {
		return fields, err
	}
	err = instanceconfig.Apply(fields, registry.Advertise(id))
	if s.onWarmUp != nil {
		fields.SetEntry(layout.CapabilitiesField, warmup.Name, strconv.Itoa(warmup.Revision))
	}
	return fields, err
}
