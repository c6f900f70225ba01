package message

import (
	"cmp"
	"maps"

	"github.com/strand/strand/helix"
)

// Relays returns the messages that a transition carries for other instances. Java's
// controller puts a promotion inside the demotion that makes room for it. Once the
// demotion has succeeded, its participant posts the promotion and deletes the demotion.
func Relays(carrier *helix.Record) []*helix.Record {
	var relays []*helix.Record
	for _, instance := range carrier.Lists[FieldRelayTargets] {
		fields := carrier.Maps[instance]
		id := cmp.Or(fields[FieldRelayID], fields[FieldID])
		if id == "" {
			continue
		}
		r := helix.NewRecord(id)
		maps.Copy(r.Simple, fields)
		r.Simple[FieldTarget] = instance // It is posted there, whatever it says of itself.
		relays = append(relays, r)
	}
	return relays
}
